// RUN: %S/Inputs/compare %s %t
// Functions with edges that are easy to get wrong.
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <paths.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ipc.h>
#include <unistd.h>

#define SHOW(call)                                                             \
  (errno = 0, printf("%s = %d", #call, call), printf(" %d\n", errno))

int main(void) {
  const char From[] = "a\x7f\x80\xff";
  for (int Byte = -256; Byte < 512; ++Byte) {
    char To[8] = "-------";
    char *End = memccpy(To, From, Byte, sizeof From);
    const char *Last = memrchr(From, Byte, sizeof From);
    printf("%td %td %s\n", End ? End - To : -1, Last ? Last - From : -1, To);
  }
  for (int Size = -2; Size < 6; ++Size) {
    char To[8] = "-------";
    swab("123456", To, Size);
    puts(To);
  }

  sigset_t Set;
  sigemptyset(&Set);
  const int Signals[] = {INT_MIN, -1, 0, 1, 31, 35, 64, 65, 1024, INT_MAX};
  for (size_t I = 0; I < sizeof Signals / sizeof *Signals; ++I) {
    SHOW(sigaddset(&Set, Signals[I]));
    SHOW(sigismember(&Set, Signals[I]));
    SHOW(sigdelset(&Set, Signals[I]));
    SHOW(sigismember(&Set, Signals[I]));
  }
  SHOW(killpg(-getpid(), 0));
  SHOW(killpg(getpgrp(), 0));
  SHOW(killpg(0, 0));
  SHOW(ftok(".", 0x1c1));
  SHOW(ftok("absent", 1));

  const char *Claims[] = {"/", "/absent", ""};
  for (int I = 0; I < 3; ++I) {
    setenv("PWD", Claims[I], 1);
    puts(get_current_dir_name());
  }
  puts(_PATH_DEFPATH);
}
