// Faults that only the monitor causes leave a blocked or ignored signal as it
// was, with its handler. The program runs alone first, which shows that it
// expects what Linux does.
//
// RUN: %cc -O1 -pthread %s -o %t && %t && %pair
// RUN: %exits 139 %pair blocked
// RUN: %exits 139 %pair ignored
// RUN: %exits 135 %pair beyond
// RUN: %cc -O1 -pthread -m32 %s -o %t && %t && %pair
// RUN: mvx-cc -D_GNU_SOURCE -O1 --diversify=stack %s -o %t && %t
// RUN: mvx-cc -D_GNU_SOURCE -O1 --diversify=stack -m32 %s -o %t && %t
// RUN: mvx-cc -D_GNU_SOURCE -O1 --diversify=layout %s -o %t && %t

#include "Inputs/check.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { Page = 4096 };

static char *Closed, *BeyondEnd;
static int Pipe[2];
static sigjmp_buf Escape;
static volatile sig_atomic_t Count;

static char *map(int Access, int Flags, int Fd) {
  char *Start = mmap(NULL, Page, Access, Flags, Fd, 0);
  EXPECT(Start != MAP_FAILED);
  return Start;
}

static int emptyFile(void) { return syscall(SYS_memfd_create, "empty", 0); }

/// None of this faults without the monitor.
static void provoke(void) {
  __builtin_ia32_rdtsc();
  char *Shared = map(PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
  *(volatile char *)Shared = 1;
  EXPECT(munmap(Shared, Page) == 0);
  EXPECT_ERROR(write(Pipe[1], Closed, 1), EFAULT);
  EXPECT_ERROR(write(Pipe[1], BeyondEnd, 1), EFAULT);
}

static void mask(int How) {
  sigset_t Set;
  sigemptyset(&Set);
  sigaddset(&Set, SIGSEGV);
  sigaddset(&Set, SIGBUS);
  EXPECT(pthread_sigmask(How, &Set, NULL) == 0);
}

static int isBlocked(int Signal) {
  sigset_t Set;
  EXPECT(pthread_sigmask(SIG_BLOCK, NULL, &Set) == 0);
  return sigismember(&Set, Signal);
}

static int has(int Signal, void (*Handler)(int)) {
  struct sigaction Action;
  return sigaction(Signal, NULL, &Action) == 0 && Action.sa_handler == Handler;
}

static void leave(int Signal) { siglongjmp(Escape, Signal); }
static void count(int Signal) { ++Count; }

static void expectFault(volatile char *Address, int Signal) {
  int Got = sigsetjmp(Escape, 1);
  if (!Got)
    *Address;
  EXPECT(Got == Signal);
}

static void *provokeWhileBlocked(void *Rounds) {
  mask(SIG_BLOCK);
  provoke();
  for (intptr_t I = 0; I != (intptr_t)Rounds; ++I)
    __builtin_ia32_rdtsc();
  EXPECT(isBlocked(SIGSEGV) && isBlocked(SIGBUS));
  return NULL;
}

static void keepHandlers(void) {
  signal(SIGSEGV, leave);
  signal(SIGBUS, leave);
  provokeWhileBlocked(NULL);
  mask(SIG_UNBLOCK);
  provoke();
  EXPECT(!isBlocked(SIGSEGV) && has(SIGSEGV, leave) && has(SIGBUS, leave));
  int Status = 0;
  pid_t Child = fork();
  expectFault(Closed, SIGSEGV);
  expectFault(BeyondEnd, SIGBUS);
  if (Child == 0)
    _exit(0);
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

static void repair(int Signal, siginfo_t *Info, void *Context) {
  provoke();
  EXPECT(isBlocked(SIGSEGV) && Info->si_addr == Closed);
  EXPECT(mprotect(Closed, Page, PROT_READ) == 0);
  ++Count;
}

static void provokeInHandler(int Signal) {
  provoke();
  EXPECT(isBlocked(SIGSEGV));
}

static void provokeInHandlers(void) {
  struct sigaction Action = {.sa_sigaction = repair, .sa_flags = SA_SIGINFO};
  for (Count = 0; Count != 3;) {
    Action.sa_flags |= Count == 2 ? SA_RESETHAND : 0;
    EXPECT(Count == 1 || sigaction(SIGSEGV, &Action, NULL) == 0);
    *(volatile char *)Closed;
    EXPECT(mprotect(Closed, Page, PROT_NONE) == 0);
    provoke();
    EXPECT(!isBlocked(SIGSEGV));
  }
  EXPECT(has(SIGSEGV, SIG_DFL));

  signal(SIGSEGV, leave);
  Action = (struct sigaction){.sa_handler = provokeInHandler};
  sigfillset(&Action.sa_mask);
  EXPECT(sigaction(SIGUSR1, &Action, NULL) == 0 && raise(SIGUSR1) == 0);
  provoke();
  expectFault(Closed, SIGSEGV);

  // Returning from a handler blocks it again.
  signal(SIGUSR1, count);
  mask(SIG_BLOCK);
  EXPECT(raise(SIGUSR1) == 0);
  provoke();
  EXPECT(isBlocked(SIGSEGV));
  mask(SIG_UNBLOCK);
}

static void keepPending(void) {
  signal(SIGSEGV, count);
  Count = 0;
  mask(SIG_BLOCK);
  EXPECT(raise(SIGSEGV) == 0);
  provoke();
  EXPECT(Count == 0);
  mask(SIG_UNBLOCK);
  EXPECT(Count == 1);
}

static void faultBesideThread(void) {
  signal(SIGSEGV, leave);
  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, provokeWhileBlocked, (void *)1000) == 0);
  for (int I = 0; I != 200; ++I)
    expectFault(Closed, SIGSEGV);
  EXPECT(pthread_join(Other, NULL) == 0);
}

static void ignoreAndBlock(void) {
  signal(SIGSEGV, SIG_IGN);
  signal(SIGBUS, SIG_IGN);
  provoke();
  EXPECT(raise(SIGSEGV) == 0 && raise(SIGBUS) == 0);
  mask(SIG_BLOCK);
}

/// A real fault is fatal if its signal is blocked or ignored.
static void crash(const char *How) {
  signal(SIGSEGV, strcmp(How, "ignored") ? _exit : SIG_IGN);
  signal(SIGBUS, _exit);
  mask(strcmp(How, "ignored") ? SIG_BLOCK : SIG_UNBLOCK);
  provoke();
  *(volatile char *)(strcmp(How, "beyond") ? Closed
                                           : map(PROT_READ | PROT_WRITE,
                                                 MAP_SHARED, emptyFile()));
}

int main(int Argc, char **Argv) {
  EXPECT(pipe(Pipe) == 0);
  Closed = map(PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  BeyondEnd = map(PROT_READ, MAP_PRIVATE, emptyFile());
  if (Argc > 1 && !strcmp(Argv[1], "heir")) {
    provoke();
    EXPECT(isBlocked(SIGSEGV) && has(SIGSEGV, SIG_IGN) && has(SIGBUS, SIG_IGN));
    return 0;
  }
  if (Argc > 1) {
    crash(Argv[1]);
    return 1;
  }
  keepHandlers();
  provokeInHandlers();
  keepPending();
  faultBesideThread();
  ignoreAndBlock();
  execl("/proc/self/exe", Argv[0], "heir", NULL);
  return 1;
}
