// The monitor chooses the addresses of mappings, and otherwise leaves the calls
// as they are. It stops a program that insists on another variant's address.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{mode} =
// DEFINE: %{check} = mvx-cc --diversify=layout %{mode} %s -o mappings && \
// DEFINE:   ./mappings 3 | FileCheck %s --check-prefix=DONE && \
// DEFINE:   %exits 125 ./mappings mmap 2>&1 | FileCheck %s -DCALL=mmap && \
// DEFINE:   %exits 125 ./mappings mremap 2>&1 | FileCheck %s -DCALL=mremap
//
// RUN: %{check}
// REDEFINE: %{mode} = --libc=diet -m32 -n 4
// RUN: %{check}
//
// DONE: done
// CHECK-NOT: done
// CHECK: called [[CALL]] with the fixed address 0x30000000, which does not belong to variant
// CHECK-NOT: done

#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONSTANT ((void *)0x30000000)
#define PAGE ((size_t)4096)

static char *map(void *Address, size_t Size, int Flags) {
  return mmap(Address, Size, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | Flags, -1, 0);
}

static void checkCalls(void) {
  assert(map(NULL, 0, 0) == MAP_FAILED && errno == EINVAL);
  assert(map(NULL, SIZE_MAX - PAGE, 0) == MAP_FAILED && errno == ENOMEM);
  assert(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, 99, 0) == MAP_FAILED &&
         errno == EBADF);
  assert(map(CONSTANT, PAGE, MAP_FIXED_NOREPLACE) == MAP_FAILED &&
         errno == EEXIST);
  assert(map(CONSTANT, PAGE, 0) != CONSTANT);

  char *Area = map(NULL, 4 * PAGE, 0);
  assert(map(Area + 1, PAGE, MAP_FIXED) == MAP_FAILED && errno == EINVAL);
  assert(map(Area, PAGE, MAP_FIXED_NOREPLACE) == MAP_FAILED && errno == EEXIST);
  munmap(Area + PAGE, 3 * PAGE);
  assert(mremap(Area, PAGE, 2 * PAGE, 0) == Area);
  assert(map(Area + 2 * PAGE, PAGE, MAP_FIXED_NOREPLACE) == Area + 2 * PAGE);
  assert(map(Area + 3 * PAGE, PAGE, 0) == Area + 3 * PAGE);
  assert(mremap(Area, 2 * PAGE, 3 * PAGE, 0) == MAP_FAILED && errno == ENOMEM);

  // Many times what a 32-bit variant has room for.
  for (int Round = 0; Round != 100; ++Round) {
    Area = map(NULL, 200 << 20, 0);
    assert(Area != MAP_FAILED && munmap(Area, 200 << 20) == 0);
  }
}

int main(int Count, char **Words) {
  if (!strcmp(Words[1], "mmap"))
    map(CONSTANT, PAGE, MAP_FIXED);
  if (!strcmp(Words[1], "mremap"))
    mremap(map(NULL, PAGE, 0), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
           CONSTANT);
  // Each program that it executes is laid out anew.
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  int Left = atoi(Words[1]);
  if (Left) {
    char Next[16];
    snprintf(Next, sizeof Next, "%d", Left - 1);
    execl(Words[0], Words[0], Next, NULL);
    return 1;
  }
  if (*Words[1] == '0')
    checkCalls();
  puts("done");
}
