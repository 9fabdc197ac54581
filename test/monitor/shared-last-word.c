// An address does not reach a file just because the process ends beside a
// running thread.
//
// RUN: mvx-cc --diversify=layout -O1 -pthread %s -o %t
// RUN: %exits 86 %t %t.data 2>&1 | FileCheck %s
// RUN: cmp -n 8 %t.data /dev/zero
// RUN: %exits 86 %t %t.data crash 2>&1 | FileCheck %s
// RUN: cmp -n 8 %t.data /dev/zero
// CHECK: the variants disagree on a store

#include "Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

static void *spin(void *Unused) {
  for (volatile unsigned Turn = 0;; ++Turn)
    continue;
}

int main(int Argc, char **Argv) {
  int File = open(Argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
  EXPECT(ftruncate(File, 8) == 0);
  uintptr_t *Word = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, File, 0);
  pthread_t Thread;
  pthread_create(&Thread, NULL, spin, NULL);
  usleep(20000);
  *Word = (uintptr_t)&Thread;
  if (Argc > 2)
    __builtin_trap();
  _exit(0);
}
