/* Shifts glibc's heaps and the stacks of its threads by this variant's amount.
 * The monitor shifts the main stack, and diet libc does all this by itself.
 *
 * The same requests put each block at the same offset in its heap, so shifting
 * a heap's start shifts all of its blocks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#define LOW_BYTE_VALUES 256
#define PAGE_SIZE 4096
/* The size and alignment of the heap of a thread's arena. */
#define ARENA_SIZE (64 << 20)

/* See runtime/abi/layout.h. Weak, so that the compiler allows for 0. */
extern const char __mvx_layout_shift[] __attribute__((weak));
#define SHIFT ((uintptr_t)__mvx_layout_shift)

/* Gives the program's thread-local storage the alignment that libraries with
 * this layout need for theirs. */
__asm__(".pushsection .tbss.mvx_aligned, \"awTR\", @nobits\n"
        ".balign 256\n"
        ".zero 1\n"
        ".popsection");

/* A program with an allocator of its own may lack it. */
#pragma weak mallopt

static void shiftMainHeap(void) {
  sbrk((intptr_t)((SHIFT - (uintptr_t)sbrk(0)) % LOW_BYTE_VALUES));
  /* A block that is a mapping of its own cannot be shifted. These are the
   * limits to which glibc would raise its thresholds as such blocks are freed.
   */
  if (mallopt) {
    mallopt(M_MMAP_THRESHOLD, ARENA_SIZE / 2);
    mallopt(M_TRIM_THRESHOLD, ARENA_SIZE);
  }
}

static void (*const atStart)(void)
    __attribute__((section(".preinit_array"), used)) = shiftMainHeap;

/* The first block of a new arena stays for good. An arena that another thread
 * has used holds one already, so there the block lies beyond the first page. */
static void shiftArena(void) {
  void *volatile block = malloc(PAGE_SIZE + SHIFT);
  if ((uintptr_t)block % ARENA_SIZE >= PAGE_SIZE)
    free(block);
} /* NOLINT(clang-analyzer-unix.Malloc) */

struct Start {
  void *(*posix)(void *);
  int (*standard)(void *);
  void *argument;
};

// Backtraces leave out a function with this prefix.
static void *__mvx_run_shifted(void *record) {
  shiftArena();
  struct Start start = *(struct Start *)record;
  free(record);
  char *gap = __builtin_alloca(SHIFT);
  void *result = start.posix ? start.posix(start.argument)
                             : (void *)(intptr_t)start.standard(start.argument);
  __asm__ volatile("" : : "r"(gap));
  return result;
}

static int createThread(pthread_t *thread, const pthread_attr_t *attributes,
                        struct Start start) {
  __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
  struct Start *record = malloc(sizeof *record);
  if (!record)
    return EAGAIN;
  *record = start;
  int error = next(thread, attributes, __mvx_run_shifted, record);
  if (error)
    free(record);
  return error;
}

#define REPLACES_LIBRARY __attribute__((weak, visibility("default")))

REPLACES_LIBRARY int pthread_create(pthread_t *thread,
                                    const pthread_attr_t *attributes,
                                    void *(*function)(void *), void *argument) {
  return createThread(thread, attributes,
                      (struct Start){.posix = function, .argument = argument});
}

REPLACES_LIBRARY int thrd_create(thrd_t *thread, thrd_start_t function,
                                 void *argument) {
  int error = createThread(
      thread, NULL, (struct Start){.standard = function, .argument = argument});
  return !error ? thrd_success : error == ENOMEM ? thrd_nomem : thrd_error;
}

/* In an upward variant, runtime/upward has those two names, and calls these. */
__typeof__(pthread_create) __mvx_shifted_pthread_create
    __attribute__((alias("pthread_create"), visibility("hidden")));
__typeof__(thrd_create) __mvx_shifted_thrd_create
    __attribute__((alias("thrd_create"), visibility("hidden")));
