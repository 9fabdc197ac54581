// With many threads and processes, the monitor waits and keeps its deadlines in
// another way. A process of the crowd is killed while it makes more threads.
//
// RUN: mvx-cc --diversify=layout -O1 -pthread %s -o %t
// RUN: timeout 100 %t | FileCheck %s
// CHECK: passed

#include "Inputs/race.h"

#include <signal.h>
#include <sys/wait.h>

enum { Crowd = 80 };

static int gate[2];
static volatile sig_atomic_t hasRung;

static void *awaitGate(void *unused) {
  char byte;
  EXPECT(read(gate[0], &byte, 1) == 0);
  return 0;
}

static void ring(int signal) { hasRung = 1; }

static void killWhileCreating(void) {
  pid_t child = fork();
  if (child == 0)
    for (pthread_t thread;;)
      pthread_create(&thread, 0, awaitGate, 0);
  usleep(20000);
  int status;
  EXPECT(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child &&
         status == SIGKILL);
}

int main(void) {
  pthread_t threads[Crowd];
  EXPECT(!pipe(gate));
  for (int i = 0; i < Crowd; ++i)
    EXPECT(!pthread_create(&threads[i], 0, awaitGate, 0));
  for (int i = 0; i < 5; ++i)
    killWhileCreating();
  signal(SIGALRM, ring);
  ualarm(1000, 0);
  while (!hasRung)
    continue;
  close(gate[1]);
  for (int i = 0; i < Crowd; ++i)
    EXPECT(!pthread_join(threads[i], 0));
  puts("passed");
}
