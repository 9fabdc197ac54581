// A program that is not dumpable leaves no core, and is closed to the other
// processes of its user. Where the monitor cannot have it so, it says that.
// REQUIRES: root, plain-cores
//
// RUN: rm -rf %t && mkdir %t && cd %t && ulimit -c unlimited
// RUN: %mvx_cc --diversify=layout %s -o program
// DEFINE: %{docker} = env MVX_OPTIONS=--stay-dumpable %in_host docker
// RUN: %exits 134 ./program abort
// RUN: %exits 134 %{docker} ./program abort
// RUN: %exits 139 %{docker} ./program fault
// RUN: %exits 86 %{docker} ./program alarm 2> /dev/null
// RUN: %exits 134 %in_host docker ./program insist 2> errors
// RUN: FileCheck %s --check-prefix=REFUSED < errors
// RUN: ls | not grep core
// RUN: %exits 134 %{docker} ./program undo && ls core && rm core
//
// The leader, the monitor and a follower are all closed, also in a child.
// RUN: %in_public program -- './program drop' | FileCheck %s
// RUN: %in_public program -- '%in_host docker ./program drop' | FileCheck %s
// RUN: %if setcap %{ %in_public program -- 'setcap cap_audit_write=p program; \
// RUN:   %as_nobody ./program peek' | FileCheck %s %}
// CHECK-COUNT-2: {{^}}0 are open
// CHECK-NEXT: done
//
// RUN: %in_public program -- '%as_nobody ./program insist || true' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REFUSED
// REFUSED: {{^}}mvx: {{.*}} PR_SET_DUMPABLE fails with EPERM: {{.*}} CAP_SYS_PTRACE
// REFUSED-NOT: EPERM
// REFUSED: refused
// RUN: %in_public program -- \
// RUN:   'MVX_OPTIONS=--stay-dumpable %as_nobody ./program peek' \
// RUN:   | grep '[1-9] are open'
//
// RUN: %mvx_cc --diversify=arch %s -o emulated
// RUN: %exits 134 ./emulated insist 2>&1 | grep 'EPERM: a remote or emulated'
//
// RUN: %exits 125 %in_host docker setpriv --securebits +keep_caps_locked \
// RUN:   ./program drop 2>&1 | grep 'called setuid, and .* CAP_SYS_PTRACE'
// RUN: %in_public program -- '%{docker} setpriv --securebits +keep_caps_locked \
// RUN:   ./program drop' | grep -x done

#include "../monitor/Inputs/check.h"

#include <sys/prctl.h>
#include <sys/wait.h>

/// Counts the processes, from Root down, whose memory a helper can open. The
/// helper itself is left out.
static void peek(pid_t Root) {
  char Command[512];
  snprintf(Command, sizeof(Command),
           "visit() { [ $1 = $$ ] && return; true < /proc/$1/mem && n=$((n+1));"
           "  read all < /proc/$1/task/$1/children;"
           "  for p in $all; do visit $p; done; };"
           "n=0; visit %d 2> /dev/null; echo $n are open",
           Root);
  // NOLINTNEXTLINE(bugprone-command-processor)
  EXPECT(system(Command) == 0);
}

static void peekAtFamily(void) {
  peek(getpid());
  if (fork() == 0) {
    peek(getppid());
    _exit(0);
  }
  EXPECT(wait(NULL) > 0);
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  if (!strcmp(Case, "insist")) {
    EXPECT_ERROR(prctl(PR_SET_DUMPABLE, 0), EPERM);
    EXPECT_ERROR(prctl(PR_SET_DUMPABLE, 0), EPERM);
    EXPECT(prctl(PR_GET_DUMPABLE) == 1);
    fputs("refused\n", stderr);
    abort();
  }
  if (!strcmp(Case, "drop")) {
    EXPECT(setgid(65534) == 0 && setuid(65534) == 0);
    EXPECT(prctl(PR_GET_DUMPABLE) == 0);
    peekAtFamily();
  }
  EXPECT(prctl(PR_SET_DUMPABLE, 1) == 0 && prctl(PR_GET_DUMPABLE) == 1);
  EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_GET_DUMPABLE) == 0);
  EXPECT_ERROR(prctl(PR_SET_DUMPABLE, 2), EINVAL);
  if (!strcmp(Case, "peek"))
    peekAtFamily();
  if (!strcmp(Case, "undo"))
    EXPECT(prctl(PR_SET_DUMPABLE, 1) == 0);
  if (!strcmp(Case, "abort") || !strcmp(Case, "undo"))
    abort();
  if (!strcmp(Case, "fault"))
    *(volatile int *)(long)Argc = 0;
  if (!strcmp(Case, "alarm"))
    printf("%p\n", (void *)Argv);
  puts("done");
}
