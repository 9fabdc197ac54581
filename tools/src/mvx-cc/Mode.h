//===- Mode.h - The flags that choose the variants ------------------------===//

#ifndef MVX_TOOLS_MVX_CC_MODE_H
#define MVX_TOOLS_MVX_CC_MODE_H

#include "runtime/abi/manifest.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <optional>

namespace mvx::cc {

/// Our own flags as the user gave them. Whatever is empty was not given, and a
/// link takes it from its inputs.
struct Mode {
  std::vector<std::string> Distribute;
  std::vector<std::string> Diversify;
  std::optional<unsigned> Count;
  std::optional<uint64_t> Seed;
  std::string Granularity;
  std::string Libc;
  bool IsRandomized = false;
  std::string RunOptions;
  bool ProfileGenerate = false;
  std::string ProfileUse;

  /// Whether the flags say what kind of variants to build.
  bool namesKind() const {
    return !Distribute.empty() || !Diversify.empty() || Libc == "diet";
  }
  /// Whether they ask for diet libc, which has no shared libraries.
  bool isStaticOnly() const {
    return Libc.empty() ? llvm::is_contained(Diversify, "stack")
                        : Libc == "diet";
  }
  /// Whether they suffice for a build: a count alone means identical variants,
  /// and --isr alone one variant.
  bool isComplete() const { return namesKind() || Count || IsRandomized; }
};

/// Adds \p Word to \p Flags if it is one of ours, and says whether it was. A
/// near miss of one of ours is an error.
llvm::Expected<bool> parseModeFlag(llvm::StringRef Word, Mode &Flags);

/// Sets the count from the value of -n.
llvm::Error parseCount(llvm::StringRef Value, Mode &Flags);

/// Whether \p Build has upward variants beside the system's libraries.
bool crossesStacks(const abi::Manifest &Build);

/// The flags that build what \p Build describes, for messages.
std::string spellMode(const abi::Manifest &Build);

/// Whether files with these manifests can be linked together.
bool areCompatible(const abi::Manifest &A, const abi::Manifest &B);

/// Whether \p Build contradicts none of the flags that were given.
bool satisfies(const abi::Manifest &Build, const Mode &Flags);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_MODE_H
