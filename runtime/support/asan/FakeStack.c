//===- FakeStack.c - ASan's fake stack, with less work --------------------===//
//
// To catch use after return, ASan keeps locals in fake frames. Every variant
// pays for those, so mvx-cc links these functions in place of two of the
// runtime's. They hand out, free and poison the same frames at the same
// moments:
//
//   - A small frame's shadow is written in line.
//   - After every longjmp or throw, ASan looks for abandoned frames by testing
//     32,768 flags one at a time. We test only those that may be set.
//
// They know the layout of the runtime's class. The tests in test/detection hold
// them to the stock runtime's behaviour.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/Zone.h"
#include "runtime/support/asan/Chunk.h"

enum {
  SizeClasses = 11,
  SmallestFrameLog = 6,
  FlagsOffset = 4096,
  GroupsInClass = 128,
  RightRedZoneMark = 0xf3,
};

/// From FlagsOffset on, it has a flag for each frame, and then the frames. Each
/// size class has 1 << SizeLog bytes of frames, twice as large as the last's.
struct FakeStack {
  uintptr_t Hints[SizeClasses];
  uintptr_t SizeLog;
  bool NeedsSweep;

  /// Ours, in the unused part of the first page: the first frame, the hints at
  /// the last sweep, and which groups of flags it left with one set.
  _Alignas(1024) uintptr_t Frames;
  uintptr_t SweptTo[SizeClasses];
  bool IsBusy[SizeClasses][GroupsInClass];
};
_Static_assert(sizeof(struct FakeStack) <= FlagsOffset, "it must fit");

struct FakeFrame {
  uintptr_t Header[3];
  uintptr_t RealStack;
};

void *currentThread(void) INTERNAL("_ZN6__asan16GetCurrentThreadEv");
uintptr_t stackTop(void *) INTERNAL("_ZN6__asan10AsanThread9stack_topEv");
uintptr_t stackBottom(void *)
    INTERNAL("_ZN6__asan10AsanThread12stack_bottomEv");
uintptr_t frameAround(struct FakeStack *, uintptr_t, uintptr_t *, uintptr_t *)
    INTERNAL("_ZN6__asan9FakeStack17AddrIsInFakeStackEmPmS1_");

struct FakeStack *__asan_get_current_fake_stack(void);
void __asan_set_shadow_f5(uint8_t *Shadow, size_t Size);

/// Builds of the runtime differ in whether they align the frames.
static uintptr_t firstFrame(struct FakeStack *Stack, uintptr_t AfterFlags) {
  const uintptr_t Alignment = 1UL << (SmallestFrameLog + SizeClasses - 1);
  uintptr_t Begin, End;
  if (frameAround(Stack, AfterFlags, &Begin, &End))
    return AfterFlags;
  return (AfterFlags + Alignment - 1) & -Alignment;
}

INLINE size_t framesIn(const struct FakeStack *Stack, unsigned Class) {
  return (size_t)1 << (Stack->SizeLog - SmallestFrameLog - Class);
}

INLINE uint8_t *flagsOf(struct FakeStack *Stack, unsigned Class) {
  return (uint8_t *)Stack + FlagsOffset +
         2 * (framesIn(Stack, 0) - framesIn(Stack, Class));
}

INLINE uintptr_t endOfFlags(struct FakeStack *Stack) {
  return (uintptr_t)Stack + FlagsOffset + 2 * framesIn(Stack, 0);
}

