// RUN: %S/Inputs/compare %s %t
// What the standards leave open and output shows all the same: random numbers,
// the order of equal elements, messages and the default locale.
#define _GNU_SOURCE
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <error.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <wchar.h>

static void randomNumbers(void) {
  printf("%d\n", rand()); // NOLINT(misc-predictable-rand)
  static int States[5][64];
  for (unsigned I = 0, Seed = 0; I < 5; ++I, Seed = Seed * 3 + 0x7ffffff0) {
    initstate(Seed, (char *)States[I], I ? 16 << I : 8);
    for (int J = 0; J < 100; ++J)
      printf("%ld ", random());
    printf("%d\n", rand_r(&Seed));
  }
  setstate((char *)States[2]);
  printf("%ld\n", random());
  srand48(5);
  printf("%a\n", drand48());
}

static int byLowByte(const void *A, const void *B) {
  return (*(const int *)A & 255) - (*(const int *)B & 255);
}

static unsigned sortedHash(int *Items, int Count) {
  unsigned Hash = 0;
  for (int I = 0; I < Count; ++I)
    Items[I] = (int)random();
  qsort(Items, Count, sizeof *Items, byLowByte);
  for (int I = 0; I < Count; ++I)
    Hash = Hash * 31 + Items[I];
  return Hash;
}

static void sorting(void) {
  static int Items[300000];
  for (int Count = 0; Count < 3000; Count += 1 + Count / 2)
    printf("%x\n", sortedHash(Items, Count));
  // Without memory for a second copy, the order must be the same.
  struct rlimit Old, None;
  getrlimit(RLIMIT_AS, &Old);
  None = Old;
#ifndef __GLIBC__
  None.rlim_cur = 0;
#endif
  setrlimit(RLIMIT_AS, &None);
  unsigned Hash = sortedHash(Items, 300000);
  setrlimit(RLIMIT_AS, &Old);
  printf("%x\n", Hash);
}

static void leave(int Signal) { _exit(0); }

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  randomNumbers();
  sorting();
  char Text[64];
  for (int I = -1; I < 140; ++I)
    printf("%s|%s\n", strerror(I), strerror_r(I, Text, sizeof Text));
  for (int I = 0; I < 32; ++I)
    puts(strsignal(I));
  puts(strsignal(SIGRTMIN + 1));
  for (int C = -1; C < 256; ++C)
    printf("%d%d%d%d ", !isalpha(C), !ispunct(C), !isspace(C), toupper(C));
  clearenv();
  puts(setlocale(LC_ALL, ""));
  puts(setlocale(LC_ALL, "C.UTF-8"));
  printf("%ls %zu %d\n", L"\u20ac", mbstowcs(NULL, "h\xc3\xa4", 0),
         wcwidth(0x4e00));
  error(0, EACCES, "step %d", 1);
  error_at_line(0, 0, "input", 7, "step %d", 2);
  signal(SIGABRT, leave);
  assert(Text[0] == 0);
  return 1;
}
