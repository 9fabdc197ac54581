/* See table.h. */
#define _GNU_SOURCE
#include "table.h"
#include "lock.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Guards the tables' positions. */
static volatile int positionLock[1];

char *__table_field(char **line) {
  char *field = *line;
  *line = strchrnul(field, ':');
  if (**line)
    *(*line)++ = 0;
  return field;
}

static int readNumber(const char *field, char terminator, unsigned *number) {
  char *end;
  unsigned long long value = strtoull(field, &end, 10);
  *number = value;
  return end != field && *end == terminator && value <= UINT_MAX;
}

int __table_number(const char *field, unsigned *number) {
  return readNumber(field, 0, number);
}

static int matches(const char *line, struct Key key) {
  /* These stand for NIS entries. */
  if (*line == '+' || *line == '-')
    return 0;
  const char *end = strchrnul(line, ':');
  if (key.name)
    return strlen(key.name) == end - line &&
           !memcmp(line, key.name, end - line);
  unsigned number;
  end = *end ? strchr(end + 1, ':') : 0;
  return end &&
         (readNumber(end + 1, ':', &number) ||
          readNumber(end + 1, 0, &number)) &&
         number == key.number;
}

/* Returns EINVAL for a malformed line. */
static int store(const struct Table *table, const char *line, void *entry,
                 struct Storage *storage) {
  size_t pointers = table->hasList ? 2 : 0;
  for (const char *next = line; pointers && *next; ++next)
    pointers += *next == ',';
  size_t size = pointers * sizeof(char *) + strlen(line) + 1;
  if (storage->grows && storage->size < size) {
    char *bytes = realloc(storage->bytes, size);
    if (!bytes)
      return ENOMEM;
    *storage = (struct Storage){bytes, size, 1};
  }
  size_t skip = pointers ? -(uintptr_t)storage->bytes % sizeof(char *) : 0;
  if (storage->size < skip + size)
    return ERANGE;
  char **list = (char **)(storage->bytes + skip);
  char *copy = strcpy((char *)(list + pointers), line);
  return table->parse(copy, list, entry) ? 0 : EINVAL;
}

static int readEntry(const struct Table *table, FILE *file,
                     const struct Key *key, void *entry,
                     struct Storage *storage) {
  char *buffer = 0;
  size_t size = 0;
  int error = EINVAL, savedErrno = errno;
  while (error == EINVAL) {
    ssize_t length = getline(&buffer, &size, file);
    if (length < 0) {
      error = feof(file) ? ENOENT : errno;
      break;
    }
    char *line = buffer;
    *strchrnul(line, '\n') = 0;
    while (isspace((unsigned char)*line))
      ++line;
    if (*line && *line != '#' && (!key || matches(line, *key)))
      error = store(table, line, entry, storage);
    if (error == ERANGE && !key && fseeko(file, -length, SEEK_CUR))
      error = ESPIPE;
  }
  free(buffer);
  errno = savedErrno;
  return error;
}

int __table_read(const struct Table *table, FILE *file, void *entry,
                 struct Storage *storage) {
  return readEntry(table, file, 0, entry, storage);
}

/* A cancelled thread would leak the file, or keep the lock. */
static int forbidCancellation(void) {
  int old;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &old);
  return old;
}

int __table_next(struct Table *table, void *entry, struct Storage *storage) {
  int cancellation = forbidCancellation();
  LOCK(positionLock);
  if (!table->file)
    table->file = fopen(table->path, "re");
  int error =
      table->file ? readEntry(table, table->file, 0, entry, storage) : errno;
  UNLOCK(positionLock);
  pthread_setcancelstate(cancellation, 0);
  return error;
}

int __table_find(const struct Table *table, struct Key key, void *entry,
                 struct Storage *storage) {
  int cancellation = forbidCancellation();
  FILE *file = fopen(table->path, "re");
  int error = file ? readEntry(table, file, &key, entry, storage) : errno;
  if (file)
    fclose(file);
  pthread_setcancelstate(cancellation, 0);
  return error;
}

void __table_close(struct Table *table) {
  LOCK(positionLock);
  if (table->file)
    fclose(table->file);
  table->file = 0;
  UNLOCK(positionLock);
}

void *__table_entry(int error, void *entry) {
  if (error && error != ENOENT)
    errno = error;
  return error ? 0 : entry;
}
