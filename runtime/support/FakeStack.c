//===- FakeStack.c - A faster sweep of ASan's fake stack ------------------===//
//
// To catch use after return, ASan keeps locals in fake frames. After every
// longjmp or throw it looks for the frames that were abandoned, by testing
// 32,768 one-byte flags one at a time. In an interpreter that handles errors
// so, this is half of the run time, and every variant pays it.
//
// mvx-cc links this function in place of FakeStack::GC. It frees and poisons
// the same frames at the same moment, but skips 64 clear flags at a time. It
// knows the layout of the runtime's class; test/detection/abandoned-frames.test
// holds it to the stock runtime's behaviour.
//
//===----------------------------------------------------------------------===//

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  SizeClasses = 11,
  SmallestFrameLog = 6,
  FlagsOffset = 4096,
  FlagsAtOnce = 64,
};

/// From FlagsOffset on, it has a flag for each frame, and then the frames. Each
/// size class has 1 << SizeLog bytes of frames, twice as large as the last's.
struct FakeStack {
  uintptr_t Hints[SizeClasses];
  uintptr_t SizeLog;
  bool NeedsSweep;
};

struct FakeFrame {
  uintptr_t Header[3];
  uintptr_t RealStack;
};

// With ASan's shared runtime these are absent, and nothing here is called.
#define INTERNAL(Symbol) __asm__(Symbol) __attribute__((weak))
void *currentThread(void) INTERNAL("_ZN6__asan16GetCurrentThreadEv");
uintptr_t stackTop(void *) INTERNAL("_ZN6__asan10AsanThread9stack_topEv");
uintptr_t stackBottom(void *)
    INTERNAL("_ZN6__asan10AsanThread12stack_bottomEv");
uintptr_t frameAround(struct FakeStack *, uintptr_t, uintptr_t *, uintptr_t *)
    INTERNAL("_ZN6__asan9FakeStack17AddrIsInFakeStackEmPmS1_");

void __asan_get_shadow_mapping(size_t *Scale, size_t *Offset);
void __asan_set_shadow_f5(uintptr_t Shadow, size_t Size);

/// Builds of the runtime differ in whether they align the frames.
static uintptr_t firstFrame(struct FakeStack *Stack, uintptr_t AfterFlags) {
  const uintptr_t Alignment = 1UL << (SmallestFrameLog + SizeClasses - 1);
  uintptr_t Begin, End;
  if (frameAround(Stack, AfterFlags, &Begin, &End))
    return AfterFlags;
  return (AfterFlags + Alignment - 1) & -Alignment;
}

static bool areClear(const unsigned char *Flags) {
  uint64_t Any = 0;
  for (unsigned I = 0; I != FlagsAtOnce; I += sizeof Any) {
    uint64_t Word;
    __builtin_memcpy(&Word, Flags + I, sizeof Word);
    Any |= Word;
  }
  return !Any;
}

void __mvx_sweep_fake_stack(struct FakeStack *Stack, uintptr_t RealStack) {
  // On a signal stack or a fiber, addresses say nothing of which frames live.
  void *Thread = currentThread();
  if (!Thread)
    return;
  uintptr_t Bottom = stackBottom(Thread);
  if (RealStack < Bottom || RealStack > stackTop(Thread))
    return;

  size_t Scale, Offset;
  __asan_get_shadow_mapping(&Scale, &Offset);
  unsigned char *Flags = (unsigned char *)Stack + FlagsOffset;
  size_t Count = (size_t)1 << (Stack->SizeLog - SmallestFrameLog);
  uintptr_t Frames = firstFrame(Stack, (uintptr_t)Flags + 2 * Count);
  for (unsigned Class = 0; Class != SizeClasses; ++Class) {
    size_t Size = (size_t)1 << (SmallestFrameLog + Class);
    for (size_t I = 0; I < Count; ++I) {
      while (I % FlagsAtOnce == 0 && I + FlagsAtOnce < Count &&
             areClear(Flags + I))
        I += FlagsAtOnce;
      if (!Flags[I])
        continue;
      uintptr_t Frame = Frames + I * Size;
      uintptr_t Owner = ((struct FakeFrame *)Frame)->RealStack;
      if (Bottom < Owner && Owner < RealStack) {
        Flags[I] = 0;
        __asan_set_shadow_f5((Frame >> Scale) + Offset, Size >> Scale);
      }
    }
    Flags += Count;
    Frames += Count * Size;
    Count /= 2;
  }
  Stack->NeedsSweep = false;
}
