/* What the compiler calls for __builtin___memcpy_chk and its relatives when it
 * cannot prove that the destination has room. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void need(size_t size, size_t room) {
  if (size <= room)
    return;
  fputs("*** buffer overflow detected ***: terminated\n", stderr);
  abort();
}

weak void *__memcpy_chk(void *to, const void *from, size_t size, size_t room) {
  need(size, room);
  return memcpy(to, from, size);
}

weak void *__mempcpy_chk(void *to, const void *from, size_t size, size_t room) {
  return (char *)__memcpy_chk(to, from, size, room) + size;
}

weak void *__memmove_chk(void *to, const void *from, size_t size, size_t room) {
  need(size, room);
  return memmove(to, from, size);
}

weak void *__memset_chk(void *to, int byte, size_t size, size_t room) {
  need(size, room);
  return memset(to, byte, size);
}

weak char *__strcpy_chk(char *to, const char *from, size_t room) {
  return __memcpy_chk(to, from, strlen(from) + 1, room);
}

weak char *__stpcpy_chk(char *to, const char *from, size_t room) {
  return (char *)__mempcpy_chk(to, from, strlen(from) + 1, room) - 1;
}

weak char *__strncpy_chk(char *to, const char *from, size_t size, size_t room) {
  need(size, room);
  return strncpy(to, from, size);
}

weak char *__strncat_chk(char *to, const char *from, size_t size, size_t room) {
  need(strlen(to) + strnlen(from, size) + 1, room);
  return strncat(to, from, size);
}

weak char *__strcat_chk(char *to, const char *from, size_t room) {
  return __strncat_chk(to, from, strlen(from), room);
}

weak int __vsnprintf_chk(char *to, size_t size, int level, size_t room,
                         const char *format, va_list arguments) {
  need(size, room);
  return vsnprintf(to, size, format, arguments);
}

weak int __vsprintf_chk(char *to, int level, size_t room, const char *format,
                        va_list arguments) {
  size_t size = room < __INT_MAX__ ? room : __INT_MAX__;
  int length = vsnprintf(to, size, format, arguments);
  need((size_t)length + 1, room);
  return length;
}

#define FORWARD(call)                                                          \
  va_list arguments;                                                           \
  va_start(arguments, format);                                                 \
  int result = call;                                                           \
  va_end(arguments);                                                           \
  return result

weak int __snprintf_chk(char *to, size_t size, int level, size_t room,
                        const char *format, ...) {
  FORWARD(__vsnprintf_chk(to, size, level, room, format, arguments));
}

weak int __sprintf_chk(char *to, int level, size_t room, const char *format,
                       ...) {
  FORWARD(__vsprintf_chk(to, level, room, format, arguments));
}
