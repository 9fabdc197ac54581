/* The random part of a temporary file's name. It comes from the kernel alone: a
 * name that depended on an address would differ between variants. */
#include "syscall.h"

#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

char *__randname(char *name) {
  static const char letters[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  enum { Choices = sizeof letters - 1 };
  unsigned long long bits;
  if (__syscall(SYS_getrandom, &bits, sizeof bits, GRND_NONBLOCK) !=
      sizeof bits) {
    struct timespec now;
    __clock_gettime(CLOCK_REALTIME, &now);
    bits = now.tv_nsec * 2654435761ULL + now.tv_sec;
  }
  for (int i = 0; i < 6; ++i, bits /= Choices)
    name[i] = letters[bits % Choices];
  return name;
}
