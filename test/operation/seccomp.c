// A program's own seccomp filter does what it does without variants.
//
// RUN: %cc -pthread %s -o %t && %as_native %t
// RUN: %cc -pthread -m32 %s -o %t && %as_native %t
// RUN: %cc -pthread %s -o %t.native && %t.native > %t.expected
// DEFINE: %{check} = -pthread %s -o %t && %t | diff %t.expected -
// RUN: %mvx_cc --distribute=asan %{check}
// RUN: %mvx_cc --diversify=layout,heap %{check}
// RUN: %mvx_cc --diversify=stack --libc=system %{check}

#include "../monitor/Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define LOAD(Field)                                                            \
  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, Field))
#define RETURN(Action) BPF_STMT(BPF_RET | BPF_K, Action)
#define ALLOW(Name)                                                            \
  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##Name, 0, 1), RETURN(SECCOMP_RET_ALLOW)
#define INSTALL(Flags, ...)                                                    \
  install(Flags, (struct sock_filter[]){__VA_ARGS__},                          \
          sizeof((struct sock_filter[]){__VA_ARGS__}) / 8)

static char *Self;

static long install(unsigned Flags, struct sock_filter *Rules, size_t Count) {
  struct sock_fprog Filter = {Count, Rules};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  return Flags ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, Flags, &Filter)
               : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &Filter);
}

static long forbid(unsigned Number, unsigned Action, unsigned Flags) {
  return INSTALL(Flags, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, Number, 0, 1),
                 RETURN(Action), RETURN(SECCOMP_RET_ALLOW));
}

static void failsByArgument(void) {
  int Null = open("/dev/null", O_WRONLY);
  EXPECT(INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 0, 3),
                 LOAD(args[0]), BPF_JUMP(BPF_JMP | BPF_JEQ, Null, 0, 1),
                 RETURN(SECCOMP_RET_ERRNO | EROFS),
                 RETURN(SECCOMP_RET_ALLOW)) == 0);
  EXPECT_ERROR(write(Null, "x", 1), EROFS);
  EXPECT(write(dup(Null), "x", 1) == 1);
  EXPECT(forbid(SYS_getpid, SECCOMP_RET_ERRNO | EDOM, 0) == 0);
  EXPECT(forbid(SYS_getpid, SECCOMP_RET_TRACE, 0) == 0);
  EXPECT_ERROR(syscall(SYS_getpid), EDOM);
  EXPECT(forbid(SYS_munlockall, SECCOMP_RET_TRACE, 0) == 0);
  EXPECT_ERROR(syscall(SYS_munlockall), ENOSYS);
}

// The monitor and the agent need far more than this.
static void allowsLittle(void) {
  EXPECT(INSTALL(0, LOAD(nr), ALLOW(write), ALLOW(exit_group), ALLOW(brk),
                 ALLOW(getrandom), RETURN(SECCOMP_RET_KILL_PROCESS)) == 0);
  struct timespec Now;
  for (int I = 0; I != 200; ++I)
    EXPECT(write(STDOUT_FILENO, "", 0) == 0);
  EXPECT(sizeof(long) == 4 || clock_gettime(CLOCK_REALTIME_COARSE, &Now) == 0);
  EXPECT(write(STDOUT_FILENO, "alive\n", 6) == 6);
  open("/dev/null", O_RDONLY);
}

static volatile int Trapped;

static void onTrap(int Signal, siginfo_t *Info, void *Context) {
  Trapped = Info->si_code == 1 && Info->si_syscall == SYS_getppid &&
            Info->si_errno == 7;
  ((ucontext_t *)Context)->uc_mcontext.gregs[sizeof(long) == 8 ? 13 : 11] = 42;
}

static void traps(void) {
  struct sigaction Action = {.sa_sigaction = onTrap, .sa_flags = SA_SIGINFO};
  EXPECT(sigaction(SIGSYS, &Action, NULL) == 0);
  EXPECT(forbid(SYS_getppid, SECCOMP_RET_TRAP | 7, 0) == 0);
  EXPECT(syscall(SYS_getppid) == 42 && Trapped);
  signal(SIGSYS, SIG_IGN);
  syscall(SYS_getppid);
}

static void isStrict(void) {
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
  EXPECT(write(STDOUT_FILENO, "strict\n", 7) == 7);
  syscall(SYS_getppid);
}

static int Pipe[2];

static void *askWhenTold(void *Unused) {
  char Byte;
  EXPECT(read(Pipe[0], &Byte, 1) == 1);
  return (void *)(long)(syscall(SYS_getppid) < 0);
}

static void bindsThreads(void) {
  EXPECT(pipe(Pipe) == 0);
  for (long All = 0; All != 2; ++All) {
    pthread_t Other;
    void *WasRefused;
    EXPECT(pthread_create(&Other, NULL, askWhenTold, NULL) == 0);
    EXPECT(forbid(All ? SYS_getppid : SYS_sync, SECCOMP_RET_ERRNO | EPERM,
                  All * SECCOMP_FILTER_FLAG_TSYNC) == 0);
    EXPECT(write(Pipe[1], "x", 1) == 1);
    EXPECT(pthread_join(Other, &WasRefused) == 0 && (long)WasRefused == All);
  }
}

