// The variables of glibc's loader and allocator are the program's: they do not
// disturb the launcher, and the program sees them unchanged.
//
// RUN: clang %s -o %t.native
// RUN: echo 'GLIBC_TUNABLES=glibc.malloc.perturb=7:x=y:glibc.malloc.hugetlb=1 \
// RUN:   MALLOC_PERTURB_=9 MALLOC_CHECK_=3 MALLOC_ARENA_MAX=1 MALLOC_TOP_PAD_=1 \
// RUN:   LD_BIND_NOW=1 LD_LIBRARY_PATH=/none LD_PRELOAD=libm.so.6' > %t.all
// DEFINE: %{same} = for set in "$(cat %t.all)" GLIBC_TUNABLES= \
// DEFINE:     GLIBC_TUNABLES=glibc.malloc.hugetlb=2:$(seq -s: 1500); do \
// DEFINE:   env -i $set %t.native > %t.expected && env -i $set %t > %t.out && \
// DEFINE:   cmp %t.expected %t.out && grep -q GLIBC_TUNABLES %t.out || exit 1; \
// DEFINE: done
// RUN: mvx-cc --diversify=layout %s -o %t && %{same}
// RUN: mvx-cc --diversify=stack %s -o %t && %{same}
// RUN: mvx-cc --distribute=asan,ubsan %s -o %t && %{same}
// LOCKSTEP: own

#include <stdio.h>
#include <unistd.h>

extern char **environ;

int main(int Argc, char **Argv) {
  for (char **Variable = environ; *Variable; ++Variable)
    puts(*Variable);
  fflush(stdout);
  return Argc == 1 && execl(Argv[0], Argv[0], "again", NULL);
}
