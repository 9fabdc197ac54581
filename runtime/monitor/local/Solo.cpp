//===- Solo.cpp - Going on with the leader alone --------------------------===//

#include "runtime/monitor/local/Solo.h"

#include "runtime/monitor/local/layout/HeapOrder.h"
#include "runtime/monitor/local/shared/SharedMemory.h"

#include <atomic>
#include <climits>
#include <linux/futex.h>
#include <ranges>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {

/// The first word of the leader's `order` is how far it has written, and that
/// of a follower's how far it has read: see runtime/order/Ring.h.
static void emptyOrderRing(const ThreadAreas &Areas, unsigned Follower) {
  uint64_t &Read = Areas.follower(Follower).order[0];
  std::atomic_ref(Read).store(std::atomic_ref(Areas.leader().order[0]));
  syscall(SYS_futex, &Read, FUTEX_WAKE, INT_MAX);
}

void dropFollowers(Group &Thread) {
  Variant &Leader = Thread.Leader;
  Family &Owner = *Thread.Owner;
  Thread.endLineup();
  Leader.Process.storeNumber(Leader.Home->Block +
                                 offsetof(mvx_process, variants),
                             1, sizeof(uint32_t));
  if (Leader.Home->HasCommonZone)
    endHeapOrder(Thread);
  for (const Variant &V : Thread.Members | std::views::drop(1)) {
    Thread.Agents.setAway(Thread.Members[V.Index], true);
    emptyOrderRing(*Thread.Areas, V.Index);
    if (Owner.Shared)
      Owner.Shared->pin(V, false);
  }
  if (Owner.Shared)
    Owner.Shared->dropFollowers();
  Owner.Pids.resize(1);
  Owner.IsFailing = false;
  Thread.keepOnlyLeader();
  Thread.Areas->setAttention(MVX_ATTENTION_WAITING, false);
}

} // namespace mvx::monitor
