//===- manifest.h - What a set of variants is -------------------*- C++ -*-===//
//
// A manifest is stored as lines of KEY=VALUE. A list repeats its key, and the
// line "variant=N" opens the description of variant N:
//
//     manifest=1
//     kind=program
//     architecture=x86_64
//     distribute=asan
//     granularity=check
//     variant=0
//     variant.sanitizer=asan
//     variant.share=0
//     variant.shares=2
//     variant=1
//     ...
//
// A reader skips a key that it does not know, unless a line "requires=KEY"
// names it. docs/formats.md is the reference.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ABI_MANIFEST_H
#define MVX_ABI_MANIFEST_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mvx::abi {

inline constexpr unsigned ManifestVersion = 1;

enum class FileKind { Object, Library, Program };

struct VariantInfo {
  /// "asan", "msan", "ubsan", or empty for none.
  std::string Sanitizer;
  /// The variant keeps share number Share of the Shares into which its
  /// sanitizer's checks are dealt.
  unsigned Share = 0;
  unsigned Shares = 1;
  /// The direction in which its stack grows: "down" or "up".
  std::string Stack = "down";
  /// "system" or "diet".
  std::string Libc = "system";
  /// "aarch64", or empty for that of the manifest.
  std::string Architecture = {};

  bool operator==(const VariantInfo &) const = default;
};

struct Manifest {
  FileKind Kind = FileKind::Object;
  /// "x86_64" or "i386".
  std::string Architecture = "x86_64";
  /// The values of --distribute, in the order asan, msan, ubsan.
  std::vector<std::string> Distribute;
  /// The values of --diversify.
  std::vector<std::string> Diversify;
  /// The value of --seed, if it was given.
  std::optional<uint64_t> Seed;
  /// "check", "function" or "sanitizer"; empty without --distribute.
  std::string Granularity;
  /// Whether this is a training build (--profile-generate).
  bool Training = false;
  /// Whether it runs with instruction-set randomization (--isr).
  bool IsRandomized = false;
  /// The value of --run-options.
  std::string RunOptions;
  /// The foreign objects and libraries that were linked in, by file name.
  std::vector<std::string> Unchecked;
  std::vector<VariantInfo> Variants;

  bool operator==(const Manifest &) const = default;
};

inline const std::string &architectureOf(const Manifest &Build,
                                         unsigned Variant) {
  const std::string &Own = Build.Variants[Variant].Architecture;
  return Own.empty() ? Build.Architecture : Own;
}

} // namespace mvx::abi

#endif // MVX_ABI_MANIFEST_H
