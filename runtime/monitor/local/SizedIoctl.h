//===- SizedIoctl.h - An ioctl that has no row of its own -------*- C++ -*-===//
//
// Most requests' numbers give the size and direction of their argument. But the
// kernel does not enforce those, and a driver may follow pointers in it, or go
// on to an array behind it. Then it would read what was never compared, or
// write what the followers never get. Two things rule that out:
//
//  - An argument in which any word is an address of the leader's is not passed
//    on. The kernel can do nothing with a pointer to memory that is not there.
//  - The kernel gets a copy of the argument, which ends at an inaccessible
//  page.
//    A driver that wants more meets a fault, and the request fails.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SIZEDIOCTL_H
#define MVX_MONITOR_LOCAL_SIZEDIOCTL_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// Each thread has one. The methods do nothing for other calls.
class SizedIoctl {
public:
  static constexpr unsigned ArgumentIndex = 2;

  explicit SizedIoctl(Group &Thread) : Thread(Thread) {}
  SizedIoctl(const SizedIoctl &) = delete;
  SizedIoctl &operator=(const SizedIoctl &) = delete;
  ~SizedIoctl();

  static bool mayHoldPointer(const Variant &Leader);

  /// Returns true if the members have had to map memory for the copy. They are
  /// then set back to make the call again, or have failed it.
  bool makeRoom();
  /// Makes the copy, and returns the argument that the leader is to use.
  std::optional<Remote> prepare();
  /// Gives the leader what the kernel wrote, and returns the call's result.
  int64_t finish(int64_t Result);

private:
  Group &Thread;
  Variant &Leader = Thread.Leader;
  /// Where the leader's inaccessible page starts, or 0.
  uint64_t End = 0;
  /// What fills an argument that the kernel only writes, to show how far it
  /// did.
  uint32_t Filler = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SIZEDIOCTL_H
