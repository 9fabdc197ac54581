//===- Classify.cpp - Which calls need a meeting --------------------------===//

#include "runtime/monitor/local/Classify.h"
#include "runtime/abi/heap.h"
#include "runtime/monitor/local/BufferCheck.h"
#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Hooks.h"
#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/monitor/local/Turns.h"
#include "runtime/monitor/local/far/FarCalls.h"
#include "runtime/monitor/local/layout/HeapOrder.h"
#include "runtime/monitor/local/load/Loading.h"
#include "runtime/monitor/local/shared/Access.h"
#include "runtime/support/PrivateCall.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

static bool isErrorReport(std::string_view Message) {
  for (const char *Mark :
       {"ERROR: ", "FATAL: ", "runtime error:", "WARNING: MemorySanitizer: ",
        "CHECK failed", "DEADLYSIGNAL", "Uninitialized bytes in ",
        "================================"})
    if (Message.find(Mark) != Message.npos)
      return true;
  return false;
}

static void startReport(Group &Thread, Variant &V) {
  V.IsReporting = true;
  V.Process.storeNumber(Thread.Areas->thread(V.Index) +
                            offsetof(mvx_thread, alone),
                        1, sizeof(uint32_t));
  Thread.noteFailure();
}

/// Passes on what a sanitizer printed without finding an error.
static void relayMessage(Group &Thread, Variant &V) {
  if (!V.Message.empty())
    Thread.Run.relay(V, std::exchange(V.Message, ""));
}

/// Keeps what a sanitizer prints, instead of letting it write.
static bool takeMessage(Group &Thread, Variant &V) {
  constexpr size_t MaxMessageSize = 256 << 10;
  if (V.Made.Entry->Name != "write"sv ||
      V.Home->OwnFiles.contains(V.Made.Args[0]))
    return false;
  uint64_t Size = V.Made.Args[2];
  V.Message += V.Process.fetch(
      V.Made.pointer(1), std::min(Size, MaxMessageSize - V.Message.size()));
  V.Process.skip(std::min(Size, MaxTransfer));
  if (!V.IsReporting && isErrorReport(V.Message))
    startReport(Thread, V);
  if (V.Message.size() == MaxMessageSize && V.IsReporting)
    Thread.raiseAlarm();
  if (V.Message.size() == MaxMessageSize)
    relayMessage(Thread, V);
  return true;
}

/// The calls of V's loader and sanitizer.
static bool passesForRuntime(Group &Thread, Variant &V) {
  const Row &Entry = *V.Made.Entry;
  Origin From = V.originOfCall();
  if (From == Origin::Runtime && takeMessage(Thread, V))
    return true;
  if (V.IsReporting && From == Origin::Program && Entry.has(ViaLibc))
    From = Origin::Runtime;
  std::string Line = Thread.Run.IsTracing ? printCall(V.Asked.Reduced) : "";
  if (!performOwnCall(V, From, Thread.Leader.Process.pid(), Thread.Run.OwnCode))
    return false;
  // A follower's loader may have yet to open the leader's /proc/self/fd/N.
  if (V.isLeader() && Entry.has(Opens))
    Thread.Agents.forgetFiles();
  if (Thread.Run.IsTracing)
    Thread.Run.trace("[variant " + std::to_string(V.Index) +
                     (From == Origin::Loader    ? ", loader] "
                      : From == Origin::Runtime ? ", sanitizer] "
                                                : "] ") +
                     Line);
  return true;
}

static bool passesAlone(Group &Thread, Variant &V) {
  const Row &Entry = *V.Made.Entry;
  pid_t Id = Thread.Leader.Process.pid();
  if (SharedAccess(Thread).concerns(V))
    return false;
  // One of V's own waits goes on, after an interruption that ran no handler.
  if (Entry.Name == "restart_syscall"sv)
    return true;
  if (Entry.has(Sleeps))
    return !Turns(Thread).claimWait(V);
  if (Entry.How == Handling::Private) {
    if (!V.Far || !answerQuery(V))
      V.Home->Faults.performAction(V);
  } else if (Entry.How == Handling::Absent) {
    V.Process.skip(-ENOSYS);
  } else if (Entry.How != Handling::Identity) {
    bool WritesProfile = V.Source.Manifest && V.Source.Manifest->Training &&
                         V.Raw.Registers[5] == MVX_PRIVATE_CALL_MARK &&
                         Entry.How == Handling::Once &&
                         Entry.Args[5].What == Kind::None;
    if (WritesProfile && V.Far)
      refuse("a variant on another host cannot write a profile");
    return WritesProfile || passesForRuntime(Thread, V);
  } else if (Entry.Args[0].What == Kind::None) {
    V.Process.skip(Entry.Name == "getpid"sv ? Thread.Owner->pid() : Id);
  } else {
    V.Process.execute();
    V.Process.setResult(Id);
  }
  return true;
}

Route classify(Group &Thread, Variant &V) {
  const Row *Entry = V.Made.Entry;
  if (Entry && Entry->has(Affinity))
    Thread.endLineup();

  bool IsForbidden = isForbidden(V);
  if (IsForbidden && settleLoadersCall(V))
    return Route::Alone;
  bool MayPass = Entry && !V.Asked.IsForeign && !IsForbidden;
  if (V.Process.FreeFd) {
    if (!MayPass || !Entry->has(Alone) || V.originOfCall() != Origin::Loader ||
        !passesAlone(Thread, V)) {
      endFreeReading(V);
      V.Process.finishAndRepeat();
    }
    return Route::Alone;
  }
  if (MayPass && Entry->How == Handling::Meet &&
      (V.Made.Args[0] & MVX_MEET_REASONS) == MVX_MEET_HEAP_ERROR) {
    V.Message = V.Process.fetch(V.Made.pointer(1),
                                std::min<uint64_t>(V.Made.Args[2], PageSize));
    startReport(Thread, V);
    return Route::Reported;
  }
  if (MayPass && performHeapCall(Thread, V))
    return Route::Alone;
  if (MayPass && Thread.Owner->Locks && Thread.Owner->Locks->claimCall(V))
    return Route::Meeting;
  if (MayPass && !V.IsReporting && divertBadCall(V)) {
    startReport(Thread, V);
    return Route::Alone;
  }
  if (MayPass &&
      (SharedAccess(Thread).openBuffers(V) || passesAlone(Thread, V)))
    return Route::Alone;
  if (Entry && Entry->How == Handling::Exec && !Thread.Owner->Common.HasActed &&
      V.originOfCall() == Origin::Runtime)
    return Route::Restart;
  if (V.IsReporting)
    return failCallOfHook(V) ? Route::Alone : Route::Reported;
  relayMessage(Thread, V);
  if (V.Home->Cache)
    Thread.Run.OwnCode.awaitClock();
  if (Thread.Run.Uncompared.areWrittenBy(V, Thread.Leader.Process.pid()))
    V.Asked.Need = Request::Uncompared;
  return Route::Meeting;
}

} // namespace mvx::monitor
