// A process may be killed at any moment, even while it works for the monitor.
// Its parent sees that, and goes on.
//
// RUN: mvx-cc --diversify=layout -O1 -pthread %s -o %t
// RUN: timeout 120 %t | grep done

#include "Inputs/check.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum Work { Mapping, Threading, Forking, Executing, Kinds };

static void *nothing(void *Unused) { return NULL; }

static void work(enum Work Kind) {
  for (pthread_t Thread;;)
    if (Kind == Mapping) {
      char *Data =
          mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
      *Data = 1;
      munmap(Data, 1);
    } else if (Kind == Threading) {
      pthread_create(&Thread, NULL, nothing, NULL);
      pthread_join(Thread, NULL);
    } else if (Kind == Forking) {
      if (!fork())
        _exit(0);
      wait(NULL);
    } else {
      execl("/proc/self/exe", "again", "again", NULL);
    }
}

int main(int Argc, char **Argv) {
  if (Argc > 1)
    work(Executing);
  for (int Round = 0; Round != 240; ++Round) {
    pid_t Child = fork();
    if (!Child)
      work(Round % Kinds);
    usleep(1000 + Round * 7919 % 12000);
    int Signal = Round / Kinds % 2 ? SIGKILL : SIGTERM, Status;
    EXPECT(kill(Child, Signal) == 0);
    EXPECT(waitpid(Child, &Status, 0) == Child && Status == Signal);
  }
  puts("done");
}
