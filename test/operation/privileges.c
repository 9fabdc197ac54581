// A program can drop root, with or without CAP_SYS_PTRACE on the host, and the
// monitor then does too.
// REQUIRES: root, setcap
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %mvx_cc --distribute=asan -pthread %s -o program
// DEFINE: %{docker} = %in_host docker
//
// The monitor keeps only what it needs to reach a process that is not dumpable,
// or else the seal, which is CAP_AUDIT_WRITE.
// RUN: ./program drop | FileCheck %s --check-prefixes=DROP,TRACES
// RUN: %{docker} ./program drop | FileCheck %s --check-prefixes=DROP,BARE
// RUN: setpriv --bounding-set -all,+setuid,+setgid,+dac_override ./program drop \
// RUN:   | grep 'CapPrm:.0000000000000040'
// DROP: dumpable 0
// DROP: Uid: 65534 65534 65534 65534
// DROP-NEXT: Gid: 65534 65534 65534 65534
// TRACES-NEXT: CapPrm: 0000000000080004
// BARE-NEXT: CapPrm: 0000000020000000
// DROP: again as 65534
//
// RUN: ./program workers | grep -x done
// RUN: %{docker} ./program workers | grep -x done
// RUN: %{docker} ./program effective | grep -x done
// RUN: ./program capabilities | grep 'CapPrm:.0000000000080404'
// RUN: %{docker} ./program capabilities | grep 'CapPrm:.0000000020000400'
//
// A new process may get the ID of one that had another user.
// RUN: %if namespaces %{ unshare -pf --mount-proc \
// RUN:   setpriv --bounding-set -sys_ptrace ./program reuse | grep -x done %}
//
// A program can execute itself in a root that has no /proc.
// RUN: %mvx_cc --diversify=stack -pthread %s -o static
// RUN: ./static jail | grep -x 'jailed as 65534'
// RUN: %{docker} ./static jail | grep -x 'jailed as 65534'
//
// The report can still be written, in a folder of root's.
// RUN: %exits 86 env MVX_OPTIONS=--report=report ./program error 2> /dev/null
// RUN: grep heap-buffer-overflow report
//
// Capabilities from the file reach the program, which then ignores its caller.
// RUN: %in_public program -- 'setcap cap_net_bind_service=ep program; \
// RUN:   MVX_OPTIONS=--bad ASAN_OPTIONS=help=1 %as_nobody ./program gained' \
// RUN:   2>&1 | FileCheck %s --check-prefix=GAINED --implicit-check-not=mvx
// GAINED: secure 1, capabilities 400

#include "../monitor/Inputs/check.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { Nobody = 65534 };

static struct __user_cap_header_struct Header = {_LINUX_CAPABILITY_VERSION_3};

static void become(int User) {
  EXPECT(setgroups(0, NULL) == 0 && setgid(User) == 0 && setuid(User) == 0);
}

/// Calls for which the monitor needs the program's memory and descriptors.
static void work(void) {
  int File = open("/bin/sh", O_RDONLY);
  const char *Start = mmap(NULL, 4, PROT_READ, MAP_PRIVATE, File, 0);
  EXPECT(Start != MAP_FAILED && Start[1] == 'E' && chdir("/") == 0);
  EXPECT(close(File) == 0 && close(open("/dev/null", O_WRONLY)) == 0);
}

static void describeMonitor(void) {
  char Path[64], Line[256];
  snprintf(Path, sizeof(Path), "/proc/self/task/%d/children", getpid());
  EXPECT(fgets(Line, sizeof(Line), fopen(Path, "r")));
  snprintf(Path, sizeof(Path), "/proc/%ld/status", strtol(Line, NULL, 10));
  for (FILE *Status = fopen(Path, "r"); fgets(Line, sizeof(Line), Status);)
    if (strstr(Line, "Uid:") || strstr(Line, "Gid:") || strstr(Line, "CapPrm:"))
      fputs(Line, stdout);
  fflush(stdout);
}

static void *idle(void *Unused) {
  for (;;)
    pause();
}

static void runWorkers(void) {
  for (int I = 0; I != 3; ++I)
    if (fork() == 0) {
      become(Nobody - I);
      for (int Round = 0; Round != 20; ++Round)
        work();
      _exit(0);
    }
  for (int Status; wait(&Status) > 0; work())
    EXPECT(Status == 0);
}

static pid_t workAs(int User) {
  int Status;
  pid_t Child = fork();
  if (Child == 0) {
    become(User);
    work();
    _exit(0);
  }
  EXPECT(wait(&Status) == Child && Status == 0);
  return Child;
}

static void reuseId(void) {
  pid_t First = workAs(Nobody);
  int Last = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
  EXPECT(dprintf(Last, "%d", First - 1) > 0 && workAs(0) == First);
}

int main(int Argc, char **Argv) {
  struct __user_cap_data_struct Sets[2] = {};
  if (!strcmp(Argv[1], "drop")) {
    pthread_t Other;
    EXPECT(pthread_create(&Other, NULL, idle, NULL) == 0);
    become(Nobody);
    work();
    printf("dumpable %d\n", prctl(PR_GET_DUMPABLE));
    describeMonitor();
    execl("/proc/self/exe", Argv[0], "again", NULL);
  } else if (!strcmp(Argv[1], "again")) {
    work();
    printf("again as %d\n", getuid());
  } else if (!strcmp(Argv[1], "jail")) {
    EXPECT(chroot(".") == 0);
    become(Nobody);
    execl(Argv[0], Argv[0], "jailed", NULL);
  } else if (!strcmp(Argv[1], "jailed")) {
    printf("jailed as %d\n", getuid());
  } else if (!strcmp(Argv[1], "workers")) {
    runWorkers();
  } else if (!strcmp(Argv[1], "effective")) {
    EXPECT(setegid(Nobody) == 0 && seteuid(Nobody) == 0);
    EXPECT_ERROR(open("/etc/shadow", O_RDWR), EACCES);
    char Folder[256];
    EXPECT(getcwd(Folder, sizeof(Folder)) && Folder[0] == '/');
    EXPECT(seteuid(0) == 0 && setegid(0) == 0);
    work();
  } else if (!strcmp(Argv[1], "reuse")) {
    reuseId();
  } else if (!strcmp(Argv[1], "capabilities")) {
    EXPECT(prctl(PR_SET_KEEPCAPS, 1) == 0);
    become(Nobody);
    Sets[0].permitted = Sets[0].effective = 1 << CAP_NET_BIND_SERVICE;
    EXPECT(syscall(SYS_capset, &Header, Sets) == 0);
    EXPECT_ERROR(setuid(0), EPERM);
    work();
    describeMonitor();
  } else if (!strcmp(Argv[1], "gained")) {
    work();
    EXPECT(syscall(SYS_capget, &Header, Sets) == 0);
    printf("secure %lu, capabilities %x\n", getauxval(AT_SECURE),
           Sets[0].effective);
  } else {
    become(Nobody);
    volatile char *Block = malloc(1);
    Block[Argc] = 1;
    free((void *)Block);
  }
  puts("done");
}
