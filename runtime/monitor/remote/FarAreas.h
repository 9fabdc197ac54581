//===- FarAreas.h - A thread's areas, for a follower on a deputy -*- C++ -*-==//
//
// What the leader appends to its rings streams to the deputy's copy, where the
// follower's agent compares it as it would here. Its progress comes back into
// the area that the leader reads. link/Areas.h has what both ends know.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_REMOTE_FARAREAS_H
#define MVX_MONITOR_REMOTE_FARAREAS_H

#include "runtime/monitor/remote/Host.h"

namespace mvx::monitor {

class FarAreas final : public Twin {
public:
  /// The follower maps LeadersSize bytes of the leader's area.
  FarAreas(Host &There, mvx_leader_area &Leader, uint64_t LeadersSize,
           mvx_follower_area &Follower);
  FarAreas(const FarAreas &) = delete;
  FarAreas &operator=(const FarAreas &) = delete;
  ~FarAreas() override;

  /// Both areas here are as new.
  void reset();
  void offer(bool IsOwn);

  void announce(uint32_t Progress);
  /// Turns has the state of its process's.
  void step(const FarAreas &Turns, link::TurnStep Step);

  bool push() override;
  void receive(const link::Standing &Now) override { Now.write(Follower); }
  void setWatched(bool Is) override;

private:
  void send(const void *Start, size_t Size);
  bool sendSettings();
  void sendRecords(const void *Ring, size_t RingSize, size_t RecordSize,
                   uint32_t From, uint32_t To);
  void sendCalls(uint32_t From, uint32_t To);

  Host &There;
  mvx_leader_area &Leader;
  mvx_follower_area &Follower;
  link::MemoryId LeadersId, OwnId;
  link::Positions Sent;
  /// The words that are no rings, as the deputy has them.
  std::array<std::string, 3> Settings;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_REMOTE_FARAREAS_H
