// Has a planted error of each kind. "victim KIND WHAT INDEX VALUE" takes a
// pointer to function or global number INDEX, damages it, and uses it.
#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EACH(M) M(0) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11)
#define DEFINE(N)                                                              \
  int code##N(void) { return 1000 + (N); }                                     \
  int data##N = 1000 + (N);
#define CODE(N) (void *)code##N,
#define DATA(N) &data##N,
EACH(DEFINE)
static void *const Code[] = {EACH(CODE)}, *const Data[] = {EACH(DATA)};

// Where the image starts. Under the monitor, all variants list variant 0's.
static uintptr_t knownBase(void) {
  DIR *Files = opendir("/proc/self/map_files");
  struct dirent *First = readdir(Files);
  while (First->d_name[0] == '.')
    First = readdir(Files);
  return strtoull(First->d_name, NULL, 16);
}

int main(int Count, char **Words) {
  int IsCode = !strcmp(Words[2], "code");
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  char *volatile Pointer = (IsCode ? Code : Data)[atoi(Words[3])];
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  long Value = atol(Words[4]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("before");
  if (!strcmp(Words[1], "whole"))
    Pointer = (char *)(knownBase() + Value);
  else if (!strcmp(Words[1], "byte"))
    *(volatile char *)&Pointer = (char)Value;
  else if (!strcmp(Words[1], "offset"))
    Pointer += Value;
  else if (!strcmp(Words[1], "print"))
    printf("%p\n", Pointer);
  printf("%d\n", IsCode ? ((int (*)(void))Pointer)() : *(int *)Pointer);
}
