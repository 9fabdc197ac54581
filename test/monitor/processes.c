// Children, and their IDs, descriptors and ends, are as without variants.
//
// RUN: %cc %s -o %t && %as_native %t
// RUN: %cc -m32 %s -o %t && %as_native %t
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack %s -o %t && %t
// RUN: mvx-cc -D_GNU_SOURCE --distribute=asan,ubsan %s -o %t && %t

#include "Inputs/check.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int statusOf(pid_t Child) {
  int Status;
  while (waitpid(Child, &Status, 0) != Child)
    EXPECT(errno == EINTR);
  return Status;
}

static void identities(void) {
  int Ends[2];
  pid_t Parent = getpid(), Told = 0;
  EXPECT(pipe(Ends) == 0);
  pid_t Child = fork();
  if (Child == 0) {
    pid_t Self = getpid();
    EXPECT(getppid() == Parent && syscall(SYS_gettid) == Self);
    EXPECT(write(Ends[1], &Self, sizeof(Self)) == sizeof(Self));
    _exit(7);
  }
  EXPECT(read(Ends[0], &Told, sizeof(Told)) == sizeof(Told) && Told == Child);
  EXPECT(WEXITSTATUS(statusOf(Child)) == 7);
  EXPECT_ERROR(wait(NULL), ECHILD);
}

static volatile sig_atomic_t Reported;
static void onChild(int Signal, siginfo_t *Info, void *Context) {
  Reported = Info->si_pid;
}

static void childSignal(void) {
  struct sigaction Action = {.sa_sigaction = onChild, .sa_flags = SA_SIGINFO};
  sigset_t Only, Before;
  sigemptyset(&Only);
  sigaddset(&Only, SIGCHLD);
  sigprocmask(SIG_BLOCK, &Only, &Before);
  sigaction(SIGCHLD, &Action, NULL);
  pid_t Child = fork();
  if (Child == 0)
    _exit(0);
  sigsuspend(&Before);
  EXPECT(Reported == Child && statusOf(Child) == 0);
  signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_SETMASK, &Before, NULL);
}

/// Children that block stall nobody, and a whole group can be signalled.
static void processGroup(void) {
  pid_t Children[4];
  for (int I = 0; I != 4; ++I) {
    Children[I] = fork();
    if (Children[I] == 0)
      for (;;)
        pause();
    EXPECT(setpgid(Children[I], Children[0]) == 0);
  }
  int Status;
  EXPECT(kill(Children[1], SIGSTOP) == 0);
  EXPECT(waitpid(Children[1], &Status, WUNTRACED) > 0 && WIFSTOPPED(Status));
  EXPECT(kill(Children[1], SIGCONT) == 0 && kill(Children[2], SIGKILL) == 0);
  EXPECT(kill(-Children[0], SIGTERM) == 0);
  for (int I = 0; I != 4; ++I)
    EXPECT(WTERMSIG(statusOf(Children[I])) == (I == 2 ? SIGKILL : SIGTERM));
}

/// Killing a child at any point of its start or its forks is no alarm.
static void earlyDeaths(void) {
  for (int I = 0; I != 20; ++I) {
    pid_t Child = fork();
    while (Child == 0) {
      if (fork() == 0)
        _exit(0);
      wait(NULL);
    }
    usleep(I * 150);
    kill(Child, SIGKILL);
    EXPECT(WTERMSIG(statusOf(Child)) == SIGKILL);
  }
}

static void daemonise(void) {
  int Ends[2];
  char Byte;
  EXPECT(pipe(Ends) == 0);
  pid_t Child = fork();
  if (Child == 0) {
    pid_t Session = setsid();
    if (fork() != 0)
      _exit(0);
    while (getppid() == Session)
      usleep(1000);
    EXPECT(chdir("/") == 0 && getsid(0) == Session);
    if (geteuid() == 0)
      EXPECT(setgid(65534) == 0 && setuid(65534) == 0 && setuid(0) != 0);
    _exit(write(Ends[1], "x", 1));
  }
  close(Ends[1]);
  EXPECT(statusOf(Child) == 0 && read(Ends[0], &Byte, 1) == 1);
}

/// Reaching a limit ends or fails what it would alone, and stops no one else.
static void limits(void) {
  pid_t Child = fork();
  if (Child == 0) {
    struct rlimit Limit = {1000, 1000};
    EXPECT(setrlimit(RLIMIT_CPU, &Limit) == 0);
    EXPECT(getrlimit(RLIMIT_CPU, &Limit) == 0 && Limit.rlim_max == 1000);
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){16, 16}) == 0);
    while (dup(0) >= 0)
      continue;
    if (fork() > 0)
      wait(NULL);
    _exit(0);
  }
  EXPECT(statusOf(Child) == 0);
}

static void spawning(char *Self) {
  char *Arguments[] = {"renamed", "again", NULL};
  char *Environment[] = {"GREETING=hello", NULL};
  pid_t Child = vfork(); // NOLINT(bugprone-unsafe-functions)
  if (Child == 0) {
    execve("/proc/self/exe", Arguments, Environment);
    _exit(1);
  }
  EXPECT(WEXITSTATUS(statusOf(Child)) == 5);
  EXPECT(posix_spawn(&Child, Self, NULL, NULL, Arguments, Environment) == 0);
  EXPECT(WEXITSTATUS(statusOf(Child)) == 5);
  EXPECT(posix_spawn(&Child, "/no/such/file", NULL, NULL, Arguments,
                     Environment) == ENOENT);
  EXPECT_ERROR(execve("/", Arguments, Environment), EACCES);
}

int main(int Argc, char **Argv) {
  if (Argc > 1) {
    EXPECT(!strcmp(Argv[0], "renamed") && !strcmp(getenv("GREETING"), "hello"));
    return 5;
  }
  identities();
  childSignal();
  processGroup();
  earlyDeaths();
  daemonise();
  limits();
  spawning(Argv[0]);
  puts("done");
}
