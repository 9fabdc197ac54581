// The C library's output functions take no byte that ASan rejects.
//
// DEFINE: %{each} = %python %S/Inputs/each-case.py
// DEFINE: %{cc} = mvx-cc --distribute=asan -D_GNU_SOURCE -fno-builtin -w %s -o %t
// RUN: %{cc} && %{each} %t
// RUN: %{cc} -m32 && %{each} %t
// LOCKSTEP: own

#include "Inputs/cases.h"

#include <stdarg.h>
#include <wchar.h>

#define OVERFLOW "heap-buffer-overflow.*READ of"

int __fprintf_chk(FILE *, int, const char *, ...);

/// Size letters, of which the error lacks the last.
static char *letters(size_t Size) {
  return memset(malloc(Size - Bad), 'a', Size - Bad);
}

/// A string that the error has freed.
static void *freed(const void *Bytes, size_t Size) {
  char *Block = malloc(32 + Size);
  memcpy(Block + 32, Bytes, Size);
  if (Bad)
    free(Block);
  return Block + 32; // NOLINT(clang-analyzer-unix.Malloc)
}

static int printList(const char *Pattern, ...) {
  va_list List;
  va_start(List, Pattern);
  int Count = vdprintf(1, Pattern, List);
  va_end(List);
  return Count;
}

int main(int Argc, char **Argv) {
  chooseCase(Argc, Argv);
  // A line leaves before the function that was given it returns.
  setvbuf(stdout, NULL, _IOLBF, 0);
  char Copy[32];

  CASE(OVERFLOW, fwrite(letters(16), 4, 4, stdout));
  CASE(OVERFLOW, fwrite(letters(20000), 1, 20000, stdout));
  CASE(OVERFLOW, fwrite_unlocked(letters(16), 1, 16, stdout));
  CASE("use-after-free", fwrite(freed("a\n", 2), 1, 2, stdout));
  CASE("use-after-free", fputs(freed("a\n", 3), stdout));
  CASE("use-after-free", fputs_unlocked(freed("a\n", 3), stdout));
  CASE("use-after-free", puts(freed("a", 2)));
  CASE("use-after-free", fputws(freed(L"a\n", sizeof(L"a\n")), stdout));
  CASE("use-after-free", printf("%ls\n", freed(L"a", sizeof(L"a"))));
  CASE("use-after-free", dprintf(1, "%s", freed("a", 2)));
  CASE("use-after-free", (perror(freed("a", 2)), 0));
  CASE(OVERFLOW, printf("%.*s\n", 16, letters(16)));
  CASE(OVERFLOW, printf("%2$.*1$s\n", 16, letters(16)));
  CASE(OVERFLOW, printf("%f %Lf %lld %d %d %d %d %% %*d %.*s\n", 1.0, 2.0L, 3LL,
                        4, 5, 6, 7, 3, 8, 16, letters(16)));
  CASE(OVERFLOW, __fprintf_chk(stdout, 1, "%.*s\n", 16, letters(16)));
  CASE(OVERFLOW, printList("%g %.16s", 1.0, letters(16)));
  CASE(OVERFLOW, snprintf(Copy, sizeof(Copy), "%.*s", 16, letters(16)));
}
