/* Prints the nanoseconds that each kind of call takes. It is compiled three
 * times: as the callers, with -DCALLEE=near, and by stock clang with
 * -DCALLEE=prebuilt. */
typedef long Function(long);
Function near, prebuilt;
long repeat_prebuilt(Function *Target, long Count);

#ifdef CALLEE
#define JOIN(A, B) A##B
#define REPEAT(Name) JOIN(repeat_, Name)

long CALLEE(long Value) { return Value + 1; }

long REPEAT(CALLEE)(Function *Target, long Count) {
  long Value = 0;
  while (Count--)
    Value = Target(Value);
  return Value;
}
#else
#include <stdio.h>
#include <time.h>

enum { Calls = 2000000, Rounds = 40 };
long repeat_near(Function *Target, long Count);

static double now(void) {
  struct timespec Time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &Time);
  return (double)Time.tv_sec * 1e9 + (double)Time.tv_nsec;
}

#define MEASURE(Name, ...)                                                     \
  do {                                                                         \
    double Best = 1e18;                                                        \
    for (int Round = 0; Round < Rounds; ++Round) {                             \
      double Start = now();                                                    \
      __VA_ARGS__;                                                             \
      double Taken = now() - Start;                                            \
      Best = Taken < Best ? Taken : Best;                                      \
    }                                                                          \
    printf("%s\t%f\n", Name, Best / Calls);                                    \
  } while (0)

int main(void) {
  MEASURE("To another file", for (long I = 0; I < Calls;) I = near(I));
  MEASURE("By pointer", repeat_near(near, Calls));
#ifndef __dietlibc__
  MEASURE("To prebuilt code", for (long I = 0; I < Calls;) I = prebuilt(I));
  MEASURE("From prebuilt code", repeat_prebuilt(near, Calls));
#endif
  return 0;
}
#endif
