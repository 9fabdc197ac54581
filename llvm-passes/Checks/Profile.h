//===- Profile.h - What a training build recorded -------------------------===//
//
// A profile is text: a sequence of records, each appended by one source file of
// one process. Records add up, so `cat` merges profiles.
//
//   mvx-profile 1
//   function asan 5f0c19e2a3b4d671 sum
//   checks read:0:0:5 read:1:1:5 write:1:1:4      kind:loop:run:cost
//   counts 3 3000                                 one for each run
//   function asan 0d21c7aa90be1f35 src/a.c:unused
//   end 8c1f02d97be4a653
//
// The number after the sanitizer is the function's shape, a hash of its checks.
// A function that did not run has its first line only. The last line holds the
// FNV-1a hash of the record's earlier lines, without their line ends.
// runtime/support/Profile.c is the writer.
//
// A writer that is killed leaves a torn record: the start of one, cut at any
// byte, after which the file ends or the next record begins. It is skipped.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_PROFILE_H
#define MVX_CHECKS_PROFILE_H

#include "llvm-passes/Checks/Partition.h"

#include "llvm/Support/Error.h"

#include <map>
#include <string>

namespace mvx::checks {

/// A check as the profile describes it.
struct CheckShape {
  Kind What;
  unsigned Loop;
  unsigned Run;
  /// About how many instructions one execution takes.
  unsigned Cost;

  bool operator==(const CheckShape &) const = default;
};

/// Names one compilation of a function. A local function's name starts with its
/// source file and a colon.
struct FunctionKey {
  Sanitizer Tool;
  std::string Name;
  uint64_t Shape;

  auto operator<=>(const FunctionKey &) const = default;
};

uint64_t hashShape(llvm::ArrayRef<CheckShape> Checks);

/// The lines that a training build writes for a function, without line ends.
std::string functionLine(const FunctionKey &Key);
std::string checksLine(llvm::ArrayRef<CheckShape> Checks);

struct FunctionProfile {
  /// Both are empty if the function never ran.
  std::vector<CheckShape> Checks;
  std::vector<uint64_t> Counts;

  /// Each check's cost times its count.
  WeightedFunction weigh() const;
};

class Profile {
public:
  /// Errors name the file and the line.
  static llvm::Expected<Profile> read(llvm::StringRef Path);
  static llvm::Expected<Profile> parse(llvm::StringRef Text,
                                       llvm::StringRef Path);

  /// Whether a variant with \p S has written to the profile.
  bool covers(Sanitizer S) const;

  /// What all checks of \p S cost together.
  double costOf(Sanitizer S) const;

  std::map<FunctionKey, FunctionProfile> Functions;
  /// How many torn records were skipped.
  unsigned Torn = 0;
};

} // namespace mvx::checks

#endif
