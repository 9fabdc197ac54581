// Complex division is right at the ends of each type's range.
// RUN: %flavours %s %t
// RUN: %on-each %t

#include <complex.h>
#include <float.h>
#include <math.h>

#define DIVIDES(Type, Huge, Tiny)                                              \
  ({                                                                           \
    volatile Type complex big = __builtin_complex((Type)(Huge), (Type)(Huge)), \
                          small =                                              \
                              __builtin_complex((Type)(Tiny), (Type)(Tiny)),   \
                          zero = 0,                                            \
                          endless =                                            \
                              __builtin_complex((Type)(INFINITY), (Type)(1));  \
    big / big == 1 && small / small == 1 &&                                    \
        big / conjl(big) == I &&isinf(creall(small / zero)) &&                 \
        small / endless == 0 && isinf(creall(endless / small));                \
  })

int main(void) {
  if (!DIVIDES(float, FLT_MAX, FLT_MIN))
    return 1;
  if (!DIVIDES(double, DBL_MAX, DBL_MIN))
    return 2;
  return DIVIDES(long double, LDBL_MAX, LDBL_MIN) ? 0 : 3;
}
