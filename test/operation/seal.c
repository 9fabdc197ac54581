// Without CAP_SYS_PTRACE, a program that drops its capabilities keeps one that
// it can neither see nor use. Random changes end as they do without variants.
// REQUIRES: root
//
// RUN: %cc %s -o %t.native && %in_host docker %t.native > %t.expected
// DEFINE: %{check} = %s -o %t && %in_host docker %t | diff %t.expected -
// RUN: %mvx_cc --diversify=layout %{check}
// RUN: %mvx_cc -m32 -n 2 %{check}
//
// Root does not get it back by an exec, where it is the one to change groups.
// DEFINE: %{bare} = setpriv --no-new-privs --bounding-set -all,+setuid,+setgid
// RUN: %{bare} %t clear %t.native check && %{bare} %t clear %t check
// RUN: %mvx_cc -n 2 %s -o %t && %{bare} %t clear %t check

#include "../monitor/Inputs/check.h"

#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct __user_cap_header_struct Header = {_LINUX_CAPABILITY_VERSION_3};
static struct __user_cap_data_struct Sets[2];

static unsigned anyId(void) {
  return (unsigned[]){0, 1000, 65534, -1}[random() % 4];
}

static unsigned someOf(unsigned All) {
  const unsigned Changes[] = {0, 1 << CAP_AUDIT_WRITE, 1 << CAP_KILL, All};
  return All ^ Changes[random() % 4];
}

static long changeSomething(void) {
  unsigned Id = anyId(), Next = anyId(), Last = anyId();
  switch (random() % 7) {
  case 0:
    return setuid(Id);
  case 1:
    return setresuid(Id, Next, Last);
  case 2:
    return setresgid(Id, Next, Last);
  case 3:
    return setfsuid(Id);
  case 4:
    return prctl(PR_SET_KEEPCAPS, random() % 2);
  default:
    Sets[0].permitted = someOf(Sets[0].permitted);
    Sets[0].effective = someOf(Sets[0].permitted);
    Header.pid = random() % 2 ? getpid() : 0;
    return syscall(SYS_capset, &Header, Sets);
  }
}

static void describe(long Result) {
  Header.pid = 0;
  EXPECT(syscall(SYS_capget, &Header, Sets) == 0);
  printf("%ld: %d %d %x %x %d\n", Result, getuid(), geteuid(),
         Sets[0].permitted, Sets[0].effective, prctl(PR_GET_KEEPCAPS));
  fflush(stdout);
}

static void inChild(void (*Work)(void)) {
  int Status;
  if (fork() == 0) {
    Work();
    _exit(0);
  }
  EXPECT(wait(&Status) > 0 && Status == 0);
}

static void changeOnce(void) { describe(changeSomething()); }

static void changeOften(void) {
  describe(0);
  for (int Step = 0; Step != 6; ++Step)
    changeOnce();
  inChild(changeOnce);
}

int main(int Argc, char **Argv) {
  if (Argc > 1 && !strcmp(Argv[1], "clear")) {
    EXPECT(syscall(SYS_capset, &Header, Sets) == 0);
    return execv(Argv[2], Argv + 2);
  }
  if (Argc > 1) {
    EXPECT_ERROR(setgid(7), EPERM);
    EXPECT(syscall(SYS_capget, &Header, Sets) == 0 && Sets[0].permitted == 0);
    Sets[0].inheritable = 1 << CAP_SETGID;
    EXPECT_ERROR(syscall(SYS_capset, &Header, Sets), EPERM);
    return 0;
  }
  for (unsigned Seed = 1; Seed <= 60; ++Seed) {
    srandom(Seed);
    inChild(changeOften);
  }
}
