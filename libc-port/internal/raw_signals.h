/* The system calls that syscall() must not hand to the kernel as they are. */
#ifndef MVX_LIBC_RAW_SIGNALS_H
#define MVX_LIBC_RAW_SIGNALS_H

#include <features.h>
#include <sys/syscall.h>

static inline int setsSignals(long number) {
#ifdef __i386__
  if (number == SYS_sigaction || number == SYS_signal)
    return 1;
#endif
  return number == SYS_rt_sigaction || number == SYS_sigaltstack;
}

/* Does what the kernel would, and returns its result. */
hidden long __signal_call(long number, long a, long b, long c, long d);

#endif /* MVX_LIBC_RAW_SIGNALS_H */
