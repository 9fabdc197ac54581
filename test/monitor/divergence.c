// Variants that differ are stopped before the call, with a report of how.
//
// RUN: %cc -g -DWHO=0 %s -o %t.0 && %cc -g -DWHO=1 %s -o %t.1
// DEFINE: %{run} = mvx-run --variant %t.0 --variant %t.1
// DEFINE: %{case} =
// DEFINE: %{alarm} = %exits 86 %{run} -- %{case} 2>&1 \
// DEFINE:   | FileCheck %s --check-prefixes=CHECK,%{case}
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir

#include "Inputs/check.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/uio.h>

static volatile int Forever = 1;
static int *volatile Nowhere;

static void say(const char *Text) { write(1, Text, strlen(Text)); }

static void spin(void) {
  while (Forever)
    continue;
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  // CHECK: before
  // CHECK-NEXT: mvx: alarm:
  say("before\n");

  // REDEFINE: %{case} = BYTES
  // RUN: %{alarm}
  // BYTES-SAME: the variants disagree on write
  // BYTES-NEXT: variant 0 ({{.*}}.0) calls write(1, "ab\x1b[0m\n", 7)
  // BYTES-NEXT: variant 1 ({{.*}}.1) calls write(1, "ab\x1b[1m\n", 7)
  // BYTES-NEXT: argument 2 differs at byte 4:
  if (!strcmp(Case, "BYTES"))
    say(WHO ? "ab\033[1m\n" : "ab\033[0m\n");

  // REDEFINE: %{case} = FAR
  // RUN: %{alarm}
  // FAR: argument 2 (data) differs at byte 999999:
  // FAR-NEXT: variant 0: ..."{{(\\x00)+}}a"
  // FAR-NEXT: variant 1: ..."{{(\\x00)+}}b"
  if (!strcmp(Case, "FAR")) {
    static char Large[500000];
    struct iovec Parts[] = {{Large, 499999}, {Large, 500000}, {&"ab"[WHO], 1}};
    writev(1, Parts, 3);
  }

  // The kernel reads memory that is only writable.
  // REDEFINE: %{case} = HIDDEN
  // RUN: %{alarm}
  // HIDDEN: argument 2 differs at byte 0:
  if (!strcmp(Case, "HIDDEN")) {
    char *Page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *Page = WHO;
    write(1, Page, 1);
  }

  // REDEFINE: %{case} = CALLS
  // RUN: touch victim && %{alarm} && test -e victim
  // CALLS-SAME: the variants make different calls
  // CALLS-NEXT: calls unlink("victim")
  // CALLS-NEXT: calls write(1, "after\n", 6)
  if (!strcmp(Case, "CALLS") && WHO == 0)
    unlink("victim");

  // Only names that look invented may differ.
  // REDEFINE: %{case} = NAMES
  // RUN: %{alarm} && test ! -e file0
  // NAMES: argument 2 differs at byte 4:
  if (!strcmp(Case, "NAMES"))
    open(WHO ? "file1" : "file0", O_WRONLY | O_CREAT | O_EXCL, 0600);

  // REDEFINE: %{case} = STATUS
  // RUN: %{alarm}
  // STATUS-SAME: the variants disagree on exit_group
  if (!strcmp(Case, "STATUS"))
    return WHO;

  // REDEFINE: %{case} = ADDRESS
  // RUN: %{alarm}
  // ADDRESS: this looks like an address
  if (!strcmp(Case, "ADDRESS"))
    dprintf(1, "at %p\n", (void *)(WHO ? (char *)&Case : (char *)&Forever));

  // REDEFINE: %{case} = BUFFER
  // RUN: %{alarm}
  // BUFFER-SAME: variant 1 ({{.*}}) cannot take the results of read
  if (!strcmp(Case, "BUFFER"))
    read(open("/dev/zero", O_RDONLY), WHO ? "read-only" : Argv[1], 4);

  // REDEFINE: %{case} = LEADER
  // RUN: %{alarm}
  // LEADER-SAME: variant 0 ({{.*}}) crashed with SIGSEGV
  // LEADER-NEXT: at address 0 in main {{.*}}divergence.c:[[@LINE+3]]
  // LEADER-NEXT: variant 1 ({{.*}}) calls write(1, "after\n", 6)
  if (!strcmp(Case, "LEADER") && WHO == 0)
    *Nowhere = 1;

  // REDEFINE: %{case} = UNLIKE
  // RUN: %{alarm}
  // UNLIKE: variant 0 ({{.*}}) crashed with SIGSEGV at address 0
  // UNLIKE-NEXT: crashed with SIGSEGV after a jump to 0x4141
  if (!strcmp(Case, "UNLIKE") && WHO)
    ((void (*)(void))0x4141)();
  // RUN: %exits 139 %{run} -- SHARED > %t.out 2>&1 && not grep mvx: %t.out
  if (!strcmp(Case, "UNLIKE") || !strcmp(Case, "SHARED"))
    *Nowhere = 1;

  // REDEFINE: %{case} = SPIN
  // RUN: %{alarm}
  // SPIN-SAME: variant 1 ({{.*}}) crashed with SIGILL
  // SPIN-NEXT: variant 0 ({{.*}}) has made no further call
  if (!strcmp(Case, "SPIN"))
    WHO ? __builtin_trap() : spin();

  // REDEFINE: %{case} = LATE
  // RUN: MVX_OPTIONS=--timeout=0.5 %{alarm}
  // LATE-SAME: variant 1 ({{.*}}) did not arrive within 0.{{[5-9]}} seconds
  if (!strcmp(Case, "LATE") && WHO)
    spin();

  // CHECK: mvx: stopped all variants before their next output
  // CHECK-NOT: {{.}}
  say("after\n");
}
