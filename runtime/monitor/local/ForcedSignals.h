//===- ForcedSignals.h - Faults that only the monitor causes ----*- C++ -*-===//
//
// If an instruction raises a signal that is blocked or ignored, the kernel
// unblocks it and resets its handler before the monitor hears of it. That is
// right for a real fault, which is then fatal. It is wrong for rdtsc, a closed
// shared page, the agent's probing of a pointer, or a breakpoint of ours.
//
// So the monitor keeps its own record of each thread's mask, and of each
// process's actions for SIGSEGV, SIGBUS and SIGTRAP. It puts the mask back at
// once. A handler can be lost again at any moment, by any thread. So the record
// is what counts: it answers sigaction, and goes back into the kernel only when
// the handler is about to run, or at exec.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FORCEDSIGNALS_H
#define MVX_MONITOR_LOCAL_FORCEDSIGNALS_H

#include "runtime/monitor/os/ProcFs.h"

#include <csignal>
#include <map>

namespace mvx::monitor {

class Tracee;
struct Variant;

/// V is stopped by a Signal that the monitor has caused, and that the program
/// will not see. This injects nothing, and does nothing at all unless the
/// thread had blocked the signal.
void undoForcedSignal(Variant &V, int Signal);

/// Whether a Signal that was sent to V, and that V blocks, has been let through
/// by a fault of the same number.
bool isForcedOut(const Variant &V, int Signal);

/// V is at a call that it is about to execute. If that sets its mask, this
/// notes the new one.
void foreseeSignalMask(Variant &V);

/// Injects calls into a process that has entered a new program.
void ignoreSignals(Tracee &Process, uint64_t Signals);

/// The actions of one process of one variant.
class ForcedSignals {
public:
  static constexpr uint64_t All =
      signalBit(SIGSEGV) | signalBit(SIGBUS) | signalBit(SIGTRAP);

  /// As a program starts.
  explicit ForcedSignals(uint64_t Ignored);

  uint64_t caught() const;
  uint64_t ignored() const;
  /// What /proc would say about V if the kernel had lost nothing.
  SignalSets setsOf(const Variant &V) const;

  /// Executes V's call if it is a sigaction for one of these signals.
  void performAction(Variant &V);

  /// V is stopped by a real fault. Returns true if a handler will take it.
  /// Otherwise, the signal will kill V.
  bool admitFault(Variant &V, const siginfo_t &Info);

  /// Resumes V, which is stopped by any signal, into its handler. Threads are
  /// those of its process that may be running the program's code.
  void enterHandler(Variant &V, const siginfo_t &Info,
                    const std::vector<Variant *> &Threads);

private:
  struct Action {
    uint64_t Handler = 0, Flags = 0, Restorer = 0, Mask = 0;
  };
  void reinstall(Variant &V, const siginfo_t &Info);

  std::map<int, Action> Actions;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FORCEDSIGNALS_H
