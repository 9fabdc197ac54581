// A seeded mix of requests, in threads that free each other's blocks and fork.
// Blocks must be aligned, must not overlap, and must keep their contents.

#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Slots = 512, Threads = 3, Rounds = 3, Steps = 6000 };

struct Table {
  struct Block {
    unsigned char *start;
    size_t size;
    unsigned char mark;
  } blocks[Slots];
  uint64_t seed;
};

static unsigned draw(struct Table *table, unsigned limit) {
  table->seed = (table->seed * 6364136223846793005ULL) + 1442695040888963407ULL;
  return (unsigned)(table->seed >> 33) % limit;
}

static void verify(const struct Block *block, size_t size, unsigned char mark) {
  for (size_t i = 0; i < size; i += 1 + (i / 16))
    assert(block->start[i] == mark && block->start[size - 1 - i] == mark);
}

static void step(struct Table *table) {
  struct Block *block = &table->blocks[draw(table, Slots)];
  verify(block, block->size, block->mark);
  unsigned log = draw(table, 50) ? draw(table, 11) : draw(table, 21);
  size_t size = 1 + draw(table, 1U << log), alignment = 8;
  unsigned how = draw(table, 6);
  if (how != 0)
    free(block->start);
  if (how == 0) {
    unsigned char *moved = realloc(block->start, size);
    assert(moved);
    block->start = moved;
    verify(block, size < block->size ? size : block->size, block->mark);
  } else if (how == 1) {
    block->start = calloc(size, 1);
    verify(block, size, 0);
  } else if (how == 2) {
    alignment <<= draw(table, 12);
    void *aligned = NULL;
    assert(posix_memalign(&aligned, alignment, size) == 0);
    block->start = aligned;
  } else {
    block->start = malloc(size);
  }
  assert(block->start && (uintptr_t)block->start % alignment == 0);
  assert(malloc_usable_size(block->start) == size);
  block->size = size;
  block->mark = draw(table, 256);
  memset(block->start, block->mark, size);
}

static void *work(void *table) {
  for (int i = 0; i < Steps; ++i)
    step(table);
  return NULL;
}

int main(void) {
  static struct Table tables[Threads + 1];
  for (int i = 0; i <= Threads; ++i)
    tables[i].seed = i;
  for (int round = 0; round < Rounds; ++round) {
    pthread_t threads[Threads];
    for (int i = 0; i < Threads; ++i)
      pthread_create(&threads[i], NULL, work, &tables[(i + round) % Threads]);
    pid_t child = fork();
    work(&tables[Threads]);
    if (child == 0)
      _exit(0);
    int status = 1;
    assert(waitpid(child, &status, 0) == child && status == 0);
    for (int i = 0; i < Threads; ++i)
      pthread_join(threads[i], NULL);
  }
  puts("consistent");
}
