//===- Admit.cpp - Admits a module to the upward stack, or says why not ---===//
//
// An admitted module refers to a symbol that nothing defines, so that bitcode
// compiled by a stock code generator can never be linked. Our code generator
// changes the reference to MVX_UPWARD_SYMBOL, which upward start-up code has,
// or with --libc=system to MVX_CROSSING_SYMBOL.
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/X86/Assembly.h"
#include "llvm-passes/X86/SignalCalls.h"
#include "runtime/abi/crossing.h"
#include "runtime/abi/plugin.h"
#include "runtime/abi/upward.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace mvx {

static std::string codeSymbol() {
  return crossingRequested() ? MVX_STRING(MVX_CROSSING_SYMBOL)
                             : MVX_STRING(MVX_UPWARD_SYMBOL);
}

static std::string bitcodeSymbol() { return codeSymbol() + "_bitcode"; }

/// Conventions whose tail calls move the return address.
static bool movesReturnAddress(CallingConv::ID Convention) {
  return is_contained({CallingConv::Tail, CallingConv::SwiftTail,
                       CallingConv::GHC, CallingConv::HiPE},
                      Convention);
}

static const char *problemWith(const Function &F) {
  static constexpr std::pair<Attribute::AttrKind, const char *> Kinds[] = {
      {Attribute::SanitizeAddress, "AddressSanitizer"},
      {Attribute::SanitizeHWAddress, "HWAddressSanitizer"},
      {Attribute::SanitizeMemory, "MemorySanitizer"},
      {Attribute::SanitizeThread, "ThreadSanitizer"},
      {Attribute::SanitizeType, "TypeSanitizer"},
      {Attribute::SanitizeNumericalStability, "NumericalStabilitySanitizer"},
      {Attribute::SanitizeRealtime, "RealtimeSanitizer"},
      {Attribute::SafeStack, "the SafeStack sanitizer"},
      {Attribute::ShadowCallStack, "the ShadowCallStack sanitizer"},
      {Attribute::SpeculativeLoadHardening, "speculative load hardening"}};
  for (auto [Kind, Name] : Kinds)
    if (F.hasFnAttribute(Kind))
      return Name;

  auto Value = [&](StringRef Name) {
    return F.getFnAttribute(Name).getValueAsString();
  };
  if (F.hasFnAttribute("split-stack"))
    return "-fsplit-stack";
  if (Value("target-features").contains("+lvi-cfi"))
    return "-mlvi-cfi and -mlvi-hardening";
  if (crossingRequested() &&
      Value("target-features").contains("+retpoline-indirect"))
    return "retpolines with --libc=system";
  if (Value("fentry-call") == "true")
    return "-mfentry";
  if (Value("function-instrument") == "xray-always" ||
      F.hasFnAttribute("xray-instruction-threshold"))
    return "XRay";
  if (!is_contained({"", "skip"}, Value("zero-call-used-regs")))
    return "-fzero-call-used-regs";
  if (F.getCallingConv() == CallingConv::X86_INTR)
    return "interrupt handlers";
  if (movesReturnAddress(F.getCallingConv()))
    return "this function's calling convention";
  return nullptr;
}

static const char *problemWith(const CallBase &Call) {
  const char *Exceptions =
      crossingRequested() ? nullptr
                          : "C++ exceptions on diet libc (add --libc=system, "
                            "or compile with -fno-exceptions)";
  if (Exceptions && isa<InvokeInst>(Call))
    return Exceptions;
  if (movesReturnAddress(Call.getCallingConv()))
    return "this call's calling convention";
  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    return nullptr;

  switch (Callee->getIntrinsicID()) {
  case Intrinsic::eh_return_i32:
  case Intrinsic::eh_return_i64:
    return "__builtin_eh_return";
  case Intrinsic::write_register:
    return "assignment to a global register variable";
  case Intrinsic::experimental_stackmap:
  case Intrinsic::experimental_patchpoint:
  case Intrinsic::experimental_patchpoint_void:
  case Intrinsic::experimental_gc_statepoint:
  case Intrinsic::localescape:
  case Intrinsic::call_preallocated_setup:
    return "intrinsics that expose the frame's layout";
  default:
    break;
  }
  if (!Callee->isDeclaration())
    return nullptr;
  StringRef Name = Callee->getName();
  if (is_contained({"__cxa_throw", "__cxa_rethrow"}, Name))
    return Exceptions;
  if (Name.starts_with("__ubsan_handle_") && !crossingRequested())
    return "UndefinedBehaviorSanitizer's run-time library on diet libc (add "
           "--libc=system, or use -fsanitize-trap)";
  return nullptr;
}

static std::string describe(const x86::StackUse &Use) {
  std::string Statement = Use.Statement;
  replace(Statement, '\t', ' ');
  return "assembly that uses the stack: '" + Statement + "'; " +
         (crossingRequested()
              ? "move it to a naked function or to a file of its own, which "
                "run on the downward stack"
              : "port it, and mark it with MVX_UPWARD_ASM from <mvx/upward.h>");
}

/// Where a function's address is its downward entry, ported assembly can push
/// but not call. A naked function is downward code, and cannot be ported.
static const char *problemWithPorted(const CallBase &Call, StringRef Text) {
  static const Regex Calls("(^|[[:space:];:])callq?[[:space:]*]",
                           Regex::IgnoreCase);
  if (Call.getFunction()->hasFnAttribute(Attribute::Naked))
    return "a naked function with MVX_UPWARD_ASM under --libc=system";
  return Calls.match(Text) ? "a call in inline assembly under --libc=system"
                           : nullptr;
}

