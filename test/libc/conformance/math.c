// RUN: %S/Inputs/compare %s %t -msse2
// The math library in all three precisions: values, errno, complex numbers and
// the floating-point environment. The last digits may differ between libraries.
#define _GNU_SOURCE
#include <complex.h>
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

static void show(long double Value, int Digits) {
  int Error = errno;
  printf(" %.*Lg/%d", Digits, isnan(Value) ? NAN : Value, Error);
  errno = 0;
}

#define ALL(Name, ...)                                                         \
  for (size_t N = 0; N < sizeof Inputs / sizeof Inputs[0]; ++N) {              \
    double X = Inputs[N];                                                      \
    printf("\n" #Name "(%g)", X);                                              \
    errno = 0;                                                                 \
    show(Name##f(__VA_ARGS__), 4);                                             \
    show(Name(__VA_ARGS__), 12);                                               \
    show(Name##l(__VA_ARGS__), 15);                                            \
  }

static const double Inputs[] = {0, 0.375, 1, -1, 2.5, -7.25, 20000, NAN};

// clang-format off
static void realFunctions(void) {
  ALL(sin, X) ALL(cos, X) ALL(tan, X) ALL(asin, X) ALL(acos, X) ALL(atan, X)
  ALL(sinh, X) ALL(cosh, X) ALL(tanh, X) ALL(asinh, X) ALL(acosh, X)
  ALL(atanh, X) ALL(exp, X) ALL(exp, -X) ALL(exp2, X) ALL(expm1, X) ALL(log, X)
  ALL(log2, X) ALL(log10, X) ALL(log1p, X) ALL(sqrt, X) ALL(cbrt, X) ALL(erf, X)
  ALL(erfc, X / 4096) ALL(lgamma, X) ALL(tgamma, X) ALL(floor, X) ALL(ceil, X)
  ALL(round, X) ALL(trunc, X) ALL(rint, X) ALL(nearbyint, X) ALL(logb, X)
  ALL(pow, X, -1.5) ALL(pow, 10, X) ALL(atan2, X, -2) ALL(hypot, X, 3)
  ALL(fmod, 10, X) ALL(remainder, X, 2) ALL(fmin, X, 1) ALL(fdim, X, 1)
  ALL(copysign, 2, X) ALL(fma, X, 3, 1) ALL(ldexp, X, 20000) ALL(scalbn, X, 3)
  ALL(roundeven, X) ALL(roundeven, X + 0.5) ALL(cabs, X + 2.0i) ALL(carg, X + 2.0i)
}
// clang-format on

int main(void) {
  realFunctions();
  int Exponent;
  double Whole;
  double Fraction = frexp(48, &Exponent) + modf(3.25, &Whole);
  printf("\n%g %d %g %ld %lld %.10g %a\n", Fraction, Exponent, Whole,
         lround(-2.5), llrint(1e15), j0(1), nextafter(1, 2));
  double complex Z = cpow(csqrt(-4), cexp(0.5i)) / clog(3 + 1.0i);
  printf("%.10g %.10g %.10Lg\n", creal(Z), cimag(Z), creall(csinl(Z)));

  volatile double One = 1;
  volatile long double LongOne = 1;
  fenv_t Saved;
  feholdexcept(&Saved);
  for (int Mode = 0; Mode <= FE_TOWARDZERO; Mode += FE_DOWNWARD) {
    fesetround(Mode);
    printf("%x %a %La %g\n", fegetround(), One / 10, LongOne / 10, rint(-2.5));
  }
  fesetenv(&Saved);
  feclearexcept(FE_ALL_EXCEPT);
  LongOne /= 0;
  feraiseexcept(FE_INVALID);
  printf("%x %x\n", fegetround(), fetestexcept(FE_ALL_EXCEPT));
  feclearexcept(FE_INVALID);
  printf("%x\n", fetestexcept(FE_ALL_EXCEPT));
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_OVERFLOW);
  printf("%x\n", fedisableexcept(FE_ALL_EXCEPT));
  return 0;
}
