// Greets a visitor by name. The bug: nothing checks that the name fits.

#include <stdio.h>

__attribute__((noinline)) static void copyName(char *To, const char *From) {
  while ((*To++ = *From++))
    ;
}

__attribute__((noinline)) static void greet(const char *Given) {
  char Name[16];
  copyName(Name, Given);
  printf("Hello, %s!\n", Name);
}

int main(int Count, char **Arguments) {
  greet(Count > 1 ? Arguments[1] : "world");
  return 0;
}
