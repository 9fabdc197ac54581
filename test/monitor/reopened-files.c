// Where the host denies pidfd_getfd, as containers do, the monitor opens the
// program's files again. The program has one open for writing that nobody may
// open so any more.
//
// RUN: %cc %S/Inputs/confine.c -o %t.confine && %cc %s -o %t
// RUN: %t.confine eperm 438 %pair private %t.data | grep done
// RUN: %t.confine eperm unknown %pair shared %t.data | grep done
// RUN: %exits 125 %t.confine eperm 438 %pair shared %t.data 2>&1 \
// RUN:   | grep 'data: Permission denied; .* allow pidfd_getfd'

#include "Inputs/check.h"

#include <fcntl.h>
#include <sys/mman.h>

int main(int Argc, char **Argv) {
  int Type = strcmp(Argv[1], "shared") ? MAP_PRIVATE : MAP_SHARED;
  unlink(Argv[2]);
  int Fd = open(Argv[2], O_RDWR | O_CREAT | O_EXCL, 0444);
  EXPECT(write(Fd, "x", 1) == 1);
  const char *Start = mmap(NULL, 1, PROT_READ | PROT_WRITE, Type, Fd, 0);
  EXPECT(Start != MAP_FAILED && *Start == 'x');
  puts("done");
}
