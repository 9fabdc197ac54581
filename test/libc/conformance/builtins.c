// RUN: %S/Inputs/compare %s %t -O1 -latomic
// The helper routines that compiled code calls.
#include <complex.h>
#include <stdio.h>

struct Wide {
  int Words[10];
};

int main(void) {
  volatile long long Big = -0x123456789abcdefLL, Small = 1000003;
  printf("%lld %lld %llu %llu\n", Big / Small, Big % Small,
         (unsigned long long)Big / Small, (unsigned long long)Big % Small);
  long long Product;
  printf("%d\n", __builtin_mul_overflow(Big, Small, &Product));
#ifdef __SIZEOF_INT128__
  volatile __int128 Huge = (__int128)Big * Big;
  volatile double Real = (double)Huge;
  printf("%lld %lld %a %La\n", (long long)(Huge / Big),
         (long long)((unsigned __int128)Huge % Small), Real, (long double)Huge);
  printf("%lld\n", (long long)((__int128)Real >> 60));
  volatile _Float16 Half = 0.1;
  printf("%a\n", (double)(_Float16)(Half * Half + (_Float16)Real / 1e38));
#endif
  volatile __float128 Quad = (__float128)Big / Small;
  Quad += (long double)Small / 3;
  printf("%La %a %d %lld\n", (long double)(Quad * Quad - 1), (double)(Quad + 1),
         Quad < 0, (long long)Quad);

  volatile double complex A = 1.5 + 2.0i, B = -3 + 0.25i;
  volatile float complex F = A;
  volatile long double complex L = B;
  printf("%.12g %.12g %.5g %.12Lg\n", creal(A * B), cimag(A / B),
         crealf(F / (F + 1)), cimagl(L * L / A));
  volatile int Power = 7;
  printf("%g %g %Lg\n", __builtin_powi(1.5, Power), __builtin_powif(2, -Power),
         __builtin_powil(3, Power));

  static struct Wide Shared, New = {{1, 2, 3}}, Old;
  __atomic_store(&Shared, &New, __ATOMIC_SEQ_CST);
  int Swapped = __atomic_compare_exchange(&Shared, &Old, &New, 0,
                                          __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  printf("%d %d\n", Swapped, Old.Words[2]);
  printf("%d %d\n", !__builtin_cpu_supports("sse2"),
         !__builtin_cpu_supports("avx2"));
  return 0;
}
