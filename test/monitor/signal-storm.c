// Signals that come at any point of a call, in the agent or not, reach all
// variants at the same point, and no call is lost or made twice.
//
// RUN: %cc -O1 -pthread %s -o %t && %pair | grep done
// RUN: %cc -O1 -pthread -m32 %s -o %t && %pair | grep done
// RUN: mvx-cc -D_GNU_SOURCE -O1 --diversify=stack -n 3 %s -o %t && %t | grep done

#include "Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { Rounds = 150 };

#define RETRY(Call)                                                            \
  ({                                                                           \
    long Result;                                                               \
    while ((Result = (Call)) == -1 && errno == EINTR)                          \
      continue;                                                                \
    Result;                                                                    \
  })

static __thread volatile sig_atomic_t Caught;
static int Null;

static void onSignal(int Signal) {
  int Saved = errno, Count = ++Caught;
  EXPECT(write(Null, &Count, sizeof(Count)) == sizeof(Count));
  errno = Saved;
}

/// Echoes numbers through a child, which sends a signal with each.
static void *converse(void *Nothing) {
  int There[2], Back[2], Epoll = epoll_create1(0);
  EXPECT(pipe(There) == 0 && pipe(Back) == 0);
  pid_t Child = fork();
  for (int I = 0, Value; Child == 0; ++I) {
    if (I == Rounds)
      _exit(0);
    EXPECT(read(There[0], &Value, sizeof(Value)) == sizeof(Value));
    kill(getppid(), I % 3 ? SIGUSR1 : I % 2 ? SIGUSR2 : SIGWINCH);
    EXPECT(write(Back[1], &Value, sizeof(Value)) == sizeof(Value));
  }

  struct epoll_event Event = {EPOLLIN, {.ptr = &Event}};
  EXPECT(epoll_ctl(Epoll, EPOLL_CTL_ADD, Back[0], &Event) == 0);
  for (int I = 0, Value; I != Rounds; ++I) {
    struct stat Status;
    EXPECT(write(There[1], &I, sizeof(I)) == sizeof(I));
    EXPECT(fstat(Null, &Status) == 0);
    if (I % 2)
      EXPECT(RETRY(epoll_wait(Epoll, &Event, 1, 100000)) == 1 &&
             Event.data.ptr == &Event);
    EXPECT(RETRY(read(Back[0], &Value, sizeof(Value))) == sizeof(Value) &&
           Value == I);
    // This differs if a handler has run in one variant and not in another.
    int Count = Caught;
    EXPECT(write(Null, &Count, sizeof(Count)) == sizeof(Count));
  }
  EXPECT(RETRY(waitpid(Child, NULL, 0)) == Child);
  return Nothing;
}

int main(void) {
  Null = open("/dev/null", O_WRONLY);
  struct sigaction Action = {.sa_handler = onSignal};
  sigaction(SIGUSR1, &Action, NULL);
  sigaction(SIGPIPE, &Action, NULL);
  Action.sa_flags = SA_RESTART;
  sigaction(SIGUSR2, &Action, NULL);

  // The handler for a signal that a call raises runs before the call returns.
  int Ends[2];
  EXPECT(pipe(Ends) == 0 && close(Ends[0]) == 0);
  EXPECT_ERROR(write(Ends[1], "", 1), EPIPE);
  EXPECT(Caught == 1);

  converse(NULL);
  EXPECT(Caught > Rounds / 2);
  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, converse, NULL) == 0);
  converse(NULL);
  EXPECT(pthread_join(Other, NULL) == 0);
  puts("done");
}
