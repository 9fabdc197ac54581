//===- Lineup.h - Where and in which order variants start -------*- C++ -*-===//
//
// A stop in the monitor is several times quicker if both sides are on one
// processor than if each must wake an idle one. Variants stop often until their
// libraries are loaded, and then compute. So the first program's variants load
// one after another beside the monitor, and each then makes room for the next:
//
//     monitor's processor   set-up | load 0 | load 1 | load 2 | start 2
//     another                               | start 0    | start 1
//
// Each thread has its own choice of processors back before any code but the
// loader's runs.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINEUP_H
#define MVX_MONITOR_LINEUP_H

#include "runtime/monitor/Pin.h"
#include "runtime/monitor/Variant.h"

namespace mvx::monitor {

/// Moves a process that is ready to run off the caller's processor, where the
/// kernel would leave it waiting.
void sendAway(pid_t Pid);

class Lineup {
public:
  /// Brings the members, which are stopped, to the monitor's processor.
  explicit Lineup(Variants &Members);

  /// Resumes V, which has been running and is stopped.
  void resume(Variant &V, int Signal);
  /// Starts those whose turn has come. Returns false if the lineup is over.
  bool advance();
  /// Starts all that are left.
  void disband();

private:
  Variants &Members;
  /// The first that has not started.
  unsigned Next = 0;
  Pin Monitor;
  std::vector<Pin> Pins;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LINEUP_H
