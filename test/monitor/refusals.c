// What the monitor cannot follow is refused by name, and never executed.
//
// RUN: %cc %s -o %t
// DEFINE: %{case} =
// DEFINE: %{refused} = %exits 125 %pair %{case} 2>&1 \
// DEFINE:   | FileCheck %s --check-prefixes=CHECK,%{case}

#include "Inputs/check.h"

#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  int File = memfd_create("data", 0);
  // CHECK: mvx: error: the program

  // REDEFINE: %{case} = UNTRACED
  // RUN: %{refused}
  // UNTRACED-SAME: called clone with flags 0x800000
  if (!strcmp(Case, "UNTRACED"))
    syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0);

  // REDEFINE: %{case} = IOCTL
  // RUN: %{refused}
  // IOCTL-SAME: called ioctl({{[0-9]+}}, 0x1234), which the monitor does not
  if (!strcmp(Case, "IOCTL"))
    ioctl(File, 0x1234, NULL);

  // REDEFINE: %{case} = UNKNOWN
  // RUN: %{refused}
  // UNKNOWN-SAME: made system call number 999, which the monitor does not know
  if (!strcmp(Case, "UNKNOWN"))
    syscall(999);

  // 39 is getpid on x86-64, which needs no comparison.
  // REDEFINE: %{case} = INT80
  // RUN: %{refused}
  // INT80-SAME: called mkdir through another architecture's interface
  int Number = 39;
  if (!strcmp(Case, "INT80"))
    __asm__ volatile("int $0x80" : "+a"(Number) : "b"(0));

  // REDEFINE: %{case} = X32
  // RUN: %{refused}
  // X32-SAME: made system call number 1073741825
  if (!strcmp(Case, "X32"))
    syscall(0x40000000 | SYS_write, 1, "survived", 8);

  // RUN: %pair FALLBACK | grep survived
  EXPECT_ERROR(syscall(SYS_io_uring_setup, 0, NULL), ENOSYS);
  EXPECT_ERROR(syscall(SYS_rseq, NULL, 0, 0, 0), ENOSYS);
  // CHECK-NOT: survived
  puts("survived");
}
