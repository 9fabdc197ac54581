// Every kind of setjmp and longjmp, with and without the signal mask.
// RUN: %flavours %s %t && %on-each %t
#include "Inputs/expect.h"

#include <setjmp.h>
#include <signal.h>

static sigjmp_buf target;

static NOINLINE void jumpFrom(int depth, void (*jump)(sigjmp_buf, int),
                              int value) {
  char frame[200];
  opaque(frame);
  if (depth)
    jumpFrom(depth - 1, jump, value);
  else
    jump(target, value);
  opaque(frame);
}

static int changeMask(int how) {
  sigset_t set, old;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(how, &set, &old);
  return sigismember(&old, SIGUSR1);
}

static NOINLINE void expectMask(int save) {
  if (sigsetjmp(target, save) == 0) {
    changeMask(SIG_BLOCK);
    jumpFrom(3, siglongjmp, 1);
  }
  EXPECT(changeMask(SIG_UNBLOCK) == !save);
}

int main(void) {
  volatile int kept = 41, returns = 0;
  switch (setjmp(target)) {
  case 0:
    EXPECT(returns++ == 0);
    jumpFrom(50, longjmp, 0);
    break;
  case 1:
    EXPECT(returns++ == 1);
    jumpFrom(0, longjmp, -5);
    break;
  case -5:
    EXPECT(returns++ == 2);
    break;
  default:
    EXPECT(0);
  }
  if (_setjmp(target) == 0)
    jumpFrom(5, _longjmp, 9);
  expectMask(0);
  expectMask(1);
  EXPECT(returns == 3 && kept == 41);
  expectSoundStack();
}
