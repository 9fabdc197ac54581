// Signals that a program causes itself reach all variants at the same point.
// The program runs alone first, which shows that it expects what Linux does.
//
// RUN: %cc %s -o %t && %t && %pair
// RUN: %exits 134 %pair abort
// RUN: %exits 141 %pair pipe
// RUN: %exits 142 %pair alarm
// RUN: %cc -m32 %s -o %t && %pair
// RUN: %cc -fsanitize=address %s -o %t && %pair

#include "Inputs/check.h"

#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <time.h>

static volatile sig_atomic_t Count;
static siginfo_t Last;
static int Pipe[2];
static sigjmp_buf Escape;

static void note(int Signal, siginfo_t *Info, void *Context) {
  ++Count;
  Last = *Info;
}
static void feed(int Signal, siginfo_t *Info, void *Context) {
  EXPECT(write(Pipe[1], "x", 1) == 1);
}
static void leave(int Signal, siginfo_t *Info, void *Context) {
  siglongjmp(Escape, Signal);
}

static void handle(int Signal, void (*Handler)(int, siginfo_t *, void *),
                   int Flags) {
  struct sigaction Action = {.sa_sigaction = Handler};
  Action.sa_flags = SA_SIGINFO | Flags;
  EXPECT(sigaction(Signal, &Action, NULL) == 0);
  Count = 0;
}

static void ringEvery(int Microseconds) {
  struct itimerval Timer = {{0, Microseconds}, {0, Microseconds}};
  EXPECT(setitimer(ITIMER_REAL, &Timer, NULL) == 0);
}

static sigset_t mask(int How, int Signal) {
  sigset_t Set;
  sigemptyset(&Set);
  sigaddset(&Set, Signal);
  EXPECT(sigprocmask(How, &Set, NULL) == 0);
  return Set;
}

static void sendToSelf(void) {
  handle(SIGUSR1, note, 0);
  EXPECT(raise(SIGUSR1) == 0 && Count == 1);
  EXPECT(kill(getpid(), SIGUSR1) == 0 && Count == 2);
  EXPECT(Last.si_code == SI_USER && Last.si_pid == getpid());

  int Marks[3];
  handle(SIGRTMIN, note, 0);
  mask(SIG_BLOCK, SIGRTMIN);
  for (int I = 0; I != 3; ++I)
    sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = &Marks[I]});
  EXPECT(Count == 0);
  mask(SIG_UNBLOCK, SIGRTMIN);
  EXPECT(Count == 3 && Last.si_ptr == &Marks[2]);

  // Two signals that are unblocked together both arrive before that returns.
  sigset_t Both = mask(SIG_BLOCK, SIGUSR1);
  handle(SIGUSR2, note, 0);
  mask(SIG_BLOCK, SIGUSR2);
  sigaddset(&Both, SIGUSR2);
  EXPECT(raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
  EXPECT(sigprocmask(SIG_UNBLOCK, &Both, NULL) == 0 && Count == 2);
}

static void waitWithMask(void) {
  sigset_t None, Now, Set = mask(SIG_BLOCK, SIGUSR1);
  struct epoll_event Event;
  sigemptyset(&None);
  handle(SIGUSR1, note, SA_RESTART);
  raise(SIGUSR1);
  EXPECT_ERROR(sigsuspend(&None), EINTR);
  raise(SIGUSR1);
  EXPECT_ERROR(ppoll(NULL, 0, NULL, &None), EINTR);
  raise(SIGUSR1);
  EXPECT_ERROR(pselect(0, NULL, NULL, NULL, NULL, &None), EINTR);
  raise(SIGUSR1);
  EXPECT_ERROR(epoll_pwait(epoll_create1(0), &Event, 1, -1, &None), EINTR);
  sigprocmask(SIG_BLOCK, NULL, &Now);
  EXPECT(Count == 4 && sigismember(&Now, SIGUSR1));

  struct signalfd_siginfo Read;
  raise(SIGUSR1);
  EXPECT(sigpending(&Now) == 0 && sigismember(&Now, SIGUSR1));
  EXPECT(sigwaitinfo(&Set, &Last) == SIGUSR1 && Last.si_pid == getpid());
  raise(SIGUSR1);
  EXPECT(read(signalfd(-1, &Set, 0), &Read, sizeof(Read)) > 0);
  EXPECT(Read.ssi_signo == SIGUSR1 && Count == 4);
}

static void interruptCalls(void) {
  char Byte;
  struct timespec Long = {100, 0}, Left = {0, 0};
  handle(SIGALRM, note, 0);
  ringEvery(10000);
  EXPECT_ERROR(read(Pipe[0], &Byte, 1), EINTR);
  EXPECT_ERROR(nanosleep(&Long, &Left), EINTR);
  EXPECT(Left.tv_sec > 50);
  EXPECT_ERROR(pause(), EINTR);
  handle(SIGALRM, feed, SA_RESTART);
  EXPECT(read(Pipe[0], &Byte, 1) == 1);

  // An ignored signal neither ends a wait nor makes it longer.
  struct epoll_event Event;
  struct timespec Short = {0, 50000000};
  sigset_t Set = mask(SIG_BLOCK, SIGUSR1);
  signal(SIGALRM, SIG_IGN);
  EXPECT(usleep(50000) == 0 && poll(NULL, 0, 50) == 0);
  EXPECT(epoll_wait(epoll_create1(0), &Event, 1, 50) == 0);
  EXPECT_ERROR(sigtimedwait(&Set, NULL, &Short), EAGAIN);
  ringEvery(0);
}

static void interruptLoops(void) {
  handle(SIGALRM, note, 0);
  ringEvery(1000);
  while (Count < 2)
    continue;
  while (Count < 4)
    getpid();
  while (Count < 6)
    __builtin_ia32_rdtsc();
  // The variants must have had the same number of signals at each call.
  while (Count < 100)
    lseek(Pipe[0], Count, SEEK_SET);
  ringEvery(0);
}

static void useTimer(void) {
  int Mark;
  timer_t Timer;
  struct sigevent Event = {{.sival_ptr = &Mark}, SIGUSR2, SIGEV_SIGNAL};
  struct itimerspec Soon = {{0, 0}, {0, 1000000}};
  handle(SIGUSR2, note, 0);
  EXPECT(timer_create(CLOCK_MONOTONIC, &Event, &Timer) == 0);
  EXPECT(timer_settime(Timer, 0, &Soon, NULL) == 0);
  while (!Count)
    usleep(1000);
  EXPECT(Last.si_code == SI_TIMER && Last.si_ptr == &Mark);
}

static void surviveFaults(void) {
  handle(SIGPIPE, note, 0);
  close(Pipe[0]);
  EXPECT_ERROR(write(Pipe[1], "x", 1), EPIPE);
  EXPECT(Count == 1);
  handle(SIGILL, leave, 0);
  if (sigsetjmp(Escape, 1) != SIGILL)
    __builtin_trap();
}

int main(int Argc, char **Argv) {
  EXPECT(pipe(Pipe) == 0);
  if (Argc > 1 && !strcmp(Argv[1], "abort"))
    abort();
  if (Argc > 1 && !strcmp(Argv[1], "pipe")) {
    signal(SIGPIPE, SIG_DFL);
    close(Pipe[0]);
    return write(Pipe[1], "x", 1);
  }
  if (Argc > 1)
    for (ringEvery(1000); !Count;)
      continue;
  sendToSelf();
  waitWithMask();
  interruptCalls();
  interruptLoops();
  useTimer();
  surviveFaults();
}
