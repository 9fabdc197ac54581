// A stock executable has only its sanitizer's check of some functions, which
// comes when they have returned. The report then admits that output has left.
//
// RUN: %cc -fsanitize=address %s -o %t
// RUN: %exits 86 %pair 2>&1 > %t.out | FileCheck %s
// RUN: test -s %t.out
// RUN: %cc -fsanitize=memory %s -o %t
// RUN: %exits 86 %pair 2>&1 > %t.out | FileCheck %s
// RUN: test -s %t.out
//
// CHECK: mvx: the sanitizer may have checked fwrite only after it had run
// CHECK-NEXT: mvx: stopped all variants{{$}}

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  fputs("start", stdout);
  char *volatile Line = calloc(1, 64);
  Line[47] = '\n';
  free(Line);
  fwrite(Line + 32, 1, 16, stdout); // NOLINT(clang-analyzer-unix.Malloc)
}
