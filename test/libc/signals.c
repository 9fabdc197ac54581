// Handlers behave as they do when the kernel calls them directly.
// RUN: %flavours %s %t && %on-each %t
#include "Inputs/expect.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>

typedef void Handler(int, siginfo_t *, void *);

static volatile int calls;
static sigset_t maskInHandler;
static void *volatile outerFrame;
static sigjmp_buf target;

static void handle(int number, Handler *handler, int flags, int alsoBlocked) {
  struct sigaction action = {.sa_sigaction = handler,
                             .sa_flags = SA_SIGINFO | flags};
  if (alsoBlocked)
    sigaddset(&action.sa_mask, alsoBlocked);
  EXPECT(sigaction(number, &action, NULL) == 0);
  calls = 0;
}

static sigset_t only(int number) {
  sigset_t set;
  sigemptyset(&set);
  if (number)
    sigaddset(&set, number);
  return set;
}

static void blockOnly(int number) {
  sigset_t set = only(number);
  sigprocmask(SIG_SETMASK, &set, NULL);
}

static int isBlocked(int number) {
  sigset_t set;
  sigprocmask(SIG_BLOCK, NULL, &set);
  return sigismember(&set, number);
}

static void record(int number, siginfo_t *info, void *context) {
  ++calls;
  EXPECT(info->si_signo == number);
  expectSoundStack();
  sigprocmask(SIG_BLOCK, NULL, &maskInHandler);
}

