//===- Program.h - The variants that are to be run --------------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_LOAD_PROGRAM_H
#define MVX_MONITOR_LOCAL_LOAD_PROGRAM_H

#include "runtime/arch/Abi.h"
#include "runtime/container/Container.h"
#include "runtime/monitor/os/Binary.h"

#include <memory>
#include <optional>
#include <vector>

namespace mvx::monitor {

struct Program {
  struct Member {
    /// Describes the variant in reports: "asan", or a file name.
    std::string Label;
    /// The executable is either a file or a part of File.
    std::string Path;
    std::string_view Image;
    arch::Abi Machine = arch::Native;
    mutable std::optional<KnownCode> Code = {};
  };
  std::vector<Member> Members;

  // Only for a program that mvx-cc linked.
  std::optional<abi::Manifest> Manifest = {};
  MappedFile File = {};
  /// Owns those images that are not parts of File.
  container::Record Contents = {};
  /// What /proc/self/exe and AT_EXECFN would be without variants.
  std::string RealPath = {}, CalledAs = {};
  /// The file, if the monitor or the leader runs from it. The kernel then lets
  /// nobody write to it.
  std::optional<FileIdentity> Busy = {};
  /// See InPlace.h. If so, the memory file of the leader that was last loaded.
  bool RunsInPlace = false;
  mutable std::shared_ptr<Descriptor> LeadersImage = {};
  /// It has gained capabilities from its file, and must distrust its caller.
  bool IsSecure = false;
  /// Whether the leader's executable uses exec. Its first exec finds that out.
  mutable std::optional<bool> UsesExec = {};

  /// Both fail with a message if the files are not what they should be.
  static Program fromContainer(const std::string &Path,
                               const std::string &CalledAs);
  static Program fromExecutables(const std::vector<std::string> &Names);

  /// Whether a file is a program that mvx-cc linked, whole or not.
  static bool hasVariants(const std::string &Path);
  /// The value of --run-options, if it is one and has any.
  static std::string fixedOptions(const std::string &Path);

  bool has(arch::Abi Which) const;
  /// Whether its variants have different ABIs.
  bool isMixed() const;

  /// Whether a variant's image matches its checksum. Only the leader's is known
  /// to: each follower checks its own.
  bool isIntact(unsigned Index) const;
  /// Fails with a message if it does not.
  void verify(unsigned Index) const;

  /// Of a variant's image. It is looked for once.
  const KnownCode &codeOf(unsigned Index) const;
  /// Where a variant's image lies in File, if it does.
  std::optional<uint64_t> offsetOf(unsigned Index) const;

  /// Such as "variant 1 (asan)".
  std::string nameOf(unsigned Index) const;

  /// A variant's share of a library, or nothing for an ordinary library. Fails
  /// if the library's variants are not this program's.
  std::optional<std::string> findShare(std::string_view Library,
                                       const std::string &Path,
                                       unsigned Index) const;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_PROGRAM_H