static void *dieAlone(void *Unused) {
  EXPECT(forbid(SYS_getppid, SECCOMP_RET_KILL_THREAD, 0) == 0);
  EXPECT(write(Pipe[1], "x", 1) == 1);
  syscall(SYS_getppid);
  exit(1);
}

static void killsThread(void) {
  pthread_t Other;
  char Byte;
  EXPECT(pipe(Pipe) == 0 && pthread_create(&Other, NULL, dieAlone, NULL) == 0);
  EXPECT(read(Pipe[0], &Byte, 1) == 1 && pthread_join(Other, NULL) == 0);
  EXPECT(syscall(SYS_getppid) > 0);
}

static void *doNothing(void *Unused) { return NULL; }

// What mvx's own code asks as a thread starts is not the program's affair.
static void startsThread(void) {
  pthread_t Other;
  EXPECT(forbid(SYS_sysinfo, SECCOMP_RET_KILL_PROCESS, 0) == 0);
  EXPECT(forbid(SYS_getrlimit, SECCOMP_RET_KILL_PROCESS, 0) == 0);
  EXPECT(pthread_create(&Other, NULL, doNothing, NULL) == 0);
  EXPECT(pthread_join(Other, NULL) == 0);
}

// Reading a limit passes any filter, by the same call as setting one.
static void keepsLimits(void) {
  uint64_t Limit[2] = {};
  EXPECT(forbid(SYS_prlimit64, SECCOMP_RET_ERRNO | EDOM, 0) == 0);
  EXPECT_ERROR(syscall(SYS_prlimit64, 0, RLIMIT_CORE, Limit, NULL), EDOM);
  EXPECT_ERROR(syscall(SYS_prlimit64, 0, RLIMIT_CPU, Limit, NULL), EDOM);
  EXPECT_ERROR(syscall(SYS_prlimit64, getppid(), RLIMIT_CORE, NULL, Limit),
               EDOM);
}

static void refusesCode(void) {
  EXPECT(dup(STDOUT_FILENO) >= 0);
  EXPECT(INSTALL(0, LOAD(nr),
                 BPF_JUMP(BPF_JMP | BPF_JEQ, sizeof(long) == 8 ? 9 : 192, 0, 3),
                 LOAD(args[2]), BPF_JUMP(BPF_JMP | BPF_JSET, PROT_EXEC, 0, 1),
                 RETURN(SECCOMP_RET_ERRNO | EPERM),
                 RETURN(SECCOMP_RET_ALLOW)) == 0);
  EXPECT(!dlopen("libanl.so.1", RTLD_NOW));
}

static void stacksMany(void) {
  printf("mode %d\n", prctl(PR_GET_SECCOMP));
  fflush(stdout);
  for (int I = 0; I != 300; ++I)
    EXPECT(forbid(SYS_getppid, SECCOMP_RET_ERRNO | EPERM, 0) == 0);
  EXPECT(prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER);
}

static void outlastsExec(void) {
  EXPECT(forbid(SYS_getppid, SECCOMP_RET_ERRNO | EDOM, 0) == 0);
  execl(Self, Self, "again", NULL);
}

static void bindsHelpers(void) {
  EXPECT(INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ, 63, 0, 1),
                 RETURN(SECCOMP_RET_KILL_PROCESS),
                 RETURN(SECCOMP_RET_ALLOW)) == 0);
  // That is uname on x86-64.
  execl("/bin/sh", "sh", "-c", "exec 2>/dev/null; uname; echo $?", NULL);
}

static void checksFilters(void) {
  EXPECT_ERROR(INSTALL(0, LOAD(nr)), EINVAL);
  EXPECT_ERROR(INSTALL(1 << 20, RETURN(SECCOMP_RET_ALLOW)), EINVAL);
  EXPECT_ERROR(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL), EFAULT);
  EXPECT_ERROR(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL), EINVAL);
  unsigned Action = SECCOMP_RET_LOG;
  EXPECT(syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &Action) == 0);
}

int main(int Argc, char **Argv) {
  if (Argc > 1) {
    EXPECT_ERROR(syscall(SYS_getppid), EDOM);
    return 0;
  }
  Self = Argv[0];
  EXPECT(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  void (*const Cases[])(void) = {
      failsByArgument, allowsLittle, traps,        isStrict,      bindsThreads,
      killsThread,     outlastsExec, bindsHelpers, checksFilters, startsThread,
      refusesCode,     stacksMany,   keepsLimits};
  for (size_t I = 0; I != sizeof(Cases) / sizeof(*Cases); ++I) {
    if (fork() == 0) {
      Cases[I]();
      _exit(0);
    }
    int Status;
    EXPECT(wait(&Status) > 0 && (!WIFEXITED(Status) || Status == 0));
    printf("case %zu: %d\n", I, Status & 0x7f);
    fflush(stdout);
  }
}
