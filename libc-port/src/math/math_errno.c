/* musl's math functions report errors through the floating-point flags alone,
 * while programs written for glibc test errno. These wrappers tell the error
 * from the result: a NaN from numbers is a domain error, and an infinity or an
 * underflow to zero from finite numbers is a range error. */
#include <errno.h>
#include <features.h>

#define SET_ERRNO(result, x, y, mayUnderflow)                                  \
  do {                                                                         \
    if (__builtin_expect(!__builtin_isfinite(result), 0)) {                    \
      if (__builtin_isnan(result) && !__builtin_isunordered(x, y))             \
        errno = EDOM;                                                          \
      else if (__builtin_isfinite(x) && __builtin_isfinite(y))                 \
        errno = ERANGE;                                                        \
    } else if ((mayUnderflow) && (result) == 0 && (x) != 0 &&                  \
               __builtin_isfinite(x) && __builtin_isfinite(y)) {               \
      errno = ERANGE;                                                          \
    }                                                                          \
  } while (0)

/* The wrappers are weak, so that a program may define some names itself. */
#define WRAP(Type, name, parameters, arguments, y, mayUnderflow)               \
  Type __musl_##name parameters;                                               \
  weak Type name parameters {                                                  \
    Type result = __musl_##name arguments;                                     \
    SET_ERRNO(result, x, y, mayUnderflow);                                     \
    return result;                                                             \
  }

#define UNARY(Type, name, under) WRAP(Type, name, (Type x), (x), x, under)
#define BINARY(Type, name, under)                                              \
  WRAP(Type, name, (Type x, Type y), (x, y), y, under)
#define SCALING(Type, name, under)                                             \
  WRAP(Type, name, (Type x, int n), (x, n), x, under)

#define MVX_MATH_FUNCTION(name, shape, mayUnderflow)                           \
  shape(double, name, mayUnderflow) shape(float, name##f, mayUnderflow)        \
      shape(long double, name##l, mayUnderflow)
#include "math_functions.def"
