/* The main program of tools/callgen. It runs the test that its argument names,
 * prints the sum, and then repeats the test while a timer's signals interrupt
 * it at any instruction. */
#include "callgen.h"

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

enum { SignalsWanted = 100 };

u32 sent, received;
volatile int salt = 1;
static volatile sig_atomic_t Signals;

static u32 sum(const char *Buffer, int Size) {
  u32 Hash = 0;
  for (int I = 0; I < Size; I++)
    Hash = mix(Hash, Buffer[I]);
  return Hash;
}

__attribute__((noinline)) void paint(char *Buffer, int Size, int Alignment) {
  volatile uintptr_t Address = (uintptr_t)Buffer;
  if (Address % Alignment != 0) {
    fprintf(stderr, "a buffer is not aligned to %d bytes\n", Alignment);
    exit(1);
  }
  for (int I = 0; I < Size; I++)
    Buffer[I] = (char)(I * 7 + Size);
  sent += sum(Buffer, Size);
}

__attribute__((noinline)) void inspect(const char *Buffer, int Size) {
  received += sum(Buffer, Size);
}

__attribute__((noinline)) void scribble(void) {
  volatile u32 Junk[400];
  for (unsigned I = 0; I < sizeof Junk / sizeof Junk[0]; I++)
    Junk[I] = 0xdeadbeef;
}

static void interrupt(int Signal) {
  (void)Signal;
  scribble();
  Signals++;
}

static void runTest(int Test, int Round) {
  sent = received = 0;
  tests[Test]();
  if (sent != received) {
    fprintf(stderr, "test%d lost a value in round %d\n", Test, Round);
    exit(1);
  }
}

int main(int Count, char **Arguments) {
  if (Count != 2)
    return 2;
  int Test = (int)strtol(Arguments[1], NULL, 10);
  runTest(Test, 0);
  printf("test%d %08x\n", Test, sent);

  struct sigaction Action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
  struct itimerval Timer = {{0, 100}, {0, 100}};
  if (sigaction(SIGALRM, &Action, NULL) || setitimer(ITIMER_REAL, &Timer, NULL))
    return 2;
  for (int Round = 1; Signals < SignalsWanted; Round++)
    runTest(Test, Round);
  return 0;
}
