//===- Kinds.cpp - The sanitizers and their kinds of check ----------------===//

#include "llvm-passes/Checks/Kinds.h"

using namespace llvm;

namespace mvx::checks {

StringRef nameOf(Sanitizer S) {
  static constexpr StringRef Names[] = {"asan", "msan", "ubsan"};
  return Names[static_cast<unsigned>(S)];
}

std::optional<Sanitizer> parseSanitizer(StringRef Name) {
  for (Sanitizer S : {Sanitizer::ASan, Sanitizer::MSan, Sanitizer::UBSan})
    if (nameOf(S) == Name)
      return S;
  return std::nullopt;
}

double typicalCostOf(Sanitizer S) { return S == Sanitizer::MSan ? 0.4 : 1; }

static constexpr KindInfo Kinds[] = {
    {Kind::Read, "read", Sanitizer::ASan, 60},
    {Kind::Write, "write", Sanitizer::ASan, 25},
    {Kind::MemoryBlock, "memory-block", Sanitizer::ASan, 10},
    {Kind::String, "string", Sanitizer::ASan, 5},
    {Kind::Uninitialized, "uninitialized", Sanitizer::MSan, 100},
    {Kind::TypeMismatch, "type-mismatch", Sanitizer::UBSan, 33},
    {Kind::PointerOverflow, "pointer-overflow", Sanitizer::UBSan, 33},
    {Kind::IntegerOverflow, "integer-overflow", Sanitizer::UBSan, 12},
    {Kind::Bounds, "bounds", Sanitizer::UBSan, 7},
    {Kind::Shift, "shift", Sanitizer::UBSan, 5},
    {Kind::Division, "division", Sanitizer::UBSan, 2},
    {Kind::Function, "function", Sanitizer::UBSan, 2},
    {Kind::InvalidValue, "invalid-value", Sanitizer::UBSan, 2},
    {Kind::Nonnull, "nonnull", Sanitizer::UBSan, 1},
    {Kind::FloatCast, "float-cast", Sanitizer::UBSan, 1},
    {Kind::Conversion, "conversion", Sanitizer::UBSan, 1},
    {Kind::Other, "other", Sanitizer::UBSan, 1},
};
static_assert(std::size(Kinds) == static_cast<size_t>(Kind::Other) + 1);

ArrayRef<KindInfo> allKinds() { return Kinds; }

const KindInfo &infoOf(Kind K) { return Kinds[static_cast<unsigned>(K)]; }

Kind parseKind(StringRef Name) {
  for (const KindInfo &Info : Kinds)
    if (Info.Name == Name)
      return Info.Id;
  return Kind::Other;
}

} // namespace mvx::checks
