// create threads|processes COUNT: makes that many, which live until the last is
// there.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int gate[2];

static void *awaitAll(void *unused) {
  char byte;
  if (read(gate[0], &byte, 1) != 0)
    abort();
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 3 || pipe(gate))
    return 2;
  int count = (int)strtol(argv[2], 0, 10);
  int makesThreads = !strcmp(argv[1], "threads");
  pthread_t *threads = calloc(count + 1, sizeof *threads);
  for (int i = 0; i < count; ++i) {
    pid_t child = makesThreads ? 1 : fork();
    if (child < 0 ||
        (makesThreads && pthread_create(&threads[i], 0, awaitAll, 0)))
      abort();
    if (child == 0) {
      close(gate[1]);
      awaitAll(0);
      _exit(0);
    }
  }
  close(gate[1]);
  for (int i = 0; i < count; ++i)
    if (makesThreads ? pthread_join(threads[i], 0) : wait(0) < 0)
      abort();
  free(threads);
  return 0;
}
