//===- Mailbox.h - What variants write to the hatch -------------*- C++ -*-===//

#ifndef MVX_DEPUTY_MAILBOX_H
#define MVX_DEPUTY_MAILBOX_H

#include "runtime/deputy/Order.h"

#include <deque>
#include <sys/socket.h>

namespace mvx::deputy {

/// A guest's thread waits in the stub's handler: see guest/Stub.S.
struct Trap {
  uint64_t Thread = 0;
  /// The addresses of its siginfo_t and its ucontext_t, and its TPIDR_EL0.
  uint64_t Info = 0, Context = 0, ThreadPointer = 0;
};

struct Mailbox : Hatch {
  /// Any other message is an agent's knock, which only wakes the deputy.
  void collect() {
    Trap Next;
    for (ssize_t Size = 0;
         (Size = recv(Ours.get(), &Next, sizeof(Next), MSG_DONTWAIT)) > 0;)
      if (Size == sizeof(Next))
        Traps.push_back(Next);
  }

  std::deque<Trap> Traps;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_MAILBOX_H
