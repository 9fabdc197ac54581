// RUN: %S/Inputs/compare %s %t
// Reading numbers: the strto family and scanf.
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  char Texts[] = "0,-0, 12abc,0x1f,0x,077,+,abc,2147483648,-2147483649,"
                 "99999999999999999999,1e,1e+5,.5,5.,0x1.8p-3,inf,-INFINITY,"
                 "nan,-nan,1e400,1e-400,0.1,9007199254740993,1e23,"
                 "1.7976931348623157e308,2.2250738585072014e-308";
  for (char *Text = strtok(Texts, ","); Text; Text = strtok(NULL, ",")) {
    char *End;
    errno = 0;
    double Real = strtod(Text, &End);
    printf("%s: %a %td %d", Text, Real, End - Text, errno);
    printf(" %a %La", strtof(Text, NULL), strtold(Text, NULL));
    errno = 0;
    long Whole = strtol(Text, &End, 0);
    printf(" %ld %td %d", Whole, End - Text, errno);
    printf(" %llu %jd", strtoull(Text, NULL, 16), strtoimax(Text, NULL, 36));
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    printf(" %d %ld\n", atoi(Text), atol(Text));
  }

  // Seeded doubles survive the trip through their shortest safe text.
  uint64_t Bits = 1;
  for (int I = 0; I < 5000; ++I) {
    Bits = (Bits * 6364136223846793005U + 1442695040888963407U) & ~(1ULL << 52);
    double Value;
    char Text[40];
    memcpy(&Value, &Bits, sizeof Value);
    snprintf(Text, sizeof Text, "%.17g", Value);
    if (strtod(Text, NULL) != Value)
      return 1;
  }

  int Number = 0, Used = 0;
  long long Large = 0;
  long double Real = 0;
  char Word[8] = "", *Rest = NULL;
  // NOLINTBEGIN(bugprone-unchecked-string-to-number-conversion)
  int Count = sscanf(" 0x1F,-12345678901 2.5e3 abc-def tail",
                     "%i,%Ld %Lf %7[a-c]-%*s%n %ms", &Number, &Large, &Real,
                     Word, &Used, &Rest);
  printf("%d: %d %lld %Lg %s %d %s\n", Count, Number, Large, Real, Word, Used,
         Rest);
  printf("%lld %ld %jd %jd %lld %ld\n", llabs(-1), labs(-2), imaxabs(-3),
         imaxdiv(9, 2).quot, lldiv(9, 4).rem, ldiv(9, 3).quot);
  printf("%d %d\n", sscanf("", "%d", &Number), sscanf("x", "%d", &Number));
  // NOLINTEND(bugprone-unchecked-string-to-number-conversion)
  return 0;
}

// Printing and reading numbers must not link the rest of the math library.
// RUN: llvm-nm %t/program | FileCheck %s --implicit-check-not=tgamma
// CHECK: strtod
