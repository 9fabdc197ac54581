// A tracer sends a second signal after each instruction of the first one's
// delivery, and a third with it.
// RUN: clang -O2 -DPREBUILT -c %s -o %t.o && %upward -O2 %s %t.o -o %t && %t

#include "Inputs/both.h"

#ifndef PREBUILT
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RepMovsb = 0xa4f3 };
static volatile int Seen[NSIG];

static void handle(int Signal, siginfo_t *Info, void *Context) {
  EXPECT(Info->si_signo == Signal);
  if (Signal == SIGUSR1)
    prebuiltDepth();
  else
    GUARDED(through(scribble));
  ++Seen[Signal];
}

static void child(int Flags) {
  char Alternate[1 << 16];
  stack_t Stack = {.ss_sp = Alternate, .ss_size = sizeof Alternate};
  EXPECT(sigaltstack(&Stack, NULL) == 0);
  struct sigaction Wanted = {.sa_sigaction = handle,
                             .sa_flags = SA_SIGINFO | Flags};
  sigaction(SIGUSR1, &Wanted, NULL);
  sigaction(SIGUSR2, &Wanted, NULL);
  sigaction(SIGALRM, &Wanted, NULL);
  through(scribble);
  prebuiltDepth();
  EXPECT(ptrace(PTRACE_TRACEME) == 0);
  for (int Round = 1;; ++Round) {
    volatile double Kept = Round;
    double InRegister = Kept;
    GUARDED(__asm__ volatile("int3; int3" : "+x"(InRegister)));
    EXPECT(InRegister == Kept && Seen[SIGUSR1] == Round);
    EXPECT(Seen[SIGUSR2] == Round && Seen[SIGALRM] == Round);
  }
}

static siginfo_t go(pid_t Child, int Request, long Signal) {
  int Status = 0;
  siginfo_t Info;
  ptrace(Request, Child, 0, Signal);
  EXPECT(waitpid(Child, &Status, 0) == Child && WIFSTOPPED(Status));
  ptrace(PTRACE_GETSIGINFO, Child, 0, &Info);
  return Info;
}

static bool isBreakpoint(siginfo_t Info) {
  return Info.si_signo == SIGTRAP && Info.si_code == SI_KERNEL;
}

// Steps into the first delivery. A string instruction would stop after each
// byte, so all but the last are done here.
static bool isStillDelivering(pid_t Child, int Steps) {
  siginfo_t Info = go(Child, PTRACE_SINGLESTEP, SIGUSR1);
  for (; Steps && !isBreakpoint(Info); --Steps) {
    struct user_regs_struct State;
    ptrace(PTRACE_GETREGS, Child, 0, &State);
    if ((uint16_t)ptrace(PTRACE_PEEKTEXT, Child, State.rip) == RepMovsb) {
      static char Bytes[1 << 16];
      struct iovec Here = {Bytes, State.rcx},
                   From = {(void *)State.rsi, State.rcx},
                   To = {(void *)State.rdi, State.rcx};
      process_vm_readv(Child, &Here, 1, &From, 1, 0);
      process_vm_writev(Child, &Here, 1, &To, 1, 0);
      State.rsi += State.rcx;
      State.rdi += State.rcx;
      State.rcx = 0;
      ptrace(PTRACE_SETREGS, Child, 0, &State);
    }
    Info = go(Child, PTRACE_SINGLESTEP, 0);
  }
  return !isBreakpoint(Info);
}

static void trace(int Flags) {
  pid_t Child = fork();
  if (Child == 0)
    child(Flags);
  waitpid(Child, NULL, 0);
  int Steps = 0;
  for (; isStillDelivering(Child, Steps); ++Steps) {
    kill(Child, SIGUSR2);
    kill(Child, SIGALRM);
    for (siginfo_t Info = go(Child, PTRACE_CONT, 0); !isBreakpoint(Info);)
      Info = go(Child, PTRACE_CONT, Info.si_signo);
    EXPECT(isBreakpoint(go(Child, PTRACE_CONT, 0)));
  }
  EXPECT(Steps > 100);
  kill(Child, SIGKILL);
  waitpid(Child, NULL, 0);
}

int main(void) {
  cpu_set_t One = {0}; // Stepping is much faster on one core.
  CPU_SET(sched_getcpu(), &One);
  sched_setaffinity(0, sizeof One, &One);
  trace(0);
  trace(SA_ONSTACK);
  return 0;
}
#endif
