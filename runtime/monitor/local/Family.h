//===- Family.h - One process of the program, in all variants ---*- C++ -*-===//
//
//                  variant 0     variant 1
//     Family       process 100   process 102     the program sees 100
//       Group      thread 100    thread 102
//       Group      thread 103    thread 104      the program sees 103
//                  Space         Space
//
// fork makes a new family. So does exec, of which only the leader survives.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAMILY_H
#define MVX_MONITOR_LOCAL_FAMILY_H

#include "runtime/monitor/local/Epilogue.h"
#include "runtime/monitor/local/layout/CommonZone.h"
#include "runtime/monitor/local/load/Program.h"
#include "runtime/monitor/lockstep/Cookies.h"
#include "runtime/monitor/os/Files.h"

#include <array>
#include <memory>

namespace mvx::monitor {

class Batches;
class Group;
class LockDelegation;
class SharedMemory;
class ThreadAreas;

struct Family {
  /// The monitor may have to keep a process dumpable that should not be. It
  /// then leaves no core, even if it has been told that its wish is Refused.
  enum DumpingKind { AsKernelSays, SeemsOff, Refused };

  /// What a child process starts with.
  struct Heritage {
    std::shared_ptr<const Program> Source;
    /// The leader's executable.
    std::optional<FileIdentity> Executable;
    /// What the program means by standard error.
    std::optional<FileIdentity> ErrorFile;
    /// The bytes at AT_RANDOM.
    std::array<char, 16> Random = {};
    /// Set if the variants have equal addresses.
    std::optional<CommonZone> Zone;
    /// It runs with instruction-set randomization.
    bool IsEncrypted = false;
    DumpingKind Dumping = AsKernelSays;
    /// Its sanitizers do not see their variables.
    bool IgnoresEnvironment = false;
    SignalCookies SignalValues;
    /// At an exec: ignored signals that the kernel may have forgotten.
    uint64_t IgnoredFaults = 0;
    /// At an exec: the caller's Variant::HidesSeal.
    bool HidSeal = false;
    /// At an exec: the program or one of its libraries uses exec itself.
    bool UsesExec = false;
    /// It has made a call of the leader's, so it cannot start again unseen.
    bool HasActed = false;
  } Common;

  /// Each variant's process ID.
  std::vector<pid_t> Pids;
  /// The threads that have not begun to exit.
  std::vector<Group *> Threads;
  /// What ended threads have left for new ones.
  std::vector<std::shared_ptr<ThreadAreas>> FreeAreas;
  std::vector<uint64_t> FreeIoctlRooms;
  /// Those that hold the state of its turns, once it has any: see Turns.h.
  std::shared_ptr<ThreadAreas> TurnAreas;
  bool AreTurnsOver = false;
  /// Null if it never holds output.
  std::shared_ptr<Batches> Output;
  /// Null until the process has had a shared mapping.
  std::shared_ptr<SharedMemory> Shared;
  /// Null until it has used a process-shared lock there.
  std::shared_ptr<LockDelegation> Locks;
  /// One of its threads has crashed or reports an error, so no other may act.
  bool IsFailing = false;
  /// An alarm has ended it, so its last stores to shared memory do not count.
  bool IsCondemned = false;
  /// It is ending, and only its followers still run.
  std::optional<Epilogue> End;

  pid_t pid() const { return Pids.front(); }
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAMILY_H
