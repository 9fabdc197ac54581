// Whatever installs a handler, the program sees what it would on stock clang.
// RUN: %mixed %t %s -Wno-deprecated-declarations

#include "Inputs/both.h"
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Ways = 5 };
void install(int Way, int Signal, sighandler_t Handler);
void theirHandler(int Signal);
extern volatile int Handled;

#ifdef PREBUILT
volatile int Handled;
void theirHandler(int Signal) { scribble(), ++Handled; }

void install(int Way, int Signal, sighandler_t Handler) {
  struct sigaction Wanted = {.sa_handler = Handler};
  if (Way == 0 || Way == 4)
    sigaction(Signal, &Wanted, NULL);
  else
    (Way == 1 ? signal : Way == 2 ? sysv_signal : sigset)(Signal, Handler);
  uintptr_t Raw[4];
  if (Way == 4) {
    EXPECT(syscall(SYS_rt_sigaction, Signal, NULL, Raw, 8) == 0);
    EXPECT(Raw[0] == (uintptr_t)Handler && !(Raw[1] & SA_ONSTACK));
    EXPECT(syscall(SYS_rt_sigaction, Signal, Raw, NULL, 8) == 0);
  }
}
#else
static void ourHandler(int Signal) { scribble(), ++Handled; }

// The signal comes while upward code runs.
APART static void fault(void) {
  GUARDED(__asm__ volatile("int3" :: : "memory"));
}

static sigset_t MaskInHandler;
static void noteMask(int Signal) { sigprocmask(0, NULL, &MaskInHandler); }

static sigjmp_buf Target;
static stack_t Reported;
// NOLINTBEGIN(bugprone-signal-handler): the signal is the test's own.
static void jumpOut(int Signal) {
  sigaltstack(NULL, &Reported);
  EXPECT(sigaltstack(&Reported, NULL) == -1 && errno == EPERM);
  siglongjmp(Target, 1);
}
// NOLINTEND(bugprone-signal-handler)

static void jumpFromAlternateStack(void) {
  struct sigaction Wanted = {.sa_handler = jumpOut, .sa_flags = SA_ONSTACK};
  sigaction(SIGTRAP, &Wanted, NULL);
  for (int I = 0; I < 20; ++I)
    GUARDED(if (!sigsetjmp(Target, 1)) through(fault));
}

int main(void) {
  for (int I = 0; I < 2 * Ways; ++I) {
    sighandler_t Handler = I % 2 ? ourHandler : theirHandler;
    install(I / 2, SIGTRAP, Handler);
    struct sigaction Found;
    sigaction(SIGTRAP, NULL, &Found);
    EXPECT(Found.sa_handler == Handler && !(Found.sa_flags & SA_ONSTACK));
    fault();
    EXPECT(Handled == I + 1);
  }

  // The mask of sigsuspend is in force, not the one from before.
  sigset_t Both, None;
  sigemptyset(&None);
  Both = None;
  sigaddset(&Both, SIGUSR1);
  sigaddset(&Both, SIGUSR2);
  signal(SIGUSR1, noteMask);
  sigprocmask(SIG_BLOCK, &Both, NULL);
  raise(SIGUSR1);
  sigsuspend(&None);
  EXPECT(sigismember(&MaskInHandler, SIGUSR1));
  EXPECT(!sigismember(&MaskInHandler, SIGUSR2));

  // A child of vfork has its own actions.
  signal(SIGTRAP, ourHandler);
  if (vfork() == 0) {         // NOLINT
    signal(SIGTRAP, jumpOut); // NOLINT
    _exit(0);
  }
  wait(NULL);
  fault();

  char Alternate[1 << 16];
  sigaltstack(NULL, &Reported);
  EXPECT(Reported.ss_flags == SS_DISABLE);
  stack_t Stack = {.ss_sp = Alternate, .ss_size = sizeof Alternate};
  EXPECT(sigaltstack(&Stack, NULL) == 0);
  jumpFromAlternateStack();
  EXPECT(Reported.ss_flags == SS_ONSTACK && Reported.ss_sp == Alternate);
  return 0;
}
#endif
