//===- Task.h - A guest's thread, as the monitor sees it --------*- C++ -*-===//

#ifndef MVX_DEPUTY_GUEST_TASK_H
#define MVX_DEPUTY_GUEST_TASK_H

#include "runtime/deputy/guest/Loader.h"
#include "runtime/deputy/guest/Signals.h"

namespace mvx::deputy {

/// What the threads of a guest's process share.
struct Process {
  pid_t Id;
  std::shared_ptr<AddressSpace> Space;
  std::vector<std::vector<sock_filter>> Filters;
  Bounds Where;
  /// Threads that have exited or are about to. Their stacks can be used again.
  std::vector<std::shared_ptr<Core>> Former = {};
};

struct Task {
  enum StateKind {
    Running,
    /// It runs a call of the variant's that may sleep.
    Waiting,
    Stopped,
    /// It is in vfork, and its child has its core.
    Lending,
  };
  enum StopKind { AtCall, AtChild, AtSignal, Elsewhere };

  RawCall call() const {
    return {
        arch::Abi::AArch64,
        Values.syscallno,
        {Values.orig_x0, Values.x1, Values.x2, Values.x3, Values.x4, Values.x5},
        Values.pc,
        Values.xsp};
  }
  /// Whether its next instruction is one of those that stand for a call.
  bool isAtOwnTrap() const;
  /// If it is, goes past that into the call, and returns true.
  bool stepIntoCall();
  /// The strictest answer of its filters to that call.
  uint32_t filter() const;
  /// Makes that call, unless it changes the set of threads. Returns nothing if
  /// the thread is now Waiting.
  std::optional<int64_t> perform();
  /// After a trap while Waiting: that call's result.
  int64_t endWait() const;
  /// Lets it run from its registers.
  void run();
  /// As Platform::describe.
  std::string describe(const std::string &Name) const;

  pid_t Id;
  std::shared_ptr<Process> Owner;
  std::shared_ptr<Core> Real;
  Signals Own;
  /// Unless it is Running.
  arch::Registers Values;
  /// The address of its mvx_thread.
  uint64_t Segment = 0;

  StateKind State = Stopped;
  StopKind Where = Elsewhere;
  siginfo_t Info = {};
  /// The latest that it has made.
  pid_t Child = 0;
  /// A child of vfork has these of its parent's.
  pid_t Lender = 0;
  std::string LendersVectors = {};
  bool WantsResult = false, IsInterrupted = false;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_TASK_H
