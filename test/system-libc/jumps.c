// longjmp and vfork across the border, again and again, lose no stack.
// RUN: %mixed %t %s

#include "Inputs/both.h"
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

void ourJump(int Kind), theirJump(int Kind);
void ourLoop(void), theirLoop(void);
extern jmp_buf Target;
extern void *BuiltinTarget[5];

#ifdef PREBUILT
jmp_buf Target;
void *BuiltinTarget[5];
#define THIS(Name) their##Name
#else
#define THIS(Name) our##Name
#endif

APART void THIS(Jump)(int Kind) {
  if (Kind)
    __builtin_longjmp(BuiltinTarget, 1);
  longjmp(Target, 1);
}

static volatile int Round;
static uintptr_t Depths[2];

static void jump(void) { (Round & 1 ? ourJump : theirJump)(Round & 2); }
static void jumpDeeply(void) { through(jump); }
static void noteDepths(void) {
  scribble();
  EXPECT(Round == 0 ||
         (Depths[0] == deeperFrame() && Depths[1] == prebuiltDepth()));
  Depths[0] = deeperFrame();
  Depths[1] = prebuiltDepth();
}

APART static void leave(void) {
  if (Round & 4)
    through(jumpDeeply);
  jump();
}

APART static void once(void) {
  if (Round & 2) {
    if (!__builtin_setjmp(BuiltinTarget)) {
      ADDRESS(__builtin_alloca(Round % 48));
      leave();
    }
  } else if (!setjmp(Target)) {
    leave();
  }
}

void THIS(Loop)(void) {
  for (Round = 0; Round < 200; ++Round) {
    GUARDED(once());
    through(noteDepths);
  }
}

#ifndef PREBUILT
static void leaveChild(void) {
  scribble();
  _exit(3);
}

int main(void) {
  ourLoop();
  theirLoop();
  uintptr_t Depth = prebuiltDepth();
  int Status = 0;
  GUARDED(if (vfork() == 0) through(leaveChild)); // NOLINT
  EXPECT(wait(&Status) > 0 && WEXITSTATUS(Status) == 3);
  EXPECT(Depth == prebuiltDepth());
  return 0;
}
#endif
