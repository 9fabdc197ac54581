// A process that is killed between an error and its next call still has the
// error reported, whichever variant has the check.
//
// RUN: mvx-cc --distribute=asan -n 3 -O1 %s -o %t
// RUN: for signal in 9 15; do for site in 0 1 2; do \
// RUN:   %t $signal $site >%t.out 2>&1 && exit 1; test $? = 86 || exit 1; \
// RUN:   FileCheck %s --implicit-check-not=survived <%t.out || exit 1; \
// RUN: done; done
// CHECK: heap-buffer-overflow

#include "Inputs/check.h"

#include <signal.h>
#include <sys/wait.h>

static volatile int Size = 16, Sink;

static void overflow(int Site, char *End) {
  if (Site == 0)
    Sink = *(volatile unsigned char *)End;
  else if (Site == 1)
    Sink = *(volatile short *)End;
  else
    Sink = *(volatile int *)End;
}

int main(int Argc, char **Argv) {
  int Ready[2];
  EXPECT(Argc == 3 && pipe(Ready) == 0);
  pid_t Child = fork();
  if (!Child) {
    char *Block = calloc(1, Size);
    EXPECT(write(Ready[1], "", 1) == 1);
    for (overflow(strtol(Argv[2], NULL, 10), Block + Size);;)
      ++Sink;
  }
  char Byte;
  EXPECT(read(Ready[0], &Byte, 1) == 1);
  usleep(300000);
  kill(Child, strtol(Argv[1], NULL, 10));
  wait(NULL);
  puts("survived");
}
