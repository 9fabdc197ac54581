//===- InnerWrite.h - A write of different bytes to a channel ---*- C++ -*-===//
//
// The leader makes another call in its place, with the stand-in that Channels.h
// gives it. Its own buffer stays as it is, since other threads may be using it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_INNERWRITE_H
#define MVX_MONITOR_LOCAL_INNERWRITE_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// For one thread.
class InnerWrite {
public:
  explicit InnerWrite(Group &Thread) : Thread(Thread) {}

  /// The members disagree. Returns true if they do so only on the bytes that
  /// they write to a channel, so that the leader may go on with the call.
  bool admit();

  /// The leader is about to enter its call, for the first time or again.
  void aim();
  /// The leader has left it, with this result.
  void count(int64_t Result);
  /// The call is over, or was never made.
  void forget();

private:
  Group &Thread;
  Variant &Leader = Thread.Leader;
  /// Empty unless the call is one that was admitted.
  Versions Written;
  std::optional<Channels::Consignment> Underway;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_INNERWRITE_H
