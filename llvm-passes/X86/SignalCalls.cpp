//===- SignalCalls.cpp - Inline system calls that set up signals ----------===//
//
// The kernel writes a signal frame below SP, where an upward stack is live. The
// C library prevents that, but cannot see a system call instruction in the
// program. The call's number may be known only at run time, so each such
// instruction gets a test, which is left out if the number rules it out:
//
//     if (number == rt_sigaction && action && action->handler > SIG_IGN)
//       write a message, and trap;
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/X86/SignalCalls.h"

#include "runtime/abi/upward.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace mvx::x86 {
namespace {

enum class Operand { Stack, Action, Handler };

struct SignalCall {
  bool Is64Bit;
  unsigned Number;
  StringLiteral Register;
  Operand Holds;
};

} // namespace

static constexpr SignalCall SignalCalls[] = {
    {true, 13, "si", Operand::Action},   // rt_sigaction
    {true, 131, "di", Operand::Stack},   // sigaltstack
    {false, 48, "cx", Operand::Handler}, // signal
    {false, 67, "cx", Operand::Action},  // sigaction
    {false, 174, "cx", Operand::Action}, // rt_sigaction
    {false, 186, "bx", Operand::Stack},  // sigaltstack
};

static constexpr StringLiteral Message =
    "fatal error: with -mreverse-stack, inline assembly cannot set a signal "
    "handler or an alternate stack; call syscall() instead\n";

static bool makesSystemCall(const Instruction &I, bool Is64Bit) {
  static const Regex Wide("(^|[[:space:];:])syscall", Regex::IgnoreCase),
      Narrow("int[[:space:]$]+(0x80|128|80h)", Regex::IgnoreCase);
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || !Call->isInlineAsm())
    return false;
  StringRef Text = cast<InlineAsm>(Call->getCalledOperand())->getAsmString();
  return !Text.contains(MVX_UPWARD_ASM_TAG) &&
         (Is64Bit ? Wide : Narrow).match(Text);
}

/// The input that \p Call passes in a register such as "ax", or null.
static Value *inputIn(const CallBase &Call, StringRef Register) {
  InlineAsm::ConstraintInfoVector All =
      cast<InlineAsm>(Call.getCalledOperand())->ParseConstraints();
  unsigned Index = 0;
  for (const InlineAsm::ConstraintInfo &Constraint : All) {
    if (!Constraint.hasArg())
      continue;
    Value *Input = Call.getArgOperand(Index++);
    if (Constraint.isIndirect || Constraint.Codes.empty())
      continue;
    StringRef Code = Constraint.Codes.front();
    if (unsigned Tied = 0; !Code.getAsInteger(10, Tied))
      Code = All[Tied].Codes.front();
    if (Code.consume_back("}") && Code.ends_with(Register) &&
        Input->getType()->isIntOrPtrTy())
      return Input;
  }
  return nullptr;
}

static Value *convert(IRBuilder<> &Build, Value *Input, Type *Integer) {
  return Input->getType()->isPointerTy()
             ? Build.CreatePtrToInt(Input, Integer)
             : Build.CreateZExtOrTrunc(Input, Integer);
}

/// Continues in a new block that runs only if \p Condition holds.
static void enterIf(IRBuilder<> &Build, Value *Condition) {
  Build.SetInsertPoint(SplitBlockAndInsertIfThen(
      Condition, Build.GetInsertPoint(), /*Unreachable=*/false));
}

/// Needs no library, since such a program may have none.
static void stop(IRBuilder<> &Build, Type *Word, bool Is64Bit) {
  auto *Write = InlineAsm::get(
      FunctionType::get(Word, {Word, Word, Build.getPtrTy(), Word}, false),
      Is64Bit ? "syscall" : "int $$0x80",
      Is64Bit ? "={ax},0,{di},{si},{dx},~{rcx},~{r11},~{memory}"
              : "={ax},0,{bx},{cx},{dx},~{memory}",
      /*hasSideEffects=*/true);
  Build.CreateCall(Write, {ConstantInt::get(Word, Is64Bit ? 1 : 4),
                           ConstantInt::get(Word, 2),
                           Build.CreateGlobalString(Message),
                           ConstantInt::get(Word, Message.size())});
  Build.CreateIntrinsic(Intrinsic::trap, {});
}

static void guard(CallBase &Call, const SignalCall &Kind) {
  Value *Number = inputIn(Call, "ax"), *Input = inputIn(Call, Kind.Register);
  if (!Number || !Input)
    return;
  IRBuilder<> Build(&Call);
  Value *Matches = Build.CreateICmpEQ(
      convert(Build, Number, Build.getInt32Ty()), Build.getInt32(Kind.Number));
  if (Matches == Build.getFalse())
    return;
  enterIf(Build, Matches);
  Type *Word = Build.getIntPtrTy(Call.getDataLayout());
  Input = convert(Build, Input, Word);
  enterIf(Build, Build.CreateIsNotNull(Input));
  if (Kind.Holds == Operand::Action)
    Input =
        Build.CreateLoad(Word, Build.CreateIntToPtr(Input, Build.getPtrTy()),
                         /*isVolatile=*/true);
  if (Kind.Holds != Operand::Stack)
    enterIf(Build, Build.CreateICmpUGT(Input, ConstantInt::get(Word, 1)));
  stop(Build, Word, Kind.Is64Bit);
}

void guardSignalCalls(Function &F) {
  bool Is64Bit = F.getDataLayout().getPointerSize() == 8;
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (makesSystemCall(I, Is64Bit))
      Calls.push_back(cast<CallBase>(&I));
  for (CallBase *Call : Calls)
    for (const SignalCall &Kind : SignalCalls)
      if (Kind.Is64Bit == Is64Bit)
        guard(*Call, Kind);
}

} // namespace mvx::x86
