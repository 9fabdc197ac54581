// A process is suspended whole, even if one of its threads is waiting for a
// late follower.
//
// RUN: %cc -pthread %s -o %t.0
// RUN: %cc -pthread %s -DIS_LATE=1 -o %t.1
// RUN: %t.0 mvx-run --variant %t.0 --variant %t.1 | FileCheck %s
// CHECK: suspended

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef IS_LATE
#define IS_LATE 0
#endif

static volatile int IsLate = IS_LATE;

static void *work(void *Unused) {
  write(STDOUT_FILENO, "", 1);
  while (IsLate)
    continue;
  umask(0);
  return Unused;
}

static int runAndSuspend(char **Command) {
  int Pipe[2], Status;
  pipe(Pipe);
  pid_t Child = fork();
  if (Child == 0) {
    dup2(Pipe[1], STDOUT_FILENO);
    return execvp(Command[0], Command);
  }
  close(Pipe[1]);
  read(Pipe[0], &Status, 1);
  usleep(200000);
  kill(Child, SIGSTOP);
  waitpid(Child, &Status, WUNTRACED);
  puts(WIFSTOPPED(Status) ? "suspended" : "ended");
  return kill(Child, SIGKILL);
}

int main(int Argc, char **Argv) {
  if (Argc > 1)
    return runAndSuspend(Argv + 1);
  pthread_t Thread;
  pthread_create(&Thread, NULL, work, NULL);
  for (;;)
    pause();
}
