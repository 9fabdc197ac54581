// Variants need the allocator's lock at different times. A fork that held it
// while it waited for the other threads would stop one of them for ever.
//
// RUN: mvx-cc --diversify=stack,heap -O1 -pthread %s -o %t && %t
// RUN: mvx-cc --diversify=heap -O1 -pthread %s -o %t && %t

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int isDone;

static void *churn(void *unused) {
  for (unsigned round = 0; !isDone; ++round) {
    void *volatile blocks[5];
    for (int i = 0; i < 5; ++i)
      blocks[i] = malloc(3000 + (round * 500 % 9000));
    for (int i = 0; i < 5; ++i)
      free(blocks[i]);
  }
  return unused;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i)
    pthread_create(&threads[i], NULL, churn, NULL);
  for (int i = 0; i < 60; ++i) {
    if (fork() == 0) {
      void *volatile block = malloc(1 << 20);
      free(block);
      _exit(0);
    }
    wait(NULL);
  }
  isDone = 1;
  for (int i = 0; i < 2; ++i)
    pthread_join(threads[i], NULL);
}
