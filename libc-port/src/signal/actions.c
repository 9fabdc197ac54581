/* Keeps one copy of each action that the program has installed. They are not
 * freed, because the kernel may still name one for a task that shares our
 * memory. malloc is of no use, since a handler may call sigaction. */
#define _GNU_SOURCE
#include "actions.h"

#include <sys/mman.h>

#define BLOCK_LENGTH 128
#define BUCKETS 61

static struct Action *allocate(void) {
  static struct Action first[BLOCK_LENGTH], *block = first;
  static unsigned used;
  if (used == BLOCK_LENGTH) {
    void *mapping = __mmap(0, sizeof first, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
      return 0;
    block = mapping;
    used = 0;
  }
  return &block[used++];
}

const struct Action *__signal_intern(struct Action wanted) {
  static const struct Action *buckets[BUCKETS];
  const struct Action **bucket =
      &buckets[(unsigned)(wanted.mask ^ wanted.mask >> 32 ^ wanted.flags) %
               BUCKETS];
  for (const struct Action *known = *bucket; known; known = known->next)
    if (known->handler == wanted.handler && known->flags == wanted.flags &&
        known->mask == wanted.mask && known->restorer == wanted.restorer)
      return known;
  struct Action *action = allocate();
  if (!action)
    return 0;
  *action = wanted;
  action->next = *bucket;
  return *bucket = action;
}
