//===- Operations.cpp - Which instructions are atomic ---------------------===//
//
// Besides LLVM's own instructions there are the calls that clang makes for
// operands too wide for them, and the inline assembly of code that predates
// C11.
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/Order/Operations.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mvx::order {

static Operation access(Instruction &I, Value *Address, Type *Operand) {
  return {&I, Address, I.getDataLayout().getTypeStoreSize(Operand)};
}

static Operation barrier(Instruction &I) {
  return {.At = &I, .Kind = Operation::Barrier};
}

static bool mayBeShared(const Value *Address) {
  return Address->getType()->getPointerAddressSpace() == 0 &&
         !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(Address));
}

bool mayStoreToShared(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return mayBeShared(Store->getPointerOperand());
  return I.mayWriteToMemory() && !isa<LoadInst>(I) && !I.isLifetimeStartOrEnd();
}

/// Whether a local's address is stored or passed on. Every variant must get the
/// same answer, so unlike LLVM's analysis this ignores the arithmetic and the
/// calls that a sanitizer's front end adds.
static bool escapes(const Value *Address) {
  return any_of(Address->users(), [&](const User *Next) {
    if (isa<GetElementPtrInst>(Next))
      return escapes(Next);
    if (cast<Instruction>(Next)->hasMetadata(LLVMContext::MD_nosanitize))
      return false;
    if (const auto *Store = dyn_cast<StoreInst>(Next))
      return Store->getValueOperand() == Address;
    return isa<CallBase>(Next) && !isa<IntrinsicInst>(Next);
  });
}

static std::optional<Operation> classifyVolatile(Instruction &I) {
  Value *Address = getLoadStorePointerOperand(&I);
  if (!Address || !I.isVolatile() || getLoadStoreAddressSpace(&I) != 0)
    return std::nullopt;
  if (const Value *Object = getUnderlyingObject(Address);
      isa<AllocaInst>(Object) && !escapes(Object))
    return std::nullopt;
  Operation Found = access(I, Address, getLoadStoreType(&I));
  Found.Kind = isa<StoreInst>(I) && mayStoreToShared(I)
                   ? Operation::VolatileStore
                   : Operation::Flag;
  return Found;
}

/// __atomic_load(size, address, ...), __atomic_fetch_add_8(address, ...), ...
static std::optional<Operation> classifyLibraryCall(CallInst &Call,
                                                    StringRef Name) {
  if (!Name.consume_front("__atomic_") || Call.arg_size() < 2)
    return std::nullopt;
  Operation Found{&Call};
  unsigned First = 0;
  if (is_contained({"load", "store", "exchange", "compare_exchange"}, Name)) {
    auto *Size = dyn_cast<ConstantInt>(Call.getArgOperand(First++));
    Found.Size = Size ? Size->getZExtValue() : 0;
  } else if (Name.rsplit('_').second.getAsInteger(10, Found.Size)) {
    return std::nullopt;
  }
  Found.Address = Call.getArgOperand(First);
  if (!Found.Address->getType()->isPointerTy())
    return std::nullopt;
  if (Name.starts_with("compare_exchange") && Found.Size &&
      Call.arg_size() > First + 1)
    Found.Expected = Call.getArgOperand(First + 1);
  return Found;
}

/// For each operand that assembly names as $N, its argument or -1.
static SmallVector<int> argumentsOfOperands(const InlineAsm &Asm) {
  SmallVector<int> Arguments;
  int Next = 0;
  for (const InlineAsm::ConstraintInfo &Operand : Asm.ParseConstraints()) {
    // An output in a register gets its value from the input that is tied to it.
    unsigned Tied;
    if (Operand.hasArg() && !Operand.Codes.empty() &&
        !StringRef(Operand.Codes[0]).getAsInteger(10, Tied) &&
        Tied < Arguments.size() && Arguments[Tied] < 0)
      Arguments[Tied] = Next;
    Arguments.push_back(Operand.hasArg() ? Next++ : -1);
  }
  return Arguments;
}

