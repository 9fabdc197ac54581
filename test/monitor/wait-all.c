// No kind of wait sees the monitor, which is a child of the first process.
//
// RUN: %cc -m32 %s -o %t && %pair | grep done
// RUN: %cc %s -o %t && %t | grep done && %pair | grep done
//
// Nor does a program without variants that the first process has become.
// RUN: cp %t %t.alone
// RUN: mvx-run --allow-exec=%t.alone --variant %t --variant %t -- %t.alone \
// RUN:   | grep done

#include "Inputs/check.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

/* A child that lasts long enough to be waited for. */
static pid_t spawn(int ExitSignal) {
  pid_t Child = syscall(SYS_clone, ExitSignal, 0, 0, 0, 0);
  if (Child == 0)
    _exit(usleep(30000));
  EXPECT(Child > 0);
  return Child;
}

static void *expectNone(void *Unused) {
  const int Kinds[] = {__WALL, __WCLONE, __WALL | __WCLONE,
                       __WALL | __WNOTHREAD};
  siginfo_t Info;
  for (int I = 0; I != 8; ++I) {
    int Flags = Kinds[I / 2] | (I % 2 ? WNOHANG : 0);
    EXPECT_ERROR(waitpid(-1, NULL, Flags), ECHILD);
    EXPECT_ERROR(waitid(P_ALL, 0, &Info, WEXITED | Flags), ECHILD);
  }
  return NULL;
}

static void onTimer(int Signal) {}

int main(int Argc, char **Argv) {
  if (Argc > 1)
    return execl(Argv[1], Argv[1], NULL);
  EXPECT(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  expectNone(NULL);

  pid_t Usual = spawn(SIGCHLD);
  EXPECT_ERROR(waitpid(-1, NULL, __WCLONE), ECHILD);
  pid_t Clone = spawn(0);
  EXPECT(waitpid(-1, NULL, __WCLONE) == Clone);
  EXPECT(waitpid(-1, NULL, __WALL) == Usual);
  Clone = spawn(0);
  siginfo_t Info;
  EXPECT(waitid(P_ALL, 0, &Info, WEXITED | __WALL) == 0);
  EXPECT(Info.si_pid == Clone);

  // The wait is restarted, and ends when the child has vanished by itself.
  signal(SIGALRM, onTimer);
  signal(SIGCHLD, SIG_IGN);
  spawn(SIGCHLD);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 5000}, NULL);
  EXPECT_ERROR(waitpid(-1, NULL, __WALL), ECHILD);

  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, expectNone, NULL) == 0);
  EXPECT(pthread_join(Other, NULL) == 0);
  puts("done");
}
