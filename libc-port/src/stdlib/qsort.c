/* qsort as a top-down merge sort. The standard leaves the order of equal
 * elements open, but glibc keeps it, and programs' output shows that. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef int Compare(const void *, const void *, void *);

struct Sort {
  size_t size;
  Compare *compare;
  void *context;
  char *scratch; /* For half of the elements, or null if memory is short. */
};

static void copyOne(char *to, const char *from, size_t size) {
  if (size == 4)
    __builtin_memcpy(to, from, 4);
  else if (size == 8)
    __builtin_memcpy(to, from, 8);
  else
    memcpy(to, from, size);
}

static void merge(const struct Sort *sort, char *out, char *right, char *end) {
  size_t size = sort->size;
  char *left = memcpy(sort->scratch, out, right - out);
  char *leftEnd = left + (right - out);
  for (; left < leftEnd && right < end; out += size) {
    if (sort->compare(left, right, sort->context) <= 0) {
      copyOne(out, left, size);
      left += size;
    } else {
      copyOne(out, right, size);
      right += size;
    }
  }
  memcpy(out, left, leftEnd - left);
}

static void reverse(char *begin, char *end) {
  for (; end - begin > 1; ++begin) {
    char byte = *begin;
    *begin = *--end;
    *end = byte;
  }
}

/* Halves the longer run, finds the matching cut in the other, and exchanges the
 * two pieces between the cuts. That leaves two smaller merges. */
static void mergeInPlace(const struct Sort *sort, char *begin, char *middle,
                         char *end) {
  size_t size = sort->size;
  if (begin == middle || middle == end ||
      sort->compare(middle - size, middle, sort->context) <= 0)
    return;
  char *leftCut = begin, *rightCut = middle;
  if (middle - begin >= end - middle) {
    leftCut += (middle - begin) / size / 2 * size;
    while (rightCut < end &&
           sort->compare(leftCut, rightCut, sort->context) > 0)
      rightCut += size;
  } else {
    rightCut += (end - middle) / size / 2 * size;
    while (leftCut < middle &&
           sort->compare(leftCut, rightCut, sort->context) <= 0)
      leftCut += size;
  }
  reverse(leftCut, middle);
  reverse(middle, rightCut);
  reverse(leftCut, rightCut);
  char *split = leftCut + (rightCut - middle);
  mergeInPlace(sort, begin, leftCut, split);
  mergeInPlace(sort, split, rightCut, end);
}

static void sortRange(const struct Sort *sort, char *base, size_t count) {
  if (count < 2)
    return;
  char *middle = base + count / 2 * sort->size;
  sortRange(sort, base, count / 2);
  sortRange(sort, middle, count - count / 2);
  (sort->scratch ? merge : mergeInPlace)(sort, base, middle,
                                         base + count * sort->size);
}

void __qsort_r(void *base, size_t count, size_t size, Compare *compare,
               void *context) {
  _Alignas(16) char small[1024];
  struct Sort sort = {size, compare, context, small};
  size_t needed = count / 2 * size;
  int savedErrno = errno;
  if (needed > sizeof small)
    sort.scratch = malloc(needed);
  errno = savedErrno;
  sortRange(&sort, base, count);
  if (sort.scratch != small)
    free(sort.scratch);
}
weak_alias(__qsort_r, qsort_r);
