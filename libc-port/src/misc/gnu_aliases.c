/* Small functions of glibc's that ordinary programs use and musl lacks. They
 * are weak, because portable programs bring their own. */
#define _GNU_SOURCE
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

weak char *canonicalize_file_name(const char *path) {
  return realpath(path, 0);
}

weak void *rawmemchr(const void *start, int byte) {
  const unsigned char *next = start;
  while (*next != (unsigned char)byte)
    ++next;
  return (void *)next;
}

/* Integers read the same in every locale. */
weak long strtol_l(const char *text, char **end, int base, locale_t locale) {
  return strtol(text, end, base);
}

weak unsigned long strtoul_l(const char *text, char **end, int base,
                             locale_t locale) {
  return strtoul(text, end, base);
}

weak long long strtoll_l(const char *text, char **end, int base,
                         locale_t locale) {
  return strtoll(text, end, base);
}

weak unsigned long long strtoull_l(const char *text, char **end, int base,
                                   locale_t locale) {
  return strtoull(text, end, base);
}

weak void arc4random_buf(void *buffer, size_t size) {
  for (char *next = buffer; size;) {
    ssize_t got = getrandom(next, size, 0);
    if (got < 0 && errno != EINTR)
      abort();
    if (got > 0) {
      next += got;
      size -= got;
    }
  }
}

weak unsigned arc4random(void) {
  unsigned value;
  arc4random_buf(&value, sizeof value);
  return value;
}

weak unsigned arc4random_uniform(unsigned bound) {
  if (bound < 2)
    return 0;
  /* The lowest values would make some remainders likelier than others. */
  unsigned value = arc4random();
  while (value < -bound % bound)
    value = arc4random();
  return value % bound;
}
