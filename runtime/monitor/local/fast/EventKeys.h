//===- EventKeys.h - epoll's data, when the monitor handles the call -*- C++
//-*-===//
//
// It keeps the same tables as the agent does: see runtime/agent/Events.h.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_EVENTKEYS_H
#define MVX_MONITOR_LOCAL_FAST_EVENTKEYS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// The members of one thread are at a call, which may be epoll_ctl.
class EventKeys {
public:
  explicit EventKeys(Variants &Members) : Members(Members) {}

  /// If the call needs the tables and they are missing, this makes them and
  /// returns true. The members then make the call again.
  bool makeTables();
  /// Chooses a key for the kernel, unless all have the same data. Returns the
  /// argument that must point to the leader's Spare memory for that.
  std::optional<unsigned> prepare(Remote Spare);
  void confirm(int64_t Result);

private:
  Variants &Members;
  Variant &Leader = Members.front();
  /// For the call that the leader is executing, or 0.
  uint64_t Key = 0;
};

/// V's call has returned Count. If those are events, they get V's own data.
void translateEvents(Variant &V, int64_t Count);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_EVENTKEYS_H