static void testReportedAction(void) {
  struct sigaction seen;
  handle(SIGUSR1, record, SA_RESTART | SA_RESETHAND, SIGHUP);
  for (int delivered = 0; delivered < 2; ++delivered) {
    EXPECT(sigaction(SIGUSR1, NULL, &seen) == 0);
    EXPECT(delivered ? seen.sa_handler == SIG_DFL
                     : seen.sa_sigaction == record);
    EXPECT(seen.sa_flags == (int)(SA_SIGINFO | SA_RESTART | SA_RESETHAND));
    EXPECT(sigismember(&seen.sa_mask, SIGHUP));
    EXPECT(!sigismember(&seen.sa_mask, SIGINT));
    if (!delivered)
      raise(SIGUSR1);
  }
  EXPECT(calls == 1);
  EXPECT(signal(SIGUSR1, SIG_IGN) == SIG_DFL);
  EXPECT(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
  EXPECT(sigaction(SIGKILL, &seen, NULL) == -1 && errno == EINVAL);
  EXPECT(sigaction(1000, NULL, &seen) == -1 && errno == EINVAL);
}

static void testMask(void) {
  handle(SIGUSR1, record, 0, SIGHUP);
  blockOnly(SIGINT);
  raise(SIGUSR1);
  EXPECT(sigismember(&maskInHandler, SIGUSR1));
  EXPECT(sigismember(&maskInHandler, SIGHUP));
  EXPECT(sigismember(&maskInHandler, SIGINT));
  EXPECT(!sigismember(&maskInHandler, SIGUSR2));
  EXPECT(isBlocked(SIGINT) && !isBlocked(SIGHUP) && !isBlocked(SIGUSR1));
  blockOnly(0);
}

static int waitUnder(int call, const sigset_t *mask) {
  struct epoll_event event;
  switch (call) {
  case 0:
    return sigsuspend(mask);
  case 1:
    return ppoll(NULL, 0, NULL, mask);
  case 2:
    return pselect(0, NULL, NULL, NULL, NULL, mask);
  default:
    return epoll_pwait(epoll_create1(0), &event, 1, -1, mask);
  }
}

static void hangUp(int number, siginfo_t *info, void *context) {
  raise(SIGHUP);
}

static void testMaskWhileWaiting(void) {
  sigset_t outside = only(SIGUSR1), inside = only(SIGHUP);
  sigaddset(&outside, SIGINT);
  for (int call = 0; call < 4; ++call) {
    handle(SIGUSR1, record, SA_RESTART, 0);
    sigprocmask(SIG_SETMASK, &outside, NULL);
    raise(SIGUSR1);
    EXPECT(waitUnder(call, &inside) == -1 && errno == EINTR && calls == 1);
    EXPECT(sigismember(&maskInHandler, SIGHUP));
    EXPECT(!sigismember(&maskInHandler, SIGINT));
    EXPECT(isBlocked(SIGINT) && !isBlocked(SIGHUP));
  }

  // SIGHUP arrives just as the wait's handler returns, under the outer mask.
  handle(SIGHUP, record, 0, 0);
  handle(SIGUSR1, hangUp, 0, 0);
  raise(SIGUSR1);
  EXPECT(sigsuspend(&inside) == -1 && calls == 1);
  EXPECT(sigismember(&maskInHandler, SIGINT));
  blockOnly(0);
}

static void nest(int number, siginfo_t *info, void *context) {
  char frame[300];
  int depth = ++calls;
  memset(opaque(frame), depth, sizeof frame);
  EXPECT(isDeeper(frame, outerFrame) && info->si_value.sival_int == depth);
  outerFrame = frame;
  if (depth < 100)
    sigqueue(getpid(), number, (union sigval){.sival_int = depth + 1});
  EXPECT(calls == 100 && info->si_value.sival_int == depth);
  EXPECT(((char *)opaque(frame))[0] == depth && frame[299] == depth);
}

static void testNesting(void) {
  char local = 0;
  outerFrame = &local;
  handle(SIGUSR2, nest, SA_NODEFER, 0);
  sigqueue(getpid(), SIGUSR2, (union sigval){.sival_int = 1});
  EXPECT(calls == 100);
}

static void escape(int number, siginfo_t *info, void *context) {
  EXPECT(info->si_addr == (void *)8);
  ++calls;
  siglongjmp(target, 1);
}

static void testJumpingOut(void) {
  handle(SIGSEGV, escape, 0, 0);
  sigsetjmp(target, 1);
  if (calls < 10000)
    *(volatile int *)opaque((void *)8) = 1;
  EXPECT(calls == 10000 && !isBlocked(SIGSEGV));
}

static void skipTrap(int number, siginfo_t *info, void *argument) {
  ucontext_t *context = argument;
#ifdef __x86_64__
  context->uc_mcontext.gregs[REG_RIP] += 2;
  context->uc_mcontext.gregs[REG_RAX] = 42;
#else
  context->uc_mcontext.gregs[REG_EIP] += 2;
  context->uc_mcontext.gregs[REG_EAX] = 42;
#endif
  sigaddset(&context->uc_sigmask, SIGHUP);
}

static void testChangingContext(void) {
  handle(SIGILL, skipTrap, 0, 0);
  int result;
  __asm__ volatile("ud2" : "=a"(result));
  EXPECT(result == 42 && isBlocked(SIGHUP));
  blockOnly(0);
}

static int wakeUp[2];

static void wakeOnThirdCall(int number, siginfo_t *info, void *context) {
  if (++calls == 3)
    EXPECT(write(wakeUp[1], "x", 1) == 1);
}

static void testRestart(void) {
  char byte;
  struct itimerval often = {{0, 2000}, {0, 2000}}, never = {0};
  EXPECT(pipe(wakeUp) == 0);
  handle(SIGALRM, wakeOnThirdCall, SA_RESTART, 0);
  setitimer(ITIMER_REAL, &often, NULL);
  EXPECT(read(wakeUp[0], &byte, 1) == 1);
  handle(SIGALRM, record, 0, 0);
  EXPECT(read(wakeUp[0], &byte, 1) == -1 && errno == EINTR);
  setitimer(ITIMER_REAL, &never, NULL);
}

int main(void) {
  testReportedAction();
  testMask();
  testMaskWhileWaiting();
  testNesting();
  testJumpingOut();
  testChangingContext();
  testRestart();
}
