// Each variant gets its own pointer back with a signal, however it takes that
// signal, and also if its parent sent it.
//
// RUN: %cc %s -o %t && %t && %pair
// RUN: %cc -m32 %s -o %t && %pair

#include "Inputs/check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

static int Marks[3];
static sigset_t Set;
static void *volatile Handled;

static void queue(pid_t To, int *Mark) {
  EXPECT(sigqueue(To, SIGRTMIN, (union sigval){.sival_ptr = Mark}) == 0);
}

static void expectMark(const struct signalfd_siginfo *Info, int *Mark) {
  EXPECT(Info->ssi_ptr == (uintptr_t)Mark &&
         Info->ssi_int == (int)(uintptr_t)Mark);
}

static void expectNext(int Fd, int *Mark) {
  struct signalfd_siginfo Info;
  EXPECT(read(Fd, &Info, sizeof(Info)) == sizeof(Info));
  expectMark(&Info, Mark);
}

static void readInPieces(int Fd) {
  struct signalfd_siginfo Infos[4];
  for (int I = 0; I != 3; ++I)
    queue(getpid(), &Marks[I]);
  // The first pointer lies in both.
  struct iovec Parts[] = {{Infos, 50},
                          {(char *)Infos + 50, sizeof(Infos) - 50}};
  EXPECT(readv(Fd, Parts, 2) == 3 * sizeof(Infos[0]));
  for (int I = 0; I != 3; ++I)
    expectMark(&Infos[I], &Marks[I]);
}

static void readTimer(int Fd) {
  timer_t Timer;
  struct sigevent Event = {{.sival_ptr = &Marks[1]}, SIGRTMIN, SIGEV_SIGNAL};
  struct itimerspec Soon = {{0, 0}, {0, 5000000}};
  EXPECT(timer_create(CLOCK_MONOTONIC, &Event, &Timer) == 0);
  EXPECT(timer_settime(Timer, 0, &Soon, NULL) == 0);
  expectNext(Fd, &Marks[1]);
}

static void note(int Signal, siginfo_t *Info, void *Context) {
  Handled = Info->si_ptr;
}

static void sendToChild(int Fd) {
  int Own[3], Status = 1;
  pid_t Child = fork();
  if (Child == 0) {
    siginfo_t Info;
    struct sigaction Action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO};
    expectNext(Fd, &Own[0]);
    EXPECT(sigwaitinfo(&Set, &Info) == SIGRTMIN && Info.si_ptr == &Own[1]);
    EXPECT(sigaction(SIGRTMIN, &Action, NULL) == 0 && sigemptyset(&Set) == 0);
    EXPECT_ERROR(sigsuspend(&Set), EINTR);
    _exit(Handled != &Own[2]);
  }
  for (int I = 0; I != 3; ++I)
    queue(Child, &Own[I]);
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

int main(int Argc, char **Argv) {
  enum { Inherited = 20 };
  sigaddset(&Set, SIGRTMIN);
  EXPECT(sigprocmask(SIG_BLOCK, &Set, NULL) == 0);
  int Fd = Argc > 1 ? Inherited : signalfd(-1, &Set, 0);
  queue(getpid(), &Marks[0]);
  expectNext(fcntl(Fd, F_DUPFD, Inherited), &Marks[0]);
  if (Argc > 1)
    return 0;
  readInPieces(Fd);
  readTimer(Fd);
  sendToChild(Fd);
  execl("/proc/self/exe", Argv[0], "heir", NULL);
  return 1;
}
