//===- HeapOrder.cpp - When threads give up the heap's order --------------===//

#include "runtime/monitor/local/layout/HeapOrder.h"
#include "runtime/abi/addresses.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace mvx::monitor {

using namespace std::chrono_literals;

static mvx_heap_notice noticeOf(const Group &Thread, const Variant &V) {
  const uint64_t *Words = V.isLeader() ? Thread.Areas->leader().order
                                       : Thread.Areas->follower(V.Index).order;
  mvx_heap_notice Notice;
  std::memcpy(&Notice, Words + MVX_HEAP_NOTICE, sizeof(Notice));
  return Notice;
}

/// Whether V waits for the heap, and what it waits for has not happened.
static bool awaitsHeap(const Group &Thread, const Variant &V) {
  mvx_heap_notice Notice = noticeOf(Thread, V);
  return Notice.word &&
         V.Process.fetchNumber({Notice.word}, sizeof(uint32_t)) == Notice.value;
}

static bool isOnItsWay(const Group &Thread, const Variant &V) {
  if (V.hasArrived() && (!V.isLeader() || Thread.Phase == Group::Gathering))
    return false;
  return !awaitsHeap(Thread, V) && !V.isAsleep();
}

/// Whether a thread of one variant has made its last call, but is not gone.
static bool hasExitingThread(const Family &Owner, unsigned Index) {
  std::set<pid_t> Known;
  for (const Group *Next : Owner.Threads)
    Known.insert(Next->Members[Index].Process.pid());
  return std::ranges::any_of(readThreads(Owner.Pids[Index]), [&](pid_t Id) {
    return !Known.contains(Id) &&
           readProcFile(Id, "status").find("\nState:\tZ") == std::string::npos;
  });
}

/// Whether any thread of one variant of the process is.
static bool hasActiveThread(const Family &Owner, unsigned Index) {
  // All the threads of a process may ask at once.
  static std::array<std::tuple<pid_t, Clock::time_point, bool>,
                    MVX_MAX_VARIANTS>
      Answers;
  auto &[Process, Until, Answer] = Answers[Index];
  if (Process != Owner.Pids[Index] || Clock::now() > Until) {
    Answer =
        std::ranges::any_of(Owner.Threads,
                            [&](const Group *Next) {
                              return isOnItsWay(*Next, Next->Members[Index]);
                            }) ||
        hasExitingThread(Owner, Index);
    Process = Owner.Pids[Index];
    Until = Clock::now() + 10ms;
  }
  return Answer;
}

static int judgeStall(const Group &Thread, const Variant &V, uint64_t Awaits) {
  const Family &Owner = *Thread.Owner;
  if (std::ranges::any_of(Owner.Threads, &Group::IsSuspended))
    return MVX_STALL_IS_SUSPENDED;
  return std::ranges::any_of(Thread.Members,
                             [&](const Variant &Other) {
                               return (Awaits != MVX_AWAITS_OWN_VARIANT ||
                                       &Other == &V) &&
                                      hasActiveThread(Owner, Other.Index);
                             })
             ? MVX_STALL_MAY_END
             : MVX_STALL_IS_STILL;
}

void endHeapOrder(Group &Thread) {
  constexpr size_t Offset =
      offsetof(mvx_process, addresses) + offsetof(mvx_addresses, have_parted);
  for (Variant &V : Thread.Members)
    V.Process.storeNumber(V.Home->Block + Offset, 1, sizeof(uint32_t));
  if (Thread.Run.IsTracing)
    Thread.Run.trace("--- addresses may differ from now on ---");
}

bool performHeapCall(Group &Thread, Variant &V) {
  if (V.Made.Entry->How != syscalls::Handling::Meet || !V.Home->HasCommonZone)
    return false;
  uint64_t Why = V.Made.Args[0] & MVX_MEET_REASONS;
  if (Why != MVX_MEET_STALLED && Why != MVX_MEET_PART)
    return false;
  uint64_t Awaits = V.Made.Args[2];
  // The leader may have gone on to a call without this use of the heap.
  bool Parts = Why == MVX_MEET_PART ||
               (Awaits == MVX_AWAITS_LEADER && Thread.Leader.hasArrived() &&
                awaitsHeap(Thread, V));
  if (Parts)
    endHeapOrder(Thread);
  V.Process.skip(Parts ? MVX_STALL_IS_STILL : judgeStall(Thread, V, Awaits));
  return true;
}

} // namespace mvx::monitor
