/* What the C library's tests share. */
#ifndef MVX_TEST_LIBC_EXPECT_H
#define MVX_TEST_LIBC_EXPECT_H

#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) expect(!!(condition), #condition, __FILE__, __LINE__)
#define NOINLINE __attribute__((noinline))

static inline void expect(int holds, const char *text, const char *file,
                          int line) {
  if (holds)
    return;
  dprintf(STDERR_FILENO, "%s:%d: expected %s\n", file, line, text);
  _exit(1);
}

/* Hides a pointer, and the memory behind it, from the optimiser. */
static inline void *opaque(void *pointer) {
  __asm__ volatile("" : "+r"(pointer) : : "memory");
  return pointer;
}

static inline int isWithin(const void *pointer, const void *base, size_t size) {
  return (uintptr_t)pointer - (uintptr_t)base < size;
}

/* Whether `later` lies further along the stack than `earlier`. */
static inline int isDeeper(const void *later, const void *earlier) {
#ifdef __REVERSE_STACK__
  return (uintptr_t)later > (uintptr_t)earlier;
#else
  return (uintptr_t)later < (uintptr_t)earlier;
#endif
}

static NOINLINE __attribute__((unused)) void
expectAlignedBeyond(const void *caller) {
  _Alignas(16) char local[16];
  EXPECT(isDeeper(opaque(local), caller));
  EXPECT((uintptr_t)opaque(local) % 16 == 0);
}

/* The current stack is aligned, and grows the way that was asked for. */
static inline void expectSoundStack(void) {
  char local = 0;
  expectAlignedBeyond(opaque(&local));
}

/* Uses `depth` frames of over a kilobyte, and checks that they stay intact. */
static NOINLINE __attribute__((unused)) void useStack(long depth) {
  long frame[1024 / sizeof(long)];
  frame[0] = frame[sizeof frame / sizeof(long) - 1] = depth;
  opaque(frame);
  if (depth > 1)
    useStack(depth - 1);
  EXPECT(frame[0] == depth && frame[sizeof frame / sizeof(long) - 1] == depth);
}

/* As in the shell, death by a signal is 128 plus its number. */
static inline int statusOf(pid_t child) {
  int status = 0;
  EXPECT(child > 0 && waitpid(child, &status, __WALL) == child);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static inline int statusOfRunning(void (*function)(void)) {
  pid_t child = fork();
  if (child == 0) {
    function();
    _exit(0);
  }
  return statusOf(child);
}

#endif
