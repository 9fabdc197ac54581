/* The compiler's helpers for complex division. compiler-rt's overflow or
 * underflow near the ends of a type's range, where libgcc's, which programs get
 * with glibc, do not. These keep the exponents apart from the arithmetic. */
#include <complex.h>
#include <math.h>

typedef long double Real;

/* fraction * 2^exponent */
typedef struct {
  Real fraction;
  int exponent;
} Scaled;

static Scaled product(Real x, Real y) {
  int ex, ey;
  Real fraction = frexpl(x, &ex) * frexpl(y, &ey);
  return (Scaled){fraction, ex + ey};
}

static Scaled sum(Scaled x, Scaled y) {
  if (x.fraction == 0 || (y.fraction != 0 && y.exponent > x.exponent)) {
    Scaled larger = y;
    y = x;
    x = larger;
  }
  /* Anything further down is lost in rounding, and must not underflow. */
  int shift = y.exponent - x.exponent < -200 ? -200 : y.exponent - x.exponent;
  return (Scaled){x.fraction + scalbnl(y.fraction, shift), x.exponent};
}

static Real quotient(Scaled x, Scaled y) {
  return scalbnl(x.fraction / y.fraction, x.exponent - y.exponent);
}

/* 1 for an infinity and 0 for anything else, with the sign kept. */
static Real direction(Real x) { return copysignl(isinf(x) ? 1 : 0, x); }

/* Enough for float and double, whose squares fit a long double, and for zeros
 * and infinities, which follow Annex G of the C standard. */
static long double complex dividePlainly(Real a, Real b, Real c, Real d) {
  Real norm = c * c + d * d;
  Real x = (a * c + b * d) / norm, y = (b * c - a * d) / norm;
  if (!isnan(x) || !isnan(y))
    return CMPLXL(x, y);
  if (c == 0 && d == 0 && !(isnan(a) && isnan(b)))
    return CMPLXL(copysignl(INFINITY, c) * a, copysignl(INFINITY, c) * b);

  Real scale;
  if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d)) {
    a = direction(a);
    b = direction(b);
    scale = INFINITY;
  } else if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) {
    c = direction(c);
    d = direction(d);
    scale = 0;
  } else {
    return CMPLXL(x, y);
  }
  return CMPLXL(scale * (a * c + b * d), scale * (b * c - a * d));
}

float complex __divsc3(float a, float b, float c, float d) {
  return (float complex)dividePlainly(a, b, c, d);
}

double complex __divdc3(double a, double b, double c, double d) {
  return (double complex)dividePlainly(a, b, c, d);
}

long double complex __divxc3(Real a, Real b, Real c, Real d) {
  if (!isfinite(a) || !isfinite(b) || !isfinite(c) || !isfinite(d) ||
      (c == 0 && d == 0))
    return dividePlainly(a, b, c, d);
  Scaled norm = sum(product(c, c), product(d, d));
  return CMPLXL(quotient(sum(product(a, c), product(b, d)), norm),
                quotient(sum(product(b, c), product(-a, d)), norm));
}
