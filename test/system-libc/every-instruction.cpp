// The trap flag raises a signal after every instruction of every kind of
// crossing. The handler uses both stacks, and must find its way back to main.
// RUN: %mixed --alone %t %s

#include "Inputs/both.h"
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <ucontext.h>
#include <unwind.h>

void setTrapFlag(bool On), throwFromPrebuilt(), install(void (*Handler)(int));
struct Many {
  long Words[20];
};
long theirMany(Many Value);
long callBack(long (*Function)(int, ...));

#ifdef PREBUILT
void setTrapFlag(bool On) {
  uint64_t Flags = __builtin_ia32_readeflags_u64();
  __builtin_ia32_writeeflags_u64(On ? Flags | 0x100 : Flags & ~0x100);
}
void throwFromPrebuilt() { throw 1; }
void install(void (*Handler)(int)) { signal(SIGTRAP, Handler); }
long theirMany(Many Value) { return Value.Words[9] + Value.Words[19]; }
long callBack(long (*Function)(int, ...)) {
  return Function(0, 1, 2, 3, 4, 5, 6, 7) + 1;
}
#else
static volatile long Signals;
static volatile bool CanUnwind;
static uintptr_t Outermost;

static uintptr_t lastFrame() {
  uintptr_t Last = 0;
  _Unwind_Backtrace(
      [](_Unwind_Context *Context, void *Out) {
        if (uintptr_t Address = _Unwind_GetIP(Context))
          *static_cast<uintptr_t *>(Out) = Address;
        return _URC_NO_REASON;
      },
      &Last);
  return Last;
}

static void handle(int) {
  EXPECT_DIRECTION();
  scribble();
  through(scribble);
  EXPECT(!CanUnwind || lastFrame() == Outermost);
  Signals = Signals + 1;
}

APART static long seventh(int First, ...) {
  va_list List;
  va_start(List, First);
  long Value = 0;
  for (int I = 0; I < 7; ++I)
    Value = va_arg(List, int);
  va_end(List);
  return Value;
}

APART static void calls() {
  GUARDED(through([] { GUARDED(prebuiltDepth()); }));
  Many Value = {};
  Value.Words[9] = Value.Words[19] = 3;
  GUARDED(EXPECT(theirMany(Value) == 6));
  GUARDED(EXPECT(callBack(seventh) == 8));
}

static jmp_buf Target;

APART static void exits() {
  GUARDED(if (!setjmp(Target)) through([] { longjmp(Target, 1); }));
  GUARDED(try { through([] { throwFromPrebuilt(); }); } catch (int){});
}

static void onContext() {
  setTrapFlag(true);
  calls();
  exits();
  setTrapFlag(false);
}

int main() {
  Outermost = lastFrame();
  install(handle);
  // The loader's lazy binding is not what is tested.
  calls();
  exits();

  CanUnwind = true;
  setTrapFlag(true);
  calls();
  CanUnwind = false;
  exits();
  setTrapFlag(false);

  // Downward code that runs in a local array of upward code.
  char Stack[1 << 16];
  ucontext_t Main, Other;
  getcontext(&Other);
  Other.uc_stack = {Stack, 0, sizeof Stack};
  Other.uc_link = &Main;
  makecontext(&Other, onContext, 0);
  GUARDED(swapcontext(&Main, &Other));
  EXPECT(Signals > 5000);
}
#endif
