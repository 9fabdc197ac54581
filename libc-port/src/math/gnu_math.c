/* Functions of glibc's libm that musl lacks. The compiler calls roundeven for
 * its builtin, and old programs call the others without <math.h>. */
#include <features.h>

double round(double);
float roundf(float);
long double roundl(long double);

/* round takes a tie away from zero; rounding half of it finds the even one. */
#define DEFINE(Type, suffix)                                                   \
  weak Type roundeven##suffix(Type x) {                                        \
    Type nearest = round##suffix(x);                                           \
    int isTie = __builtin_fabsl(nearest - x) == 0.5L;                          \
    return isTie ? 2 * round##suffix(x / 2) : nearest;                         \
  }                                                                            \
  weak int isnan##suffix(Type x) { return __builtin_isnan(x); }                \
  weak int isinf##suffix(Type x) { return __builtin_isinf_sign(x); }

DEFINE(double, )
DEFINE(float, f)
DEFINE(long double, l)
