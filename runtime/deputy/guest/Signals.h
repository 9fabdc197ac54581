//===- Signals.h - A guest's signals, as the kernel would keep them -*- C++
//-*-//
//
// The real ones are the stub's. The variant's exist only here: its handlers,
// its masks, and the frames that are pushed on its stack.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_GUEST_SIGNALS_H
#define MVX_DEPUTY_GUEST_SIGNALS_H

#include "runtime/deputy/guest/AddressSpace.h"

namespace mvx::deputy {

/// The results by which a call says that it was interrupted.
enum Interruption : int64_t {
  RestartIfAsked = -512,
  RestartAlways = -513,
  RestartUnlessHandled = -514,
  RestartByKernel = -516,
};

/// One thread's.
class Signals {
public:
  Signals(uint64_t Blocked, uint64_t Ignored);
  Signals forThread() const;
  Signals forProcess() const;

  /// The one that applies once a call that waits with another has ended.
  uint64_t mask() const { return SavedMask.value_or(Mask); }
  void setMask(uint64_t New);

  void add(const siginfo_t &Info);
  /// For a fault, which can be neither blocked nor ignored.
  void force(const siginfo_t &Info);
  std::optional<siginfo_t> takeDeliverable();

  /// Changes the registers to enter a handler. False if the signal is fatal.
  bool deliver(const siginfo_t &Info, arch::Registers &At, Core &Real,
               AddressSpace &Space);
  /// Before the thread's next instruction: restarts an interrupted call.
  void settle(arch::Registers &At);

  /// Each performs the call of its name.
  int64_t sigaction(const arch::Arguments &Args, AddressSpace &Space);
  int64_t sigprocmask(const arch::Arguments &Args, AddressSpace &Space);
  int64_t sigsuspend(const arch::Arguments &Args, AddressSpace &Space);
  int64_t sigaltstack(const arch::Arguments &Args, AddressSpace &Space,
                      uint64_t Sp);
  int64_t sigreturn(arch::Registers &At, Core &Real, AddressSpace &Space);

  /// Its lines of /proc/PID/status.
  std::string describe() const;

private:
  struct Action {
    uint64_t Handler = 0, Flags = 0, Restorer = 0, Mask = 0;
  };
  using Actions = std::array<Action, 65>;
  struct Stack {
    uint64_t Start = 0, Flags = 0, Size = 0;
  };

  bool isOnOwnStack(uint64_t Sp) const { return Sp - Own.Start - 1 < Own.Size; }
  Stack describeStack(uint64_t Sp) const;

  std::shared_ptr<Actions> Handlers = std::make_shared<Actions>();
  uint64_t Mask = 0;
  std::optional<uint64_t> SavedMask;
  std::deque<siginfo_t> Pending;
  Stack Own;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_SIGNALS_H
