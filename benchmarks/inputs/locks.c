// Prints the nanoseconds that an uncontended operation takes beside an idle
// thread.

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *idle(void *unused) {
  pause();
  return unused;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return ((double)time.tv_sec * 1e9) + (double)time.tv_nsec;
}

int main(int count, char **words) {
  enum { Rounds = 3000000 };
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static atomic_int counter;
  pthread_t thread = 0;
  pthread_create(&thread, NULL, idle, NULL);
  int locks = count > 1 && strcmp(words[1], "mutex") == 0;
  double start = now();
  for (int i = 0; i < Rounds; ++i)
    if (locks) {
      pthread_mutex_lock(&mutex);
      pthread_mutex_unlock(&mutex);
    } else {
      ++counter;
    }
  // A call that waits for all variants.
  (void)!write(STDOUT_FILENO, "", 0);
  printf("%.2f\n", (now() - start) / Rounds);
}
