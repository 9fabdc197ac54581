// Handlers and alternate stacks that are set through syscall() work, and leave
// the stack intact. A child that shares memory has handlers of its own.
// RUN: %flavours %s %t && %on-each %t
// RUN: mvx-cc --diversify=stack,layout -O2 -D_GNU_SOURCE -DMONITORED %s -o %t && %t
#include "Inputs/expect.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define RESTORER 0x04000000
#define UNSUPPORTED 0x400

struct KernelAction {
  void (*handler)(int);
  unsigned long flags;
  void (*restorer)(void);
  unsigned mask[2];
};

static char alternate[1 << 16], other[1 << 16];
static volatile sig_atomic_t ran, wasOnAlternate;

static void first(int number) {
  char local;
  useStack(8);
  wasOnAlternate = isWithin(opaque(&local), alternate, sizeof alternate);
  ran = 1;
}

static void second(int number) { ran = 2; }

static void restorer(void) { syscall(SYS_rt_sigreturn); }

static NOINLINE void expectHandler(int expected) {
  long live[512];
  for (int i = 0; i < 512; ++i)
    live[i] = i;
  opaque(live);
  ran = 0;
  raise(SIGUSR1);
  EXPECT(ran == expected);
  for (int i = 0; i < 512; ++i)
    EXPECT(live[i] == i);
}

static long rawAction(int number, const void *wanted, void *old) {
  return syscall(SYS_rt_sigaction, number, wanted, old, 8);
}

static void testRawHandlers(void) {
  struct KernelAction wanted = {first, RESTORER, restorer, {2, 1 << 20}}, old;
  EXPECT(rawAction(SIGUSR1, &wanted, NULL) == 0);
  expectHandler(1);
  EXPECT(rawAction(SIGUSR1, NULL, &old) == 0);
  EXPECT(memcmp(&old, &wanted, sizeof old) == 0);
  EXPECT(signal(SIGUSR1, second) == first);
  EXPECT(rawAction(SIGUSR1, &old, &old) == 0 && old.handler == second);
  expectHandler(1);

  // A program finds out which flags exist by seeing which the kernel keeps.
  wanted.flags |= UNSUPPORTED;
  EXPECT(rawAction(SIGUSR1, &wanted, NULL) == 0);
  EXPECT(rawAction(SIGUSR1, NULL, &old) == 0 && old.flags == RESTORER);

  EXPECT(rawAction(SIGKILL, &wanted, NULL) == -1 && errno == EINVAL);
  EXPECT(rawAction(65, &wanted, NULL) == -1 && errno == EINVAL);
  EXPECT(rawAction(SIGUSR1, (void *)8, NULL) == -1 && errno == EFAULT);
  EXPECT(rawAction(SIGUSR1, NULL, (void *)8) == -1 && errno == EFAULT);
  EXPECT(syscall(SYS_rt_sigaction, SIGUSR1, &old, NULL, 4) == -1);
  expectHandler(1);
#ifdef __i386__
  unsigned long legacy[4] = {(unsigned long)second};
  EXPECT(syscall(SYS_sigaction, SIGUSR1, legacy, legacy) == 0);
  EXPECT(legacy[0] == (unsigned long)first && legacy[1] == 2);
  EXPECT(syscall(SYS_signal, SIGUSR1, first) == (long)second);
  expectHandler(1);
  EXPECT(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
#endif
}

static void testRawStacks(void) {
  stack_t stack, off = {.ss_flags = SS_DISABLE};
  struct sigaction action = {.sa_handler = first, .sa_flags = SA_ONSTACK};
  sigaction(SIGUSR1, &action, NULL);
  EXPECT(syscall(SYS_sigaltstack, &off, &stack) == 0);
  EXPECT(stack.ss_flags == SS_DISABLE);
  expectHandler(1);
  EXPECT(!wasOnAlternate);
  stack = (stack_t){.ss_sp = alternate, .ss_size = sizeof alternate};
  EXPECT(syscall(SYS_sigaltstack, &stack, NULL) == 0);
  expectHandler(1);
  EXPECT(wasOnAlternate);
}

static int changeEverything(void *unused) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  EXPECT(signal(SIGUSR1, second) == first);
  expectHandler(2);
  return 0;
}

static void expectUnchanged(pid_t child) {
  EXPECT(statusOf(child) == 0);
  struct sigaction action;
  EXPECT(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == first);
  expectHandler(1);
  EXPECT(wasOnAlternate);
}

static void testChildren(void) {
  pid_t child = vfork(); // NOLINT(*vfork,bugprone-unsafe-functions)
  if (child == 0)
    _exit(changeEverything(NULL)); // NOLINT(*Vfork)
  expectUnchanged(child);
#ifndef MONITORED
  char *top = other + sizeof other;
  expectUnchanged(clone(changeEverything, top, CLONE_VM | CLONE_VFORK, NULL));
  expectUnchanged(clone(changeEverything, top, CLONE_VM, NULL));
#endif
}

static void testManyActions(void) {
  for (unsigned i = 0; i < 300; ++i) {
    struct KernelAction wanted = {second, RESTORER, restorer, {0, i << 8}}, old;
    EXPECT(rawAction(SIGUSR2, &wanted, NULL) == 0);
    EXPECT(rawAction(SIGUSR2, NULL, &old) == 0 && old.mask[1] == i << 8);
  }
  expectHandler(1);
}

int main(void) {
  testRawHandlers();
  testRawStacks();
  testChildren();
  testManyActions();
}