static std::optional<Operation> classifyAssembly(CallInst &Call,
                                                 const InlineAsm &Asm) {
  // The second group is the instruction.
  static const Regex Locked("(^|[^[:alnum:]_.])lock[;[:space:]]+([^;\n]*)",
                            Regex::IgnoreCase);
  static const Regex Exchange("(^|[^[:alnum:]_.])(xchg[^;\n]*)",
                              Regex::IgnoreCase);
  SmallVector<StringRef, 3> Match;
  StringRef Text = Asm.getAsmString();
  bool HasPrefix = Locked.match(Text, &Match);
  if (!HasPrefix && !Exchange.match(Text, &Match)) {
    if (Text.contains_insensitive("mfence"))
      return Operation{&Call};
    if (Text.contains_insensitive("sfence") ||
        (Text.trim().empty() && Call.arg_empty() &&
         Asm.getConstraintString().contains("~{memory}")))
      return barrier(Call);
    return std::nullopt;
  }

  // The operand is in memory, or is a pointer in brackets.
  SmallVector<int> Arguments = argumentsOfOperands(Asm);
  StringRef Instruction = Match[2];
  for (size_t At = 0; (At = Instruction.find('$', At)) != StringRef::npos;) {
    StringRef Before = Instruction.take_front(At).rtrim();
    StringRef After = Instruction.drop_front(++At);
    if (After.starts_with("$")) {
      ++At;
      continue;
    }
    After.consume_front("{");
    unsigned Number;
    if (After.consumeInteger(10, Number) || Number >= Arguments.size() ||
        Arguments[Number] < 0)
      continue;
    Value *Address = Call.getArgOperand(Arguments[Number]);
    if (Type *Operand = Call.getParamElementType(Arguments[Number]))
      return Operand->isSized() ? access(Call, Address, Operand)
                                : Operation{&Call, Address, 1};
    if (Address->getType()->isPointerTy() &&
        (Before.ends_with("(") || Before.ends_with("[")))
      return access(Call, Address,
                    Call.getType()->isIntegerTy() ? Call.getType()
                                                  : Address->getType());
  }
  // The instruction names its own register, which a constraint may fill.
  if (!HasPrefix && Instruction.find_first_of("([") == StringRef::npos)
    return std::nullopt;
  for (Value *Argument : Call.args())
    if (Argument->getType()->isPointerTy())
      return access(Call, Argument, Argument->getType());
  return Operation{&Call};
}

std::optional<Operation> classify(Instruction &I, bool VolatileToo) {
  if (auto *Call = dyn_cast<CallInst>(&I)) {
    if (auto *Asm = dyn_cast<InlineAsm>(Call->getCalledOperand()))
      return classifyAssembly(*Call, *Asm);
    if (is_contained({Intrinsic::x86_sse_sfence, Intrinsic::x86_sse2_mfence},
                     Call->getIntrinsicID()))
      return barrier(I);
    Function *Callee = Call->getCalledFunction();
    if (Callee && !Call->isMustTailCall())
      return classifyLibraryCall(*Call, Callee->getName());
    return std::nullopt;
  }
  if (I.isAtomic() ? getAtomicSyncScopeID(&I) == SyncScope::SingleThread
                   : !(VolatileToo && I.isVolatile())) {
    return isa<FenceInst>(I) ? barrier(I) : classifyVolatile(I);
  }

  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    if (Load->getOrdering() == AtomicOrdering::Monotonic)
      return Operation{&I, Load->getPointerOperand()};
    return access(I, Load->getPointerOperand(), Load->getType());
  }
  if (auto *Store = dyn_cast<StoreInst>(&I))
    return access(I, Store->getPointerOperand(),
                  Store->getValueOperand()->getType());
  if (auto *Update = dyn_cast<AtomicRMWInst>(&I))
    return access(I, Update->getPointerOperand(), Update->getType());
  if (auto *Swap = dyn_cast<AtomicCmpXchgInst>(&I))
    return access(I, Swap->getPointerOperand(),
                  Swap->getNewValOperand()->getType());
  return Operation{&I};
}

} // namespace mvx::order
