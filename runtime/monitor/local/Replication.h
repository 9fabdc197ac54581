//===- Replication.h - The leader's call, for the rest ----------*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_REPLICATION_H
#define MVX_MONITOR_LOCAL_REPLICATION_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

/// The members are at the call.
class Replication {
public:
  explicit Replication(Group &Thread) : Thread(Thread) {}

  /// Before the leader executes it.
  void prepare();
  /// The leader has mapped a file at Start, and the followers now do. If one
  /// has no room, the call fails in all. Returns its result.
  int64_t repeatMapping(int64_t Start);
  /// Notes its effects, and gives every member its outputs.
  void share(int64_t Result);
  /// If all have Size bytes from a signalfd, each gets its own values there.
  void translateSignalFile(int64_t Size);
  /// Takes a follower through the call, so that it only has to be resumed.
  void finishCall(Variant &V, int64_t Result);

private:
  std::vector<uint64_t> valuesOf(unsigned Index) const;
  void noteEffects(int64_t Result);
  void forgetClosedFiles(int64_t Result);
  void translateSignalValue(Variant &V);
  int64_t mapInFollower(Variant &V);

  Group &Thread;
  Variant &Leader = Thread.Leader;
  const syscalls::Call &Made = Leader.Made;
  const syscalls::Row &Entry = *Made.Entry;
  SignalCookies &Values = Thread.Owner->Common.SignalValues;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_REPLICATION_H
