//===- Kinds.h - The sanitizers and their kinds of check ------------------===//
//
// The names here appear in profiles and ledgers, so they never change.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_KINDS_H
#define MVX_CHECKS_KINDS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace mvx::checks {

enum class Sanitizer { ASan, MSan, UBSan };

llvm::StringRef nameOf(Sanitizer S);
std::optional<Sanitizer> parseSanitizer(llvm::StringRef Name);

/// A guess at what the sanitizer's checks cost beside the others', for builds
/// without a profile. Most of MSan's cost is metadata, which cannot be shared.
double typicalCostOf(Sanitizer S);

/// The unit that is dealt out to the variants.
enum class Granularity { Check, Function, Kind };

/// A sub-sanitizer: the checks that report through the same functions.
enum class Kind {
  Read,
  Write,
  MemoryBlock,
  String,
  Uninitialized,
  TypeMismatch,
  PointerOverflow,
  IntegerOverflow,
  Bounds,
  Shift,
  Division,
  Function,
  InvalidValue,
  Nonnull,
  FloatCast,
  Conversion,
  Other,
};

struct KindInfo {
  Kind Id;
  llvm::StringRef Name;
  Sanitizer Owner;
  /// A guess at the kind's part of its sanitizer's cost, in percent, for builds
  /// without a profile.
  unsigned TypicalShare;
};

/// Every kind, in the order of the enumeration.
llvm::ArrayRef<KindInfo> allKinds();
const KindInfo &infoOf(Kind K);

/// A name that a later release added reads as Kind::Other.
Kind parseKind(llvm::StringRef Name);

} // namespace mvx::checks

#endif
