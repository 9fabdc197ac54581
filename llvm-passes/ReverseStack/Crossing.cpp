//===- Crossing.cpp - Calls between upward code and prebuilt code ---------===//

#include "llvm-passes/ReverseStack/Crossing.h"

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/Frame.h"
#include "llvm-passes/X86/Calls.h"
#include "llvm-passes/X86/Machine.h"
#include "runtime/abi/crossing.h"
#include "runtime/abi/upward.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx {

static constexpr StringLiteral IncomingAttribute = "mvx-incoming-arguments";

/// The Windows convention's callee may use four words, whatever it declares.
static constexpr int64_t WindowsHomeSize = 32;

void noteIncomingArguments(MachineFunction &MF) {
  Function &F = MF.getFunction();
  int64_t Size = endOfIncomingArguments(MF.getFrameInfo());
  if (F.getCallingConv() == CallingConv::Win64)
    Size = std::max(Size, WindowsHomeSize);
  F.addFnAttr(IncomingAttribute, std::to_string(Size));
}

static uint64_t incomingSize(const MachineFunction &MF) {
  return MF.getFunction().getFnAttributeAsParsedInteger(IncomingAttribute);
}

/// See MVX_ARGUMENTS_SHIFT. No argument is aligned to more than its size.
static uint32_t describeArguments(uint64_t Size, Align Widest) {
  Align Alignment = std::min(Widest, Align(bit_floor(Size | MVX_STACK_ALIGN)));
  unsigned Steps = Log2(std::max(Alignment, Align(MVX_STACK_ALIGN))) -
                   Log2_32(MVX_STACK_ALIGN);
  return divideCeil(Size, 8) << MVX_ARGUMENTS_SHIFT |
         std::min(Steps, (1U << MVX_ARGUMENTS_SHIFT) - 1);
}

static Align alignmentOfParameters(const Function &F) {
  Align Widest;
  for (const Argument &Parameter : F.args())
    Widest = std::max(
        Widest, Parameter.hasByValAttr()
                    ? Parameter.getParamAlign().valueOrOne()
                    : F.getDataLayout().getABITypeAlign(Parameter.getType()));
  return Widest;
}

static StringRef nameOfSymbol(const MachineOperand &Target) {
  return Target.isSymbol() ? Target.getSymbolName()
                           : Target.getMCSymbol()->getName();
}

/// The function that \p Call names, if the module knows it.
static const Function *calleeOf(const MachineInstr &Call) {
  const MachineOperand *Target =
      x86::Calls::of(*Call.getMF()).namedTarget(Call);
  if (Target && !Target->isGlobal())
    return Call.getMF()->getFunction().getParent()->getFunction(
        nameOfSymbol(*Target));
  return Target ? dyn_cast<Function>(Target->getGlobal()) : nullptr;
}

static bool callsTwice(const MachineInstr &MI) {
  const Function *Callee = MI.isCall() ? calleeOf(MI) : nullptr;
  return Callee && returnsTwice(*Callee);
}

void freeRegistersForSetjmp(MachineFunction &MF) {
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : Block)
      if (callsTwice(MI))
        for (Register Reg : x86::Calls::of(MF).KeptBySetjmp)
          MI.addOperand(MachineOperand::CreateReg(Reg, /*isDef=*/true,
                                                  /*isImp=*/true,
                                                  /*isKill=*/false,
                                                  /*isDead=*/true));
}

void resumeAtLandings(MachineFunction &MF) {
  SmallPtrSet<MachineBasicBlock *, 2> AfterSetjmp;
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : Block)
      if (x86::Machine::of(MF).isBuiltinSetjmp(MI))
        AfterSetjmp.insert(MI.getOperand(0).getMBB());
  for (MachineBasicBlock &Block : MF)
    if (Block.isEHPad() || AfterSetjmp.contains(&Block))
      x86::Calls::of(MF).callFirst(Block, "__mvx_landed");
}

static std::string symbolOf(const MachineOperand &Target,
                            const TargetMachine &TM) {
  if (!Target.isGlobal())
    return nameOfSymbol(Target).str();
  const GlobalValue &Value = *Target.getGlobal();
  std::string Name = TM.getSymbol(&Value)->getName().str();
  // What the printer would choose, for -fno-semantic-interposition.
  bool HasLocalAlias = isa<Function>(Value) && Value.isDSOLocal() &&
                       Value.canBenefitFromLocalAlias() &&
                       TM.getRelocationModel() != Reloc::Static &&
                       Value.getParent()->getPIELevel() == PIELevel::Default;
  return HasLocalAlias ? ".L" + Name + "$local" : Name;
}

static bool forwardsVariableArguments(const MachineInstr &Call) {
  return Call.isReturn() &&
         Call.getMF()->getFrameInfo().hasMustTailInVarArgFunc();
}

