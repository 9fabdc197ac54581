//===- Lineup.h - Where and in which order variants start -------*- C++ -*-===//
//
// A stop in the monitor is several times quicker if both sides are on one
// processor than if each must wake an idle one. Variants stop often until their
// libraries are loaded, and then compute. So the first program's variants are
// set up and loaded one after another beside the monitor, and each then makes
// room for the next:
//
//     monitor's processor   load 0         | load 1   | load 2   | start 2
//     another               exec 1, exec 2 | start 0  | start 1
//
// They stay there for a few milliseconds more, since the kernel tends to wake
// them all on one processor after their first meetings.
//
// Without this, short runs of sed, git, curl and perl take 21% to 40% longer.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_LINEUP_H
#define MVX_MONITOR_LOCAL_LOAD_LINEUP_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/os/Pin.h"

#include <functional>

namespace mvx::monitor {

/// Moves a process that is ready to run off the caller's processor, where the
/// kernel would leave it waiting.
void sendAway(pid_t Pid);

/// Whether V's call could show or pass on processors that the program has not
/// chosen.
bool involvesProcessors(const Variant &V);

class Lineup {
public:
  /// SetUp readies a member for its first instruction.
  Lineup(Variants &Members, std::function<void(Variant &)> SetUp);

  /// Brings V, which is stopped, to the monitor's processor.
  void bring(Variant &V);
  /// Resumes V, which has been running and is stopped.
  void resume(Variant &V, int Signal);
  /// Starts those whose turn has come.
  void advance();
  bool isHoldingBack() const { return Next != Members.size(); }
  /// Starts all that are left.
  void disband();
  /// A variant has stopped for a fragment of code, and may soon stop again.
  /// Without this, --isr adds about twice as much to a program's start.
  void prolong();
  /// When disbanding is due.
  Clock::time_point deadline() const { return Until; }

private:
  Variants &Members;
  std::function<void(Variant &)> SetUp;
  /// The first that has not started, and that has not made room.
  unsigned Next = 0, Moved = 0;
  Clock::time_point Until;
  Pin Monitor;
  std::vector<Pin> Pins;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_LINEUP_H
