// RUN: %S/Inputs/compare %s %t
// Every conversion of printf, under every combination of flags.
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <wchar.h>

#define COUNT(Array) (sizeof(Array) / sizeof(Array)[0])

static void sweep(const char *Prefix) {
  static const double Reals[] = {
      0,    -0.0,  1,       0.1,     2.5,    1.999,     -1234.5678, 999999.4,
      1e-5, 1e100, DBL_MAX, DBL_MIN, 5e-324, -3.1e-310, INFINITY,   NAN};
  char Format[32];
  for (const char *Letter = "dxXou"; *Letter; ++Letter) {
    snprintf(Format, sizeof Format, "%%%s%c|", Prefix, *Letter);
    printf("\n%s ", Format);
    for (int Value = -255; Value < 300; Value += 255)
      printf(Format, Value);
  }
  for (const char *Letter = "eEfgaA"; *Letter; ++Letter) {
    snprintf(Format, sizeof Format, "%%%s%c|", Prefix, *Letter);
    printf("\n%s ", Format);
    for (size_t I = 0; I < COUNT(Reals); ++I)
      printf(Format, Reals[I]);
    snprintf(Format, sizeof Format, "%%%sL%c|", Prefix, *Letter);
    printf("\n%s ", Format);
    for (size_t I = 0; I < COUNT(Reals); ++I)
      printf(Format, Reals[I] / 3.0L);
  }
}

int main(void) {
  static const char *const Flags[] = {"", "-", "+", " ", "#", "0", "+#0"};
  static const char *const Sizes[] = {"", "12", ".0", ".1", "25.9", ".20"};
  for (size_t I = 0; I < COUNT(Flags); ++I)
    for (size_t J = 0; J < COUNT(Sizes); ++J) {
      char Prefix[16];
      snprintf(Prefix, sizeof Prefix, "%s%s", Flags[I], Sizes[J]);
      sweep(Prefix);
    }
  printf("\n%hhd %hd %ld %lld %jd %zu %td\n", 300, 70000, -1L, -1LL << 40,
         INTMAX_MIN, sizeof(int), (ptrdiff_t)-3);
  printf("%qd %Lu %Zu %'d\n", 1LL << 40, 1ULL << 41, sizeof(int), 1234567);
  printf("%" PRId64 " %" PRIxPTR " %" PRIuFAST16 " %zu\n", INT64_MAX,
         UINTPTR_MAX, UINT_FAST16_MAX, sizeof(int_fast32_t));
  printf("%p|%8p|%p|%-8p|\n", (void *)0, (void *)0, (void *)0x1234, (void *)1);
  printf("%s|%.3s|%5c|%ls|%lc|\n", (char *)0, (char *)0, 'x', L"wide", L'w');
  printf("%La %Lg %Le\n", LDBL_MIN / 16, LDBL_MAX, LDBL_TRUE_MIN);
  printf("%11$d %10$d %9$d%8$d%7$d%6$d%5$d%4$d %3$*2$.*1$d\n", 3, 6, 7, 4, 5, 6,
         7, 8, 9, 10, 11);
  printf("100%! %y %5%\n");
  errno = ENOENT;
  int Written = 0;
  printf("%m%n\n", &Written);
  char Short[4];
  printf("%d %d %s\n", Written, snprintf(Short, sizeof Short, "%d", 123456),
         Short);
  return 0;
}
