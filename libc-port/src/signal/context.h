/* The kernel's signal frame, and what can be read from it. */
#ifndef MVX_LIBC_SIGNAL_CONTEXT_H
#define MVX_LIBC_SIGNAL_CONTEXT_H

#include "syscall.h"

#include <signal.h>
#include <stdint.h>

/* The kernel's sigset_t. Signal n is bit n - 1. */
typedef uint64_t SignalMask;

/* The part of ucontext_t that the kernel has. */
struct KernelContext {
  unsigned long flags;
  ucontext_t *link;
  stack_t stack;
  mcontext_t machine;
  SignalMask mask;
};

/* The floating-point state follows, and machine.fpregs points to it. */
struct SignalFrame {
  void *returnAddress;
#ifdef __x86_64__
  struct KernelContext context;
  siginfo_t info;
#else
  int number;
  siginfo_t *infoAddress;
  void *contextAddress;
  siginfo_t info;
  struct KernelContext context;
#endif
};

#ifdef __x86_64__
enum { RegSp = REG_RSP, RegPc = REG_RIP, RegResult = REG_RAX };
#define SYSCALL_REGISTERS {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9}
#else
enum { RegSp = REG_ESP, RegPc = REG_EIP, RegResult = REG_EAX };
#define SYSCALL_REGISTERS {REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP}
#endif

extern hidden const char __mvx_syscall_end[], __cp_end[];

/* The mask that an interrupted system call had put in force, or null. */
static inline const SignalMask *maskOfCall(const greg_t *registers) {
  static const int argument[] = SYSCALL_REGISTERS;
  switch (((const long *)registers[RegSp])[-1]) {
  case SYS_rt_sigsuspend:
    return (const SignalMask *)registers[argument[0]];
  case SYS_ppoll:
    return (const SignalMask *)registers[argument[3]];
  case SYS_epoll_pwait:
  case SYS_epoll_pwait2:
    return (const SignalMask *)registers[argument[4]];
  case SYS_pselect6: {
    const SignalMask *const *pair =
        (const SignalMask *const *)registers[argument[5]];
    return pair ? *pair : 0;
  }
  default:
    return 0;
  }
}

/* The mask that was in force when the signal arrived. The frame holds the one
 * to restore, which is another inside sigsuspend() and its kind. The context is
 * stepped past the gate's no-op, so that a second signal, arriving just as this
 * handler returns, is not also taken to have interrupted the call. */
static inline SignalMask takeMaskInForce(struct KernelContext *context) {
  greg_t *registers = context->machine.gregs;
  const char *pc = (const char *)registers[RegPc];
  if (registers[RegResult] != -EINTR ||
      (pc != __mvx_syscall_end && pc != __cp_end))
    return context->mask;
  ++registers[RegPc];
  const SignalMask *mask = maskOfCall(registers);
  return mask ? *mask : context->mask;
}

#endif /* MVX_LIBC_SIGNAL_CONTEXT_H */
