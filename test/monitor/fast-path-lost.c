// Calls reach the agent even if no memory may become executable. Where they
// cannot, the monitor says so once.
//
// LOCKSTEP: own
// RUN: %cc -pthread %s -o %t && %cc %S/Inputs/confine.c -o %t.confine
// RUN: %pair 2>&1 | FileCheck %s --check-prefix=QUIET
// RUN: %pair thread 2>&1 | FileCheck %s --check-prefix=QUIET
// RUN: %t.confine eperm make-exec %pair 2>&1 | FileCheck %s --check-prefix=QUIET
// QUIET-NOT: mvx:
// QUIET:     passed
//
// RUN: %pair syscall 2>&1 | FileCheck %s -DWHY='syscall()'
// RUN: %cc -pthread -static %s -o %t && %pair 2>&1 | FileCheck %s -DWHY='statically linked'
// CHECK:      mvx: {{.*}} miss the fast path{{.*}}[[WHY]]
// CHECK-NEXT: passed

#include "Inputs/check.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

static void *idle(void *Unused) {
  pause();
  return Unused;
}

int main(int Argc, char **Argv) {
  const char *How = Argc > 1 ? Argv[1] : "";
  pthread_t Thread = 0;
  if (!strcmp(How, "thread"))
    pthread_create(&Thread, NULL, idle, NULL);
  int Ends[2], Poller = epoll_create1(0), IsRaw = !strcmp(How, "syscall");
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  struct epoll_event Event = {EPOLLIN};
  epoll_ctl(Poller, EPOLL_CTL_ADD, Ends[1], &Event);
  for (int Round = 0; Round != 6000; ++Round) {
    char Byte = 0;
    EXPECT((IsRaw ? syscall(SYS_write, Ends[0], "x", 1)
                  : write(Ends[0], "x", 1)) == 1);
    EXPECT(epoll_wait(Poller, &Event, 1, -1) == 1);
    EXPECT(read(Ends[1], &Byte, 1) == 1);
  }
  if (Thread)
    EXPECT(pthread_cancel(Thread) == 0 && pthread_join(Thread, NULL) == 0);
  puts("passed");
}
