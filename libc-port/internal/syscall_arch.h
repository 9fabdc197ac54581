/* Replaces musl's header of this name, so that no code makes a system call
 * inline: each goes through __mvx_syscall, and none through the vDSO. Unused
 * arguments are zero, which keeps them the same in every variant. */
#ifndef MVX_LIBC_SYSCALL_ARCH_H
#define MVX_LIBC_SYSCALL_ARCH_H

/* Returns the kernel's result: an error is a small negative number. */
hidden long __mvx_syscall(long number, long a, long b, long c, long d, long e,
                          long f);

#define MVX_ALWAYS_INLINE static inline __attribute__((always_inline))

MVX_ALWAYS_INLINE long __syscall0(long n) {
  return __mvx_syscall(n, 0, 0, 0, 0, 0, 0);
}
MVX_ALWAYS_INLINE long __syscall1(long n, long a) {
  return __mvx_syscall(n, a, 0, 0, 0, 0, 0);
}
MVX_ALWAYS_INLINE long __syscall2(long n, long a, long b) {
  return __mvx_syscall(n, a, b, 0, 0, 0, 0);
}
MVX_ALWAYS_INLINE long __syscall3(long n, long a, long b, long c) {
  return __mvx_syscall(n, a, b, c, 0, 0, 0);
}
MVX_ALWAYS_INLINE long __syscall4(long n, long a, long b, long c, long d) {
  return __mvx_syscall(n, a, b, c, d, 0, 0);
}
MVX_ALWAYS_INLINE long __syscall5(long n, long a, long b, long c, long d,
                                  long e) {
  return __mvx_syscall(n, a, b, c, d, e, 0);
}
MVX_ALWAYS_INLINE long __syscall6(long n, long a, long b, long c, long d,
                                  long e, long f) {
  return __mvx_syscall(n, a, b, c, d, e, f);
}

/* How a 64-bit value is passed. */
#ifdef __x86_64__
#define __SYSCALL_LL_E(x) (x)
#define IPC_64 0
#else
#define __SYSCALL_LL_E(x) (long)(x), (long)((long long)(x) >> 32)
#endif
#define __SYSCALL_LL_O(x) __SYSCALL_LL_E(x)

#endif /* MVX_LIBC_SYSCALL_ARCH_H */
