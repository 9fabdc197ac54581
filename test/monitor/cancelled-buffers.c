// Red zones that cancellation leaves on a stack are no error in the C library's
// calls. The program's own calls are still checked.
//
// DEFINE: %{cc} = mvx-cc --distribute=asan -pthread %s -o %t
// RUN: %{cc} && %python %S/Inputs/each-case.py %t
// RUN: %{cc} -m32 && %python %S/Inputs/each-case.py %t

#include "Inputs/cases.h"

#include <pthread.h>
#include <unistd.h>

static pthread_key_t Key;

/// Without a buffer of its own, the stream takes one on the stack.
__attribute__((no_sanitize("address"))) static void print(void *Value) {
  fprintf(stderr, "%2000s", "");
}

static void descend(int Depth) {
  volatile char Local[300 + Depth];
  Local[0] = 0;
  if (Depth)
    descend(Depth - 1);
  pause();
}

static void *block(void *Unused) {
  pthread_setspecific(Key, &Key);
  descend(40);
  return NULL;
}

int main(int Argc, char **Argv) {
  chooseCase(Argc, Argv);
  pthread_t Thread;
  if (pthread_key_create(&Key, Bad ? NULL : print) ||
      pthread_create(&Thread, NULL, block, NULL) || pthread_cancel(Thread) ||
      pthread_join(Thread, NULL))
    return 1;
  char Local[13 + Argc];
  memset(Local, 0, sizeof(Local));
  CASE("argument 2 of write", write(1, Local, sizeof(Local) + Bad));
}
