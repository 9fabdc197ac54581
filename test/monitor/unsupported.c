// What the monitor cannot follow fails as on a kernel without it, is never
// executed, and is named once in the trace and the report.
//
// DEFINE: %{run} = mvx-run --trace=%t.trace --report=%t.json \
// DEFINE:   --variant %t --variant %t
// DEFINE: %{check} = %python -m json.tool --compact %t.json | FileCheck %s
// RUN: %cc %s -o %t && %{run} | grep -x done && %{check}
// RUN: grep -c 'system call 999 = -1 ENOSYS' %t.trace | grep -x 1
// RUN: grep -c 'ioctl.*0x1234' %t.trace | grep -x 1
// RUN: %{run} --on-alarm=restart | grep -x done && %{check}
// RUN: %cc -m32 %s -o %t && %{run} | grep -x done && %{check}
//
// CHECK: "alarms":0,
// CHECK-SAME: "unsupported":[
// CHECK-SAME: {"call":"clone(0x800011)","error":"EINVAL"}
// CHECK-SAME: {"call":"io_uring_setup","error":"ENOSYS"}
// CHECK-SAME: {"call":"ioctl(0x1234)","error":"ENOTTY"}
// CHECK-SAME: {"call":"mq_notify(SIGEV_THREAD)","error":"ENOSYS"}
// CHECK-SAME: {"call":"prctl(PR_SET_TSC)","error":"EPERM"}
// CHECK-SAME: {"call":"ptrace","error":"EPERM"}
// CHECK-SAME: {"call":"system call 999","error":"ENOSYS"}
// CHECK-SAME: {"call":"unshare(CLONE_FILES)","error":"EINVAL"}],"incidents":[]
//
// The variants must still agree, and an alarm recalls what has failed.
// RUN: %cc -m32 -DWHO=1 %s -o %t.other
// RUN: %exits 86 mvx-run --variant %t --variant %t.other 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ALARM
// ALARM: variant 1 {{.*}} 998
// ALARM: does not support them: {{.*}}ptrace (EPERM)

#include "Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *unshareFiles(void *Unused) {
  EXPECT_ERROR(unshare(CLONE_FILES), EINVAL);
  return Unused;
}

int main(void) {
  int File = memfd_create("data", 0);
  struct sigevent ByThread = {.sigev_notify = SIGEV_THREAD};
  for (int Round = 0; Round != 2; ++Round) {
    EXPECT_ERROR(syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0),
                 EINVAL);
    EXPECT_ERROR(wait(NULL), ECHILD);
    EXPECT_ERROR(unshare(CLONE_NEWUSER), EINVAL);
    EXPECT_ERROR(syscall(SYS_io_uring_setup, 0, NULL), ENOSYS);
    EXPECT_ERROR(syscall(SYS_rseq, NULL, 0, 0, 0), ENOSYS);
    EXPECT_ERROR(prctl(PR_SET_TSC, PR_TSC_ENABLE), EPERM);
    EXPECT_ERROR(prctl(4711), EINVAL);
    EXPECT_ERROR(fcntl(File, 4711), EINVAL);
    EXPECT_ERROR(ioctl(File, 0x1234, NULL), ENOTTY);
    EXPECT_ERROR(ioctl(777, 0x1234, NULL), EBADF);
    EXPECT_ERROR(madvise(NULL, 0, 4711), EINVAL);
    EXPECT_ERROR(shmat(-1, NULL, SHM_REMAP), EINVAL);
    EXPECT_ERROR(syscall(SYS_mq_notify, File, &ByThread), ENOSYS);
    EXPECT_ERROR(ptrace(PTRACE_TRACEME), EPERM);
    EXPECT_ERROR(syscall(999 - WHO), ENOSYS);
    // This is write on x32.
    EXPECT_ERROR(syscall(0x40000001, 1, "x32 ", 4), ENOSYS);
  }
  pthread_t Thread;
  EXPECT(pthread_create(&Thread, NULL, unshareFiles, NULL) == 0);
  EXPECT(pthread_join(Thread, NULL) == 0);
  puts("done");
}
