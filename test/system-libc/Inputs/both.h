// For tests whose one half is prebuilt: see the script `mixed`.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "../../passes/reverse-stack/Inputs/check.h"
#include <stdbool.h>

APART static uintptr_t deeperFrame(void) {
  char Local = 0;
  return ADDRESS(&Local); // NOLINT(clang-analyzer-core.StackAddressEscape)
}

// Which way the stack grows where this file's code is running.
APART static bool growsUp(void) {
  char Local = 0;
  return ADDRESS(&Local) < deeperFrame();
}

#ifdef __REVERSE_STACK__
#define EXPECT_DIRECTION() EXPECT(growsUp())
#else
#define EXPECT_DIRECTION() EXPECT(!growsUp())
#endif

// Runs a statement, and checks that it leaves the frame alone.
#define GUARDED(...)                                                           \
  do {                                                                         \
    volatile uintptr_t Guard[12];                                              \
    for (int Index = 0; Index < 12; ++Index)                                   \
      Guard[Index] = (uintptr_t)&Guard[Index];                                 \
    __VA_ARGS__;                                                               \
    for (int Index = 0; Index < 12; ++Index)                                   \
      EXPECT(Guard[Index] == (uintptr_t)&Guard[Index]);                        \
  } while (0)

typedef void Action(void);

// Calls from prebuilt code, and says how deep its stack is.
void through(Action *Function);
uintptr_t prebuiltDepth(void);

#ifdef PREBUILT
void through(Action *Function) { GUARDED(Function()); }
uintptr_t prebuiltDepth(void) { return deeperFrame(); }
#endif
