//===- Variant.h - One thread of one variant --------------------*- C++ -*-===//
//
// Only the leader, variant 0, has the program's descriptors. A follower has
// just a socket, over which the monitor lends it files to map, and what its
// loader or sanitizer has open at the moment.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_VARIANT_H
#define MVX_MONITOR_VARIANT_H

#include "runtime/monitor/Family.h"
#include "runtime/monitor/Follower.h"
#include "runtime/monitor/Space.h"

#include <deque>

namespace mvx::monitor {

class FastPath;

/// Whose instruction made a call.
enum class Origin { Program, Loader, Runtime };

/// A signal that an instruction raised.
struct Fault {
  int Signal = 0;
  uint64_t Address = 0, Ip = 0;
};

struct Variant {
  enum StateKind {
    Running,
    /// The steps into a new program: see Start.cpp.
    BeforeExec,
    AtExec,
    Prepared,
    /// Held by the monitor between two instructions.
    Paused,
    /// On its way out of a call that has made a child.
    Cloning,
    // The rest wait for the other variants to do the same.
    AtCall,
    AtCounter,
    /// At an instruction that concerns shared memory: see Tripwires.h.
    AtAtomic,
    AtFence,
    Crashed,
    /// Its sanitizer has finished a report.
    Reported,
  };

  Variant(unsigned Index, Tracee Process, std::shared_ptr<Space> Home,
          const Family &Owner, const Spawner &Lender, const FastPath &Agent);

  bool isLeader() const { return Index == 0; }
  bool hasArrived() const { return State >= AtCall; }
  /// Such as "variant 1 (asan)".
  std::string name() const { return Source.nameOf(Index); }

  /// Injects calls into a process that has entered a new program, and fills in
  /// its Space.
  void prepareProgram();

  /// The whole ELF file that it runs, valid while Keeper lives.
  std::string_view
  executable(MappedFile &Keeper,
             MappedFile::Shortage Which = MappedFile::Fails) const;

  void readCall(pid_t Leader);
  Origin originOf(uint64_t Address) const;
  Origin originOfCall() const;

  /// Takes note of a sanitizer's runtime, or of a program's hooks for one.
  void adoptRuntime(RuntimeCode Code);

  /// Makes that function of std::random_device ask the kernel. It would use
  /// rdseed, which cannot be trapped.
  void redirectRandomDevice(Range Function);

  /// Copies a string to the variant, for an injected call.
  uint64_t stage(std::string_view Text);
  /// Injects a call for private memory.
  int64_t mapPrivate(uint64_t Size, int Access);
  /// Fills such memory, and injects a call that makes it executable.
  bool placeCode(Remote At, std::string_view Code);
  /// Injects calls that give a follower File, and returns its number there.
  int64_t receive(const Descriptor &File);

  /// Whether the call's path is a name for the process's own executable, which
  /// is a memfd, whereas the program expects the file that the user started.
  bool namesOwnExecutable(pid_t Leader) const;
  /// Performs such a call on the original file, up to its Boundary.
  int64_t callOnOriginal();

  const unsigned Index;
  const Program &Source;
  const FastPath &Agent;
  Tracee Process;
  std::shared_ptr<Space> Home;
  StateKind State = Running;

  // The latest call.
  RawCall Raw;
  syscalls::Call Made;
  syscalls::Record Reduced;
  /// While Cloning, the result to come.
  pid_t ChildId = 0;

  /// The latest fault since the variants last agreed.
  std::optional<Fault> LastFault;
  /// Signals that the monitor has sent, and that are to be delivered.
  std::deque<siginfo_t> Expected;
  /// Which of ForcedSignals::All the program blocks. Other bits mean nothing.
  uint64_t BlockedSignals = 0;

  /// What its sanitizer has printed, and whether that is about an error.
  std::string Message;
  bool IsReporting = false;
  /// What it reports on, if the monitor found the error: see BufferCheck.h.
  std::optional<unsigned> BadArgument;
  std::string BadCall;
  /// How many of the program's calls have failed since the report began.
  unsigned FailedCalls = 0;
  /// The leader has already executed its latest call, without the others.
  bool HasRunAhead = false;
  /// Its processor time when another variant was seen to have failed.
  std::optional<Seconds> TimeAtError;

private:
  bool isAllocatorsClock() const;
  void prepareAuxiliaryVector(Remote Stack);

  const Family &Owner;
  const Spawner &Lender;
};

using Variants = std::deque<Variant>;

} // namespace mvx::monitor

#endif // MVX_MONITOR_VARIANT_H
