// A process whose real and effective IDs differ works as without variants, also
// where the monitor lacks CAP_SYS_PTRACE.
// REQUIRES: root
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc -pthread %s -o native && ./native work > expected
// DEFINE: %{check} = -pthread %s -o program && ./program work | diff expected - \
// DEFINE:   && %in_host docker ./program work | diff expected - \
// DEFINE:   && setpriv --bounding-set -sys_ptrace ./program work | diff expected -
// RUN: %mvx_cc -m32 -n 2 %{check}
// RUN: %mvx_cc --diversify=layout,heap %{check}
// RUN: %mvx_cc --distribute=asan %{check}
//
// RUN: setpriv --bounding-set -sys_ptrace ./program split | grep -x done
// RUN: %exits 86 %in_host docker ./program error 2>&1 | grep 'heap-buffer-overflow'
// RUN: %exits 125 %in_host docker ./program execute 2>&1 \
// RUN:   | grep 'effective IDs differ, the monitor needs CAP_SYS_PTRACE'
// RUN: %exits 125 %in_host docker ./program limited 2>&1 \
// RUN:   | grep 'cannot add a thread .* CAP_SYS_PTRACE'

#include "../monitor/Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { Nobody = 65534 };

static void *mapFile(void *Unused) {
  EXPECT_ERROR(open("/etc/shadow", O_RDWR), EACCES);
  int File = open("/bin/sh", O_RDONLY);
  const char *Start = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, File, 0);
  EXPECT(Start != MAP_FAILED && Start[1] == 'E' && close(File) == 0);
  return NULL;
}

static void loadsLibrary(void) { EXPECT(dlopen("libresolv.so.2", RTLD_NOW)); }

static void startsThread(void) {
  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, mapFile, NULL) == 0);
  EXPECT(pthread_join(Other, NULL) == 0);
}

static void *mapLater(void *Pipe) {
  char Byte;
  EXPECT(read(*(int *)Pipe, &Byte, 1) == 1);
  return mapFile(NULL);
}

static void changesWithThread(void) {
  int Pipe[2];
  pthread_t Other;
  EXPECT(pipe(Pipe) == 0 && pthread_create(&Other, NULL, mapLater, Pipe) == 0);
  for (int I = 0; I != 10; ++I)
    EXPECT(seteuid(0) == 0 && seteuid(Nobody - I) == 0);
  EXPECT(write(Pipe[1], "x", 1) == 1 && pthread_join(Other, NULL) == 0);
}

static void endsItsThread(void) { syscall(SYS_exit, 7); }

static void suspends(void) { raise(SIGSTOP); }

static void aborts(void) { abort(); }

// No thread may stay behind as root.
static void dropsForGood(void) {
  EXPECT(seteuid(0) == 0 && setgid(Nobody) == 0 && setuid(Nobody) == 0);
  execl("/bin/sh", "sh", "-c", "id -u; ls /proc/$$/task | wc -l", NULL);
}

static void runCases(void) {
  void (*const Cases[])(void) = {loadsLibrary,  startsThread, changesWithThread,
                                 endsItsThread, suspends,     aborts,
                                 dropsForGood};
  for (size_t I = 0; I != sizeof(Cases) / sizeof(*Cases); ++I) {
    pid_t Child = fork();
    if (Child == 0) {
      Cases[I]();
      mapFile(NULL);
      _exit(0);
    }
    int Status;
    do {
      EXPECT(waitpid(Child, &Status, WUNTRACED) == Child);
      printf("case %zu: status %x\n", I, Status);
      fflush(stdout);
    } while (WIFSTOPPED(Status) && kill(Child, SIGCONT) == 0);
  }
}

int main(int Argc, char **Argv) {
  EXPECT(setegid(Nobody) == 0 && seteuid(Nobody) == 0);
  mapFile(NULL);
  if (!strcmp(Argv[1], "work")) {
    runCases();
    EXPECT_ERROR(execl("/nonexistent", "", NULL), ENOENT);
    prctl(PR_SET_DUMPABLE, 0);
    EXPECT(prctl(PR_GET_DUMPABLE) == 0);
  } else if (!strcmp(Argv[1], "limited")) {
    EXPECT(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) == 0);
    EXPECT(setresuid(Nobody, Nobody, 0) == 0);
  } else if (!strcmp(Argv[1], "split")) {
    EXPECT_ERROR(unshare(CLONE_FS), EINVAL);
    EXPECT_ERROR(close_range(100, 200, CLOSE_RANGE_UNSHARE), EINVAL);
    EXPECT(close_range(100, 200, 0) == 0);
  } else if (!strcmp(Argv[1], "execute")) {
    execl("/bin/true", "true", NULL);
  } else {
    volatile char *Block = malloc(1);
    Block[Argc] = 1;
    free((void *)Block);
  }
  EXPECT(seteuid(0) == 0 && setegid(0) == 0);
  puts("done");
}
