//===- Find.cpp - Finds the sanitizers' checks in instrumented IR ---------===//

#include "llvm-passes/Checks/Find.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace mvx::checks {
namespace {

using SinkMap = DenseMap<const BasicBlock *, Kind>;

/// The name of the external function that \p I calls, or "".
StringRef calleeOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  return Callee && Callee->isDeclaration() ? Callee->getName() : "";
}

Kind kindOfUBSanHandler(StringRef Handler) {
  return StringSwitch<Kind>(Handler)
      .StartsWith("type_mismatch", Kind::TypeMismatch)
      .StartsWith("alignment_assumption", Kind::TypeMismatch)
      .StartsWith("pointer_overflow", Kind::PointerOverflow)
      .StartsWith("add_overflow", Kind::IntegerOverflow)
      .StartsWith("sub_overflow", Kind::IntegerOverflow)
      .StartsWith("mul_overflow", Kind::IntegerOverflow)
      .StartsWith("negate_overflow", Kind::IntegerOverflow)
      .StartsWith("out_of_bounds", Kind::Bounds)
      .StartsWith("local_out_of_bounds", Kind::Bounds)
      .StartsWith("vla_bound", Kind::Bounds)
      .StartsWith("shift_out_of_bounds", Kind::Shift)
      .StartsWith("divrem_overflow", Kind::Division)
      .StartsWith("function_type_mismatch", Kind::Function)
      .StartsWith("load_invalid_value", Kind::InvalidValue)
      .StartsWith("nonnull_", Kind::Nonnull)
      .StartsWith("nullability_", Kind::Nonnull)
      .StartsWith("float_cast_overflow", Kind::FloatCast)
      .StartsWith("implicit_conversion", Kind::Conversion)
      .Default(Kind::Other);
}

/// Recognises a report that never returns. A block that ends in `unreachable`
/// is not proof of that: a recoverable report may precede one.
std::optional<Kind> kindOfReport(const Instruction &I) {
  StringRef Name = calleeOf(I);
  if (Name.consume_front("__asan_report_") && !Name.ends_with("_noabort")) {
    if (Name.starts_with("load"))
      return Kind::Read;
    if (Name.starts_with("store"))
      return Kind::Write;
    return std::nullopt;
  }
  if (Name.starts_with("__msan_warning") && Name.ends_with("_noreturn"))
    return Kind::Uninitialized;
  if (Name.consume_front("__ubsan_handle_") &&
      cast<CallInst>(I).doesNotReturn())
    return kindOfUBSanHandler(Name);
  if (Name == "llvm.ubsantrap")
    return Kind::Other;
  return std::nullopt;
}

/// The interceptor of a string function checks whoever calls it. But only in
/// ASan's code do we know that there is one.
bool callsStringFunction(const Instruction &I) {
  static constexpr StringRef Names[] = {
#define STRING(Name) #Name,
#define COMPARISON(Name) #Name,
#include "runtime/abi/strings.def"
  };
  return is_contained(Names, calleeOf(I)) &&
         I.getFunction()->hasFnAttribute(Attribute::SanitizeAddress) &&
         cast<CallInst>(I).getCalledFunction()->hasExternalLinkage();
}

/// Recognises a call that is a whole check. Sanitizers use these for blocks of
/// memory, and for everything in very large functions.
std::optional<Kind> kindOfCheckingCall(const Instruction &I) {
  StringRef Name = calleeOf(I);
  auto IsSize = [](StringRef S) {
    return is_contained({"1", "2", "4", "8", "16", "N"}, S);
  };
  if (Name.consume_front("__asan_load"))
    return IsSize(Name) ? std::optional(Kind::Read) : std::nullopt;
  if (Name.consume_front("__asan_store"))
    return IsSize(Name) ? std::optional(Kind::Write) : std::nullopt;
  if (Name.starts_with("__msan_maybe_warning_"))
    return Kind::Uninitialized;
  if (is_contained({"__asan_memcpy", "__asan_memmove", "__asan_memset"},
                   Name) &&
      cast<CallInst>(I).arg_size() == 3)
    return Kind::MemoryBlock;
  if (callsStringFunction(I))
    return Kind::String;
  return std::nullopt;
}

/// Whether nobody could tell, once the process has died, that \p I ran. UBSan
/// passes wide values to its reports through the stack.
bool isInvisible(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return Store->isSimple() &&
           isa<AllocaInst>(getUnderlyingObject(Store->getPointerOperand()));
  if (const auto *Intrinsic = dyn_cast<IntrinsicInst>(&I))
    return Intrinsic->isAssumeLikeIntrinsic() || !I.mayHaveSideEffects();
  if (isa<CallBase>(I))
    return calleeOf(I) == "__asan_handle_no_return";
  return !I.mayHaveSideEffects();
}

std::optional<Kind> kindOfSink(const BasicBlock &BB, const SinkMap &Sinks) {
  for (const Instruction &I : BB) {
    if (std::optional<Kind> Report = kindOfReport(I))
      return Report;
    if (!isInvisible(I))
      return std::nullopt;
  }
  if (!isa<BranchInst, SwitchInst>(BB.getTerminator()) ||
      !all_of(successors(&BB),
              [&](const BasicBlock *S) { return Sinks.contains(S); }))
    return std::nullopt;
  return Sinks.at(*succ_begin(&BB));
}

SinkMap findSinks(const Function &F) {
  SinkMap Sinks;
  SmallVector<const BasicBlock *> Work;
  for (const BasicBlock &BB : F)
    if (isa<UnreachableInst>(BB.getTerminator()))
      Work.push_back(&BB);
  while (!Work.empty()) {
    const BasicBlock *BB = Work.pop_back_val();
    if (Sinks.contains(BB))
      continue;
    if (std::optional<Kind> What = kindOfSink(*BB, Sinks)) {
      Sinks[BB] = *What;
      append_range(Work, predecessors(BB));
    }
  }
  return Sinks;
}

BasicBlock *headOf(BasicBlock &BB, BasicBlock *Next, Kind What) {
  BasicBlock *Before = BB.getSinglePredecessor();
  bool IsSlowPath = infoOf(What).Owner == Sanitizer::ASan && Before &&
                    isa<BranchInst>(Before->getTerminator()) &&
                    is_contained(successors(Before), Next);
  return IsSlowPath ? Before : &BB;
}

} // namespace

std::vector<Check> findChecks(Function &F) {
  SinkMap Sinks = findSinks(F);
  std::vector<Check> Checks;
  for (BasicBlock &BB : F) {
    if (Sinks.contains(&BB))
      continue;
    for (Instruction &I : BB)
      if (std::optional<Kind> What = kindOfCheckingCall(I))
        Checks.push_back({*What, &I, nullptr, nullptr, &BB});

    Instruction *Branch = BB.getTerminator();
    if (!isa<BranchInst, SwitchInst>(Branch))
      continue;
    auto Next = find_if(successors(&BB),
                        [&](BasicBlock *S) { return !Sinks.contains(S); });
    if (Next == succ_end(&BB))
      continue;
    SmallPtrSet<BasicBlock *, 2> Seen;
    for (BasicBlock *S : successors(&BB))
      if (auto Sink = Sinks.find(S);
          Sink != Sinks.end() && Seen.insert(S).second)
        Checks.push_back(
            {Sink->second, Branch, S, *Next, headOf(BB, *Next, Sink->second)});
  }
  return Checks;
}

} // namespace mvx::checks
