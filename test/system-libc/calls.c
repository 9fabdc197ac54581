// Every kind of call, in both directions. tools/callgen has the signatures.
// RUN: %mixed %t %s

#include "Inputs/both.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <threads.h>
#include <unistd.h>

struct Wide {
  _Alignas(256) long Words[40];
};

// Each side defines these under its own prefix, and calls the other's.
#define DECLARE(Side)                                                          \
  long Side##Many(long, long, long, long, long, long, long, long double);      \
  long Side##Wide(char, struct Wide);                                          \
  long Side##Sum(int, ...);                                                    \
  __attribute__((ms_abi)) long Side##Windows(int, ...);                        \
  __attribute__((preserve_most)) long Side##Most(long);                        \
  long Side##Tail(long, long, long, long, long, long, long, long double);      \
  void Side##Check(void);
DECLARE(our)
DECLARE(their)

#ifdef PREBUILT
#define THIS(Name) their##Name
#define OTHER(Name) our##Name
#else
#define THIS(Name) our##Name
#define OTHER(Name) their##Name
#endif

long THIS(Many)(long A, long B, long C, long D, long E, long F, long G,
                long double H) {
  EXPECT_DIRECTION();
  return A + B + C + D + E + F + 10 * G + (long)(100 * H);
}

long THIS(Wide)(char First, struct Wide Value) {
  scribble();
  EXPECT(ADDRESS(&Value) % 256 == 0);
  return First + Value.Words[0] + Value.Words[39];
}

long THIS(Sum)(int Count, ...) {
  va_list List;
  va_start(List, Count);
  scribble();
  long Sum = 0;
  while (Count--)
    Sum += va_arg(List, long) + (long)va_arg(List, double);
  va_end(List);
  return Sum;
}

__attribute__((ms_abi)) long THIS(Windows)(int Count, ...) {
  __builtin_ms_va_list List;
  __builtin_ms_va_start(List, Count);
  long Sum = 0;
  while (Count--)
    Sum += __builtin_va_arg(List, long);
  __builtin_ms_va_end(List);
  return Sum;
}

__attribute__((preserve_most)) long THIS(Most)(long Value) { return Value + 1; }

long THIS(Tail)(long A, long B, long C, long D, long E, long F, long G,
                long double H) {
  return OTHER(Many)(A, B, C, D, E, F, G, H);
}

#define TEN 1L, 2., 1L, 2., 1L, 2., 1L, 2., 1L, 2.

void THIS(Check)(void) {
  long (*volatile Sum)(int, ...) = OTHER(Sum);
  struct Wide Value = {{[0] = 5, [39] = 7}};
  GUARDED(EXPECT(OTHER(Many)(1, 1, 1, 1, 1, 1, 2, 3) == 326));
  GUARDED(EXPECT(OTHER(Tail)(1, 1, 1, 1, 1, 1, 2, 3) == 326));
  GUARDED(EXPECT(OTHER(Wide)(1, Value) == 13));
  GUARDED(EXPECT(OTHER(Sum)(1, 1L, 2.) == 3));
  GUARDED(EXPECT(Sum(20, TEN, TEN, TEN, TEN) == 60));
  GUARDED(EXPECT(THIS(Sum)(20, TEN, TEN, TEN, TEN) == 60));
  GUARDED(EXPECT(OTHER(Windows)(6, 1L, 2L, 3L, 4L, 5L, 6L) == 21));
  register long Kept __asm__("r10") = 9;
  __asm__ volatile("" : "+r"(Kept));
  long Result = OTHER(Most)(1);
  __asm__ volatile("" : "+r"(Kept));
  EXPECT(Result == 2 && Kept == 9);
}

void *addressOfOurCheck(void);

#ifdef PREBUILT
void *addressOfOurCheck(void) { return (void *)ourCheck; }
#else
static int Stage;

__attribute__((constructor)) static void before(void) {
  EXPECT_DIRECTION();
  Stage = 1;
}

static void atExit(void) {
  EXPECT_DIRECTION();
  Stage = 2;
}

__attribute__((destructor)) static void after(void) {
  _exit(Stage == 2 ? 0 : 1);
}

static void *posixThread(void *Argument) {
  EXPECT_DIRECTION();
  theirCheck();
  return Argument;
}

static int standardThread(void *Argument) {
  EXPECT_DIRECTION();
  return -7;
}

// The loader calls this before it has relocated the program.
static Action *choose(void) { return growsUp() ? ourCheck : theirCheck; }
void chosen(void) __attribute__((ifunc("choose")));

__attribute__((naked)) static long viaStack(long Value) {
  __asm__("push %rdi; sub $512, %rsp; movq $0, (%rsp); add $512, %rsp;"
          "pop %rax; ret");
}

int main(void) {
  EXPECT_DIRECTION();
  EXPECT(Stage == 1 && atexit(atExit) == 0);
  ourCheck();
  theirCheck();
  chosen();
  GUARDED(EXPECT(viaStack(4) == 4));

  EXPECT(addressOfOurCheck() == (void *)ourCheck);
  EXPECT(dlsym(RTLD_DEFAULT, "ourCheck") == (void *)ourCheck);
  ((Action *)dlsym(RTLD_DEFAULT, "theirCheck"))();

  pthread_t Posix;
  void *Result = NULL;
  EXPECT(pthread_create(&Posix, NULL, posixThread, &Stage) == 0);
  EXPECT(pthread_join(Posix, &Result) == 0 && Result == &Stage);
  thrd_t Standard;
  int Status = 0;
  EXPECT(thrd_create(&Standard, standardThread, NULL) == thrd_success);
  EXPECT(thrd_join(Standard, &Status) == thrd_success && Status == -7);
  return 1;
}
#endif
