// A program that computes gets about all of a timer's signals. The timers count
// processor time, so that it does not matter how busy the machine is.
//
// RUN: %cc -O1 %s -o %t && %t && %pair
// RUN: mvx-cc -D_GNU_SOURCE -O1 --diversify=stack -m32 %s -o %t && %t

#include "Inputs/check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

enum { Period = 8000, Ticks = 30 };

static volatile sig_atomic_t Count, Last;
static int Null;

static void ringEvery(int Microseconds) {
  struct itimerval Timer = {{0, Microseconds}, {0, Microseconds}};
  EXPECT(setitimer(ITIMER_PROF, &Timer, NULL) == 0);
}

static void handle(int Signal, void (*Handler)(int, siginfo_t *, void *)) {
  struct sigaction Action = {.sa_sigaction = Handler};
  Action.sa_flags = SA_SIGINFO | SA_RESTART;
  EXPECT(sigaction(Signal, &Action, NULL) == 0);
  Count = 0;
}

static void tick(int Signal, siginfo_t *Info, void *Context) {
  if (++Count == Last)
    ringEvery(0);
}

static long microsecondsUsed(void) {
  struct timespec Now;
  EXPECT(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &Now) == 0);
  return Now.tv_sec * 1000000 + Now.tv_nsec / 1000;
}

/// This differs if a handler has run in one variant and not in another.
static void compareCounts(void) {
  int Seen = Count;
  EXPECT(write(Null, &Seen, sizeof(Seen)) == sizeof(Seen));
}

static void loopWithoutCalls(void) {
  handle(SIGPROF, tick);
  long Start = microsecondsUsed();
  ringEvery(Period);
  while (Count < Ticks)
    continue;
  compareCounts();
  ringEvery(0);
  // A tick that waited for a call each time would take 50 ms.
  EXPECT(microsecondsUsed() - Start < 4L * Ticks * Period);
}

/// Several ticks fall between two calls, and none is merged with the next.
static void callRarely(void) {
  enum { Bursts = 5, MostRounds = 40 };
  handle(SIGPROF, tick);
  long Work = 100000;
  for (long Took = 0; Took < 4L * Period; Work += Work / 2) {
    long Before = microsecondsUsed();
    for (volatile long I = 0; I != Work; ++I)
      continue;
    Took = microsecondsUsed() - Before;
  }
  ringEvery(Period);
  for (int Round = 0, Seen = 0; Seen != Bursts; ++Round) {
    EXPECT(Round != MostRounds);
    int Before = Count;
    for (volatile long I = 0; I != Work; ++I)
      continue;
    getppid();
    Seen += Count - Before >= 3;
  }
  ringEvery(0);
}

/// Ticks that were held back do not outlive their timer.
static void stopInHandler(void) {
  handle(SIGPROF, tick);
  Last = 2;
  ringEvery(Period);
  while (Count < Last)
    continue;
  for (volatile long I = 0; I != 10000000; ++I)
    continue;
  // One may be pending when the timer stops.
  EXPECT(Count <= Last + 1);
  Last = 0;
}

static void takeInOrder(int Signal, siginfo_t *Info, void *Context) {
  EXPECT(Info->si_value.sival_int == Count++);
}

static void receiveQueued(void) {
  enum { Signals = 200 };
  handle(SIGRTMIN, takeInOrder);
  pid_t Child = fork();
  for (int I = 0; Child == 0; ++I) {
    if (I == Signals)
      _exit(0);
    union sigval Value = {.sival_ptr = NULL};
    Value.sival_int = I;
    EXPECT(sigqueue(getppid(), SIGRTMIN, Value) == 0 && usleep(500) == 0);
  }
  while (Count < Signals)
    continue;
  EXPECT(waitpid(Child, NULL, 0) == Child && Count == Signals);
}

static void addValue(int Signal, siginfo_t *Info, void *Context) {
  Count += Info->si_value.sival_int;
}

static void shareNumber(void) {
  handle(SIGUSR1, addValue);
  timer_t Timers[2];
  struct itimerspec Soon = {{0, 0}, {0, 5000000}};
  for (int I = 0; I != 2; ++I) {
    struct sigevent Event = {.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = SIGUSR1};
    Event.sigev_value.sival_int = 1 << I;
    EXPECT(timer_create(CLOCK_MONOTONIC, &Event, &Timers[I]) == 0);
  }
  for (int I = 0; I != 2; ++I)
    EXPECT(timer_settime(Timers[I], 0, &Soon, NULL) == 0);
  while (Count == 0)
    continue;
  for (int I = 0; I != 1000 && Count != 3; ++I)
    usleep(1000);
  EXPECT(Count == 3);
}

int main(void) {
  Null = open("/dev/null", O_WRONLY);
  loopWithoutCalls();
  callRarely();
  stopInHandler();
  receiveQueued();
  shareNumber();
}