/// Returns 0 to leave the frame to the runtime.
INLINE uintptr_t takeFrame(unsigned Class, size_t Size) {
  struct FakeStack *Stack = __asan_get_current_fake_stack();
  if (!Stack || Stack->NeedsSweep)
    return 0;
  if (!LIKELY(Stack->Frames))
    Stack->Frames = firstFrame(Stack, endOfFlags(Stack));
  size_t Index = Stack->Hints[Class] & (framesIn(Stack, Class) - 1);
  volatile uint8_t *Flag = flagsOf(Stack, Class) + Index;
  if (*Flag)
    return 0;
  // A signal handler's frames are gone again before this goes on.
  *Flag = 1;
  ++Stack->Hints[Class];
  size_t Whole = (size_t)1 << (SmallestFrameLog + Class);
  uintptr_t Frame =
      Stack->Frames + ((uintptr_t)Class << Stack->SizeLog) + Index * Whole;
  __builtin_prefetch((void *)(Frame + 2 * Whole), 1);
  ((struct FakeFrame *)Frame)->RealStack =
      (uintptr_t)__builtin_frame_address(0);
  ((volatile uint8_t **)(Frame + Whole))[-1] = Flag;
  // A frame has more than half of its class's size, or is the smallest.
  uint8_t *Shadow = shadowOf(Frame);
  size_t Half = Whole / Granule / 2;
  fill(Shadow + Half, RightRedZoneMark, Half);
  fill(Shadow, 0, Half);
  fill(Shadow + Size / Granule - Half, 0, Half);
  return Frame;
}

#define SMALL_FRAMES(Class)                                                    \
  uintptr_t __real___asan_stack_malloc_##Class(size_t Size);                   \
  uintptr_t __wrap___asan_stack_malloc_##Class(size_t Size) {                  \
    uintptr_t Frame = takeFrame(Class, Size);                                  \
    return LIKELY(Frame) ? Frame : __real___asan_stack_malloc_##Class(Size);   \
  }
SMALL_FRAMES(0)
SMALL_FRAMES(1)
SMALL_FRAMES(2)
SMALL_FRAMES(3)
SMALL_FRAMES(4)

/// Frees the frames of \p Class whose owners lie between the two addresses.
static void sweepClass(struct FakeStack *Stack, unsigned Class,
                       uintptr_t Frames, uintptr_t Bottom,
                       uintptr_t RealStack) {
  size_t Count = framesIn(Stack, Class);
  size_t Size = (size_t)1 << (SmallestFrameLog + Class);
  size_t Group = Count > 64 * GroupsInClass ? Count / GroupsInClass
                 : Count > 64               ? 64
                                            : Count;
  unsigned GroupLog = __builtin_ctzl(Group);
  bool *IsBusy = Stack->IsBusy[Class];
  uintptr_t From = Stack->SweptTo[Class], To = Stack->Hints[Class];
  for (uintptr_t At = From & -Group; At < To && At < From + Count; At += Group)
    IsBusy[(At & (Count - 1)) >> GroupLog] = true;
  Stack->SweptTo[Class] = To;

  uint8_t *Flags = flagsOf(Stack, Class);
  for (size_t First = 0; First != Count; First += Group) {
    if (!IsBusy[First >> GroupLog])
      continue;
    bool AnyLives = false;
    for (size_t I = First; I != First + Group; ++I) {
      if (I % 8 == 0 && Group >= 8 && !*(uint64_t *)&Flags[I])
        I += 7;
      if (!Flags[I])
        continue;
      uintptr_t Frame = Frames + I * Size;
      uintptr_t Owner = ((struct FakeFrame *)Frame)->RealStack;
      if (Bottom < Owner && Owner < RealStack) {
        Flags[I] = 0;
        __asan_set_shadow_f5(shadowOf(Frame), Size / Granule);
      }
      AnyLives |= Flags[I];
    }
    IsBusy[First >> GroupLog] = AnyLives;
  }
}

void __mvx_sweep_fake_stack(struct FakeStack *Stack, uintptr_t RealStack) {
  // On a signal stack or a fiber, addresses say nothing of which frames live.
  void *Thread = currentThread();
  if (!Thread)
    return;
  uintptr_t Bottom = stackBottom(Thread);
  if (RealStack < Bottom || RealStack > stackTop(Thread))
    return;

  uintptr_t Frames = firstFrame(Stack, endOfFlags(Stack));
  for (unsigned Class = 0; Class != SizeClasses; ++Class)
    sweepClass(Stack, Class, Frames + ((uintptr_t)Class << Stack->SizeLog),
               Bottom, RealStack);
  Stack->NeedsSweep = false;
}
