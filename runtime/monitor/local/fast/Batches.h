//===- Batches.h - The monitor's part in held output ------------*- C++ -*-===//
//
// runtime/agent/Outbox.h has the idea. The leader's agent sends nearly all that
// it holds. The monitor sends the rest, through copies of the descriptors:
// before a meeting has an effect, when the program has left it lying, and at an
// alarm.
//
// It cannot see a parcel come, so it looks at an open outbox every half
// millisecond, and closes one that is no longer busy.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_BATCHES_H
#define MVX_MONITOR_LOCAL_FAST_BATCHES_H

#include "runtime/monitor/local/fast/ThreadAreas.h"

namespace mvx::monitor {

/// A meeting that waits for held output to leave.
struct Delay {
  Clock::time_point Start = Clock::now(), NextTry = Start;
  /// How many parcels there had been by then, once that is known.
  std::optional<uint32_t> Parcels;
};

/// For one process.
class Batches {
public:
  /// Areas are those of its first thread, and have room for the outbox.
  Batches(const Family &Owner, std::shared_ptr<ThreadAreas> Areas,
          agent::Batching Policy);

  /// In the leader.
  Remote address() const { return Areas->outboxInLeader(); }
  bool hasBeenBusy() const { return NextReview != Clock::time_point(); }
  /// A forked child has the same connections.
  void inherit(const Batches &Parent);

  /// Thread's members have met. Returns true once all that was held by then has
  /// left, or never will. Until that, Thread has a Delay.
  bool clearWayFor(Group &Thread);
  /// Sends what is agreed, and returns whether that was all.
  bool flush();
  /// The same, but nothing leaves afterwards.
  void seal();

  /// The result of a call that must not be made, since its socket has failed.
  std::optional<int64_t> refusal(const Variant &Leader);
  /// Returns the result that the program gets for the leader's call.
  int64_t amend(Variant &Leader, int64_t Result);

  std::optional<Clock::time_point> deadline() const;
  void look();

  // For Outbox::sendAgreed.
  bool isAgreed(const agent::Parcel &Next) const;
  long send(uint32_t Fd, const char *Bytes, uint32_t Size, uint32_t Flags);

private:
  const Group *writerOf(const agent::Parcel &Next) const;
  agent::Connection *connectionOf(const syscalls::Call &Made) const;
  bool areConcurrent(const Variant &Leader, uint32_t Count) const;
  void forgetAll();
  void foresee(const Variant &Leader);
  void openIfWanted(const Variant &Leader);
  void close();
  void sendAgreed();

  const Family &Owner;
  std::shared_ptr<ThreadAreas> Areas;
  agent::Outbox &Box;
  /// The leader could change what the outbox says.
  agent::Batching Policy;
  bool IsOpen = false, IsSealed = false;
  /// It has been open since it was last seen to be empty.
  bool MayHold = false;

  Clock::time_point NextLook, NextReview;
  /// How many parcels there had been at the last look, and at the last review.
  uint32_t HeldAtLook = 0, HeldAtReview = 0;
  /// Since when the kernel has had no memory for the first parcel.
  std::optional<Clock::time_point> Starved;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_BATCHES_H