static void checkInlineAssembly(const CallBase &Call) {
  StringRef Text = cast<InlineAsm>(Call.getCalledOperand())->getAsmString();
  if (Text.contains(MVX_UPWARD_ASM_TAG)) {
    if (const char *Problem =
            crossingRequested() ? problemWithPorted(Call, Text) : nullptr)
      refuse(*Call.getFunction(), Problem, Call.getDebugLoc());
    return;
  }
  if (crossingRequested() &&
      Call.getFunction()->hasFnAttribute(Attribute::Naked))
    return;
  std::optional<x86::StackUse> Use = x86::findStackUse(Call);
  if (!Use)
    return;
  // clang records a source position for each line of the template.
  const MDNode *Lines = Call.getMetadata("srcloc");
  if (!Lines || Lines->getNumOperands() == 0)
    return refuse(*Call.getFunction(), describe(*Use), Call.getDebugLoc());
  unsigned Line = Use->Line < Lines->getNumOperands() ? Use->Line : 0;
  Call.getContext().diagnose(DiagnosticInfoInlineAsm(
      mdconst::extract<ConstantInt>(Lines->getOperand(Line))->getZExtValue(),
      refusal(describe(*Use))));
}

static void checkFunction(const Function &F) {
  if (const char *Problem = problemWith(F))
    return refuse(F, Problem);
  for (const Instruction &I : instructions(F)) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (!Call)
      continue;
    if (Call->isInlineAsm())
      checkInlineAssembly(*Call);
    else if (const char *Problem = problemWith(*Call))
      return refuse(F, Problem, Call->getDebugLoc());
  }
}

static std::string problemWithAssemblyOf(const Module &M) {
  bool IsPorted =
      StringRef(M.getModuleInlineAsm()).contains(MVX_UPWARD_ASM_TAG);
  if (crossingRequested())
    return IsPorted ? "assembly with MVX_UPWARD_ASM under --libc=system, where "
                      "it would run on the downward stack"
                    : "";
  std::optional<x86::StackUse> Use =
      IsPorted ? std::nullopt : x86::findStackUse(M);
  return Use ? describe(*Use) + ", or add --libc=system" : "";
}

static void checkModule(const Module &M) {
  if (std::string Problem = problemWithAssemblyOf(M); !Problem.empty())
    M.getContext().emitError(M.getSourceFileName() + ": " +
                             refusal("file-level " + Problem));
  for (const Function &F : M)
    if (!F.isDeclarationForLinker())
      checkFunction(F);
}

void markUpward(Module &M) {
  if (M.getNamedValue(bitcodeSymbol()))
    return;
  checkModule(M);
  for (Function &F : M)
    x86::guardSignalCalls(F);

  // What MVX_UPWARD_OBJECT is in assembly.
  Type *Int32 = Type::getInt32Ty(M.getContext());
  Type *Word = M.getDataLayout().getIntPtrType(M.getContext());
  auto *Symbol = new GlobalVariable(M, Int32, /*isConstant=*/true,
                                    GlobalValue::ExternalLinkage, nullptr,
                                    bitcodeSymbol());
  Symbol->setVisibility(GlobalValue::HiddenVisibility);
  auto *Mark =
      new GlobalVariable(M, Int32, /*isConstant=*/true,
                         GlobalValue::PrivateLinkage, nullptr, "mvx.upward");
  Mark->setInitializer(ConstantExpr::getTruncOrBitCast(
      ConstantExpr::getSub(ConstantExpr::getPtrToInt(Symbol, Word),
                           ConstantExpr::getPtrToInt(Mark, Word)),
      Int32));
  Mark->setSection(".mvx.upward");
  appendToUsed(M, Mark);
}

/// Whether \p M may have code or symbols of code outside its functions.
static bool hasLooseCode(const Module &M) {
  auto LeavesSection = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && Call->isInlineAsm() &&
           cast<InlineAsm>(Call->getCalledOperand())
               ->getAsmString()
               .contains("section");
  };
  return !M.getModuleInlineAsm().empty() || M.getModuleFlag("kcfi") ||
         any_of(M.globals(),
                [](const GlobalVariable &G) {
                  return G.getSection().starts_with(".text");
                }) ||
         any_of(M, [&](const Function &F) {
           return any_of(instructions(F), LeavesSection);
         });
}

void markAsGenerated(Module &M) {
  // Link-time optimisation may have added bitcode from stock clang.
  if (crossingRequested() && std::getenv(MVX_UPWARD_LINK_VARIABLE) &&
      M.getNamedValue(bitcodeSymbol()))
    checkModule(M);
  markUpward(M);
  if (!crossingRequested())
    M.appendModuleInlineAsm(hasLooseCode(M) ? MVX_STRING(MVX_UPWARD_EXTENT(0))
                                            : MVX_STRING(MVX_UPWARD_EXTENT(1)));
  GlobalValue *Symbol = M.getNamedValue(bitcodeSymbol());
  if (GlobalValue *Definition = M.getNamedValue(codeSymbol())) {
    Symbol->replaceAllUsesWith(Definition);
    Symbol->eraseFromParent();
  } else {
    Symbol->setName(codeSymbol());
  }
}

} // namespace mvx
