// A thread that is cancelled in a blocking call can print in a destructor.
//
// RUN: mvx-cc --distribute=ubsan -pthread %s -o %t
// RUN: timeout 300 %t 2>&1 | grep -x "ended 1"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_key_t Key;
static int Never[2];

static void sayEnded(void *Value) { fprintf(stderr, "ended %d\n", 1); }

static void *block(void *Unused) {
  char Byte;
  pthread_setspecific(Key, &Key);
  read(Never[0], &Byte, 1);
  return NULL;
}

int main(void) {
  pthread_t Thread;
  void *Result;
  if (pipe(Never) || pthread_key_create(&Key, sayEnded) ||
      pthread_create(&Thread, NULL, block, NULL))
    return 1;
  usleep(200000);
  return pthread_cancel(Thread) || pthread_join(Thread, &Result) ||
         Result != PTHREAD_CANCELED;
}
