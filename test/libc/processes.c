// fork, vfork, clone, posix_spawn and exec, with signals in the children.
// RUN: %flavours %s %t && %on-each %t
#include "Inputs/expect.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>

static volatile int handled, shared;
static char stack[65536];

static void onSignal(int number) {
  useStack(3);
  ++handled;
}

static void takeSignal(void) {
  int before = handled;
  raise(SIGUSR1);
  EXPECT(handled == before + 1);
}

static int cloned(void *argument) {
  expectSoundStack();
  useStack(40);
  takeSignal();
  shared = *(int *)argument;
  return 3;
}

static void testClone(int flags) {
  int value = 42;
  pid_t stored = 0;
  shared = 0;
  flags |= SIGCHLD | CLONE_PARENT_SETTID;
  pid_t child = clone(cloned, stack + sizeof stack, flags, &value, &stored);
  EXPECT(statusOf(child) == 3 && stored == child);
  EXPECT(shared == (flags & CLONE_VM ? 42 : 0));
}

static NOINLINE void testVfork(const char *program) {
  volatile int kept = 11;
  // NOLINTBEGIN(bugprone-unsafe-functions)
  pid_t child = vfork();
  if (child == 0) {
    useStack(10);
    shared = 1;
    execl(program, program, "1", "2", "3", "4", "5", "6", "7", NULL);
    _exit(1);
  }
  // NOLINTEND(bugprone-unsafe-functions)
  EXPECT(shared == 1 && statusOf(child) == 8 && kept == 11);
}

static void testSpawn(char *program) {
  pid_t child;
  char *arguments[] = {program, "x", NULL};
  EXPECT(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
  EXPECT(statusOf(child) == 2);
  EXPECT(posix_spawn(&child, "/no/such", NULL, NULL, arguments, environ) ==
         ENOENT);
  // NOLINTNEXTLINE(bugprone-command-processor)
  EXPECT(system("exit 4") == 4 << 8);
}

int main(int argc, char **argv) {
  EXPECT(signal(SIGUSR1, onSignal) == SIG_DFL);
  takeSignal();
  if (argc > 1)
    return argc;

  EXPECT(statusOfRunning(takeSignal) == 0);
  EXPECT(statusOfRunning(abort) == 128 + SIGABRT);
  testVfork(argv[0]);
  testSpawn(argv[0]);
  testClone(0);
  testClone(CLONE_VM | CLONE_VFORK);
  testClone(CLONE_VM);
  EXPECT(clone(cloned, NULL, 0, NULL) == -1 && errno == EINVAL);
  takeSignal();
}
