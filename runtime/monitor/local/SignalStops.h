//===- SignalStops.h - Stops for signals, faults and job control -*- C++
//-*-===//
//
// lockstep/SignalQueue.h says when a signal is delivered. This tells the
// signals that the program is to see from those that the monitor has caused.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SIGNALSTOPS_H
#define MVX_MONITOR_LOCAL_SIGNALSTOPS_H

#include "runtime/monitor/local/Execution.h"

namespace mvx::monitor {

class SignalStops {
public:
  SignalStops(Group &Thread, Execution &Leading)
      : Thread(Thread), Leading(Leading) {}

  /// Returns what V must now wait for the others at, if anything.
  Request::KindType onSignal(Variant &V, int Signal);
  void onSuspended();
  void onTrap(Variant &V);
  /// All are at an instruction that reads the processor's clock.
  void readCounter();
  /// A stopped thread gets no signals, and does not join in the suspension of
  /// its process, but Ctrl-C and Ctrl-Z must work on a leader that waits.
  void wakeLeaderForSignal();

private:
  void onLeadersSignal(siginfo_t Info);
  Request::KindType onFault(Variant &V, siginfo_t Info);
  void enterHandler(Variant &V, const siginfo_t &Info);

  Group &Thread;
  Execution &Leading;
  Variant &Leader = Thread.Leader;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SIGNALSTOPS_H
