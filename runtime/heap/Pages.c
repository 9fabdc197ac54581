//===- Pages.c - The allocator's calls to the kernel ----------------------===//
//
// All go through syscall(), since diet libc orders threads in its wrappers.
//
//===----------------------------------------------------------------------===//

#include "runtime/heap/Heap.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_mmap2
#define SYS_MAP SYS_mmap2
#else
#define SYS_MAP SYS_mmap
#endif
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define KEEP_MAPPED 4 // MREMAP_DONTUNMAP

enum { RetiredCount = sizeof(void *) == 8 ? 31 : 3 };

static long call(long number, const void *start, size_t size, long a, long b,
                 long c) {
  int saved = errno;
  long result = syscall(number, start, size, a, b, c, 0L);
  errno = saved;
  return result;
}

static bool isLocked;

void __mvx_heap_lock(void) {
  while (__atomic_exchange_n(&isLocked, true, __ATOMIC_ACQUIRE))
    for (int spins = 0; __atomic_load_n(&isLocked, __ATOMIC_RELAXED); ++spins)
      if (spins < 100)
#ifdef __aarch64__
        __builtin_arm_yield();
#else
        __builtin_ia32_pause();
#endif
      else
        call(SYS_sched_yield, 0, 0, 0, 0, 0);
}

void __mvx_heap_unlock(void) {
  __atomic_store_n(&isLocked, false, __ATOMIC_RELEASE);
}

static struct Retired {
  char *start;
  size_t size;
} retired[RetiredCount];
static unsigned nextRetired;

void __mvx_heap_unmap(char *start, size_t size) {
  call(SYS_munmap, start - PageSize, size + 2 * PageSize, 0, 0, 0);
}

static void replaceOldest(struct Retired newest) {
  struct Retired *oldest = &retired[nextRetired++ % RetiredCount];
  if (oldest->start)
    __mvx_heap_unmap(oldest->start, oldest->size);
  *oldest = newest;
}

static long mapWhole(size_t size) {
  return call(SYS_MAP, 0, size, PROT_READ | PROT_WRITE, PRIVATE, -1);
}

char *__mvx_heap_map(size_t size) {
  long start = mapWhole(size + 2 * PageSize);
  // A limit on the address space must not strike one variant first.
  if (start == -1) {
    for (int i = 0; i < RetiredCount; ++i)
      replaceOldest((struct Retired){0});
    start = mapWhole(size + 2 * PageSize);
  }
  if (start == -1)
    return NULL;
  // These fail only when the process has all the mappings that it may have.
  char *usable = (char *)start + PageSize;
  call(SYS_mprotect, usable - PageSize, PageSize, PROT_NONE, 0, 0);
  call(SYS_mprotect, usable + size, PageSize, PROT_NONE, 0, 0);
  return usable;
}

void __mvx_heap_discard(char *start, size_t size) {
  call(SYS_madvise, start, size, MADV_DONTNEED, 0, 0);
}

void __mvx_heap_retire(char *start, size_t size) {
  if (call(SYS_MAP, start, size, PROT_NONE, PRIVATE | MAP_FIXED, -1) == -1)
    __mvx_heap_unmap(start, size);
  else
    replaceOldest((struct Retired){start, size});
}

bool __mvx_heap_move(char *from, char *to, size_t size) {
  return call(SYS_mremap, from, size, (long)size,
              MREMAP_MAYMOVE | MREMAP_FIXED | KEEP_MAPPED, (long)to) != -1;
}
