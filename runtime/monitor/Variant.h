//===- Variant.h - One variant of the program -------------------*- C++ -*-===//
//
// Only the leader, variant 0, has the program's descriptors. A follower has
// just a socket, over which the monitor lends it files to map, and what its
// loader or sanitizer has open at the moment.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_VARIANT_H
#define MVX_MONITOR_VARIANT_H

#include "runtime/monitor/Binary.h"
#include "runtime/monitor/Program.h"
#include "runtime/monitor/Tracee.h"

#include <deque>
#include <map>

namespace mvx::monitor {

/// A follower's end of its socket.
inline constexpr int ChannelFd = 0;

/// Whose instruction made a call.
enum class Origin { Program, Loader, Runtime };

/// A signal that an instruction raised.
struct Fault {
  int Signal = 0;
  uint64_t Address = 0, Ip = 0;
};

/// A file that one variant has open, and the others know nothing of.
struct OwnFile {
  /// The descriptor that has its contents: a library's share, or the file.
  int Contents = -1;
  std::string Path = {};
  bool IsPipe = false;
  /// Where the loader has mapped it, or 0.
  uint64_t Start = 0;
};

struct Variant {
  enum StateKind {
    Running,
    /// Held by the monitor between two instructions.
    Paused,
    // The rest wait for the other variants to do the same.
    AtCall,
    AtCounter,
    Crashed,
    /// Its sanitizer has finished a report.
    Reported,
  };

  Variant(unsigned Index, pid_t Pid, Descriptor Channel, const Program &Source);

  bool isLeader() const { return Index == 0; }
  bool hasArrived() const { return State >= AtCall; }
  /// Such as "variant 1 (asan)".
  std::string name() const;

  /// Follows the process through its exec, and leaves it stopped before its
  /// first instruction. Returns the error if the exec fails.
  int awaitExec();

  void readCall(pid_t Leader);
  Origin originOf(uint64_t Address) const;
  Origin originOfCall() const;

  /// Makes the std::random_device in File, which is loaded Bias above its own
  /// addresses, ask the kernel. It would use rdseed, which cannot be trapped.
  void redirectRandomDevice(std::string_view File, uint64_t Bias);

  /// Copies a string to the variant, for an injected call.
  uint64_t stage(std::string_view Text);
  /// Injects calls that give a follower File, and returns its number there.
  int64_t receive(const Descriptor &File);

  /// Whether the call's path is a name for the process's own executable, which
  /// is a memfd, whereas the program expects the file that the user started.
  bool namesOwnExecutable(pid_t Leader) const;
  /// Performs such a call on the original file, up to its Boundary.
  int64_t callOnOriginal();

  const unsigned Index;
  const Program &Source;
  Tracee Process;
  StateKind State = Running;

  // The latest call.
  RawCall Raw;
  syscalls::Call Made;
  syscalls::Record Reduced;

  /// The latest fault since the variants last agreed.
  std::optional<Fault> LastFault;
  /// Signals that the monitor has sent, and that are to be delivered.
  std::deque<siginfo_t> Expected;

  uint64_t Entry = 0;
  Range Loader, Libc;
  RuntimeCode Runtime;
  std::map<int, OwnFile> OwnFiles;
  /// For descriptors of the program's on which each variant reads a file of its
  /// own: that file's number here.
  std::map<int, int> Views;
  /// The files that run from memory, by the path that the program knows.
  std::map<std::string, Descriptor> Images;
  /// What its sanitizer has printed, and whether that is about an error.
  std::string Message;
  bool IsReporting = false;
  /// Its processor time when another variant was seen to have failed.
  std::optional<Seconds> TimeAtError;

private:
  bool isAllocatorsClock() const;
  void prepareProgram();
  void prepareAuxiliaryVector(Remote Vector);

  Descriptor Channel;
  /// A page of the monitor's in the variant.
  Remote Scratch;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_VARIANT_H