static x86::Route chooseRoute(const MachineInstr &Call) {
  const MachineFunction &MF = *Call.getMF();
  const x86::Calls &X86 = x86::Calls::of(MF);
  // A tail call's arguments are among those that came in.
  uint64_t Size = Call.isReturn() ? incomingSize(MF) : CallNote::of(Call).Size;
  bool IsPlain = Size == 0 && !X86.needsSecondScratch(Call);
  if (callsTwice(Call)) {
    if (!IsPlain)
      refuse(Call, "stack arguments to a function that returns twice, with "
                   "--libc=system");
    return {"__mvx_call_twice"};
  }
  if (forwardsVariableArguments(Call))
    return {"__mvx_call_forwarding"};
  if (IsPlain)
    return X86.namedTarget(Call) ? x86::Route{"__mvx_call"}
                                 : x86::Route{"__mvx_call_pointer"};
  return {"__mvx_call_copying",
          describeArguments(Size, Call.isReturn()
                                      ? alignmentOfParameters(MF.getFunction())
                                      : MF.getFrameInfo().getMaxAlign())};
}

/// The routine of runtime/upward/Short.S that may stand in for \p Call's
/// target.
static const char *shortRoutineFor(const MachineInstr &Call) {
  const MachineOperand *Target =
      x86::Calls::of(*Call.getMF()).namedTarget(Call);
  const Function &Caller = Call.getMF()->getFunction(),
                 *Callee = calleeOf(Call);
  if (!Target || (Callee && !Callee->isDeclaration()))
    return nullptr;
  StringRef Name = Callee ? Callee->getName() : nameOfSymbol(*Target);
  if (Caller.hasFnAttribute("no-builtins") ||
      Caller.hasFnAttribute(("no-builtin-" + Name).str()) ||
      Caller.hasFnAttribute(Attribute::NoImplicitFloat))
    return nullptr;
  return StringSwitch<const char *>(Name)
      .Cases({"memcpy", "memmove"}, "__mvx_short_memmove")
      .Cases({"memcmp", "bcmp"}, "__mvx_short_memcmp")
      .Case("strlen", "__mvx_short_strlen")
      .Default(nullptr);
}

static void routeCall(MachineInstr &Call) {
  const x86::Calls &X86 = x86::Calls::of(*Call.getMF());
  // The linker may replace any other function, as for --wrap.
  const Function *Callee = calleeOf(Call);
  if (Callee && Callee->hasLocalLinkage() &&
      entryOf(*Callee) != EntryKind::Always) {
    if (entryOf(*Callee) == EntryKind::Skipped)
      Call.getOperand(0).ChangeToGA(Callee, MVX_ENTRY_SIZE);
    return;
  }
  if (const char *Routine = shortRoutineFor(Call))
    return Call.getOperand(0).ChangeToES(Routine);
  if (X86.needsScratch(Call))
    return refuse(Call, "this call's convention with --libc=system, because it "
                        "leaves no register free");
  x86::Route Way = chooseRoute(Call);
  if (const MachineOperand *Target = X86.namedTarget(Call))
    Way.Target = quoteSymbol(symbolOf(*Target, Call.getMF()->getTarget()));
  X86.reroute(Call, Way);
}

void routeCalls(MachineFunction &MF) {
  const x86::Calls &X86 = x86::Calls::of(MF);
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : make_early_inc_range(Block))
      if (X86.usesDescriptor(MI))
        refuse(MI, "-mtls-dialect=desc with --libc=system");
      else if (const GlobalValue *Variable = X86.threadLocalFoundBy(MI))
        X86.reroute(
            MI, {"__mvx_call", std::nullopt, quoteSymbol(finderOf(*Variable))});
      else if (MI.isCall())
        routeCall(MI);
}

void addDownwardEntry(MachineFunction &MF) {
  const Function &F = MF.getFunction();
  if (entryOf(F) == EntryKind::None)
    return;
  const x86::Calls &X86 = x86::Calls::of(MF);
  if (X86.needsScratch(MF))
    return refuse(F, "this function's convention with --libc=system, because "
                     "it leaves no register free");
  uint64_t Size = incomingSize(MF);
  bool IsPlain =
      Size == 0 && !F.isVarArg() &&
      is_contained({CallingConv::C, CallingConv::Fast}, F.getCallingConv()) &&
      !F.getAttributes().hasAttrSomewhere(Attribute::Nest);
  X86.addEntry(MF, entryOf(F) == EntryKind::Skipped,
               IsPlain ? std::nullopt
                       : std::optional(describeArguments(
                             Size, alignmentOfParameters(F))));
}

} // namespace mvx
