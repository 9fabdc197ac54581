// A program's large segments are mapped from its file, and it runs on if that
// goes. A sanitizer gets its files of /proc from the monitor, at any size.
//
// LOCKSTEP: own
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mvx-cc -D_GNU_SOURCE -g --distribute=asan %s -o asan
// RUN: mvx-cc -D_GNU_SOURCE -n 2 -m32 -no-pie %s -o plain
// RUN: llvm-strip asan -o stripped
// RUN: ./asan mapped && ./plain mapped && ./stripped mapped
//
// If neither the monitor nor the leader runs from it, somebody could write to it.
// RUN: mvx-run -- ./asan mapped && mvx-run -- ./plain copied
//
// RUN: cp asan gone && ./gone remove && not ls gone
// RUN: cp plain other && cp asan new && ./other replace new
//
// RUN: env MVX_OPTIONS=--allow-exec=/bin/sh ./asan shell
//
// RUN: %exits 86 ./asan overflow 2>&1 | FileCheck %s
// CHECK: global-buffer-overflow
// CHECK: in main {{.*}}start-up.c:
//
// RUN: env MVX_OPTIONS=--trace ./asan mapped 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TRACE
// TRACE: sanitizer] readlinkat(AT_FDCWD, "/proc/mvx/snapshot/maps"
//
// Leak detection would be fatal, and is turned off in a long environment too.
// RUN: sh -c 'A=$(printf %%0100000d 0); \
// RUN:   A=$A B=$A C=$A ASAN_OPTIONS=detect_leaks=1 ./asan mapped'

#include "Inputs/check.h"

enum { Size = 400000 };
static const unsigned char Table[Size] = {1, [Size / 2] = 2, [Size - 1] = 3};

static int isFromMemoryFile(const void *Address) {
  FILE *Mappings = fopen("/proc/self/maps", "re");
  char Line[4096];
  unsigned long Start = 0, End = 0;
  while ((uintptr_t)Address - Start >= End - Start) {
    EXPECT(fgets(Line, sizeof(Line), Mappings));
    char *Dash;
    Start = strtoul(Line, &Dash, 16);
    End = strtoul(Dash + 1, NULL, 16);
  }
  fclose(Mappings);
  return strstr(Line, "/memfd:") != NULL;
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  const volatile unsigned char *Bytes = Table;
  EXPECT(Bytes[0] == 1 && Bytes[Size / 2] == 2 && Bytes[Size - 1] == 3);
  if (!strcmp(Case, "overflow"))
    return Bytes[Size + Argc];
  if (!strcmp(Case, "mapped") || !strcmp(Case, "copied"))
    return isFromMemoryFile(Table + Size / 2) != !strcmp(Case, "copied");
  char Command[64];
  sprintf(Command, "/proc/%d/exe mapped", getpid());
  if (!strcmp(Case, "shell"))
    return system(Command) != 0; // NOLINT(bugprone-command-processor)
  EXPECT((Argc == 2 ? unlink(Argv[0]) : rename(Argv[2], Argv[0])) == 0);
  execl("/proc/self/exe", Argv[0], "copied", NULL);
  return 1;
}
