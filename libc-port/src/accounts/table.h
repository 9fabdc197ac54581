/* /etc/passwd, /etc/group and /etc/shadow, read as glibc reads them: lines of
 * fields between colons, among which comments and malformed lines are skipped.
 * musl's readers differ from that, and ask nscd. */
#ifndef MVX_LIBC_ACCOUNTS_TABLE_H
#define MVX_LIBC_ACCOUNTS_TABLE_H

#include <features.h>
#include <stdio.h>

struct Table {
  const char *path;
  /* Fills `entry` from `line`, which it may change, or returns 0. `list` has
   * room for a pointer to each item between the line's commas, and a null. */
  int (*parse)(char *line, char **list, void *entry);
  int hasList;
  /* The position of getpwent() and its kind. */
  FILE *file;
};

/* Where an entry's strings go: the caller's buffer, or one that grows. */
struct Storage {
  char *bytes;
  size_t size;
  int grows;
};

/* Which entry is wanted: that with this name, or else with this number in its
 * third field. */
struct Key {
  const char *name;
  unsigned number;
};

/* These return 0, ENOENT if there is no entry, or another error number. After
 * ERANGE the position is unchanged. */
hidden int __table_read(const struct Table *table, FILE *file, void *entry,
                        struct Storage *storage);
hidden int __table_next(struct Table *table, void *entry,
                        struct Storage *storage);
hidden int __table_find(const struct Table *table, struct Key key, void *entry,
                        struct Storage *storage);
hidden void __table_close(struct Table *table);

/* Takes the next field off `line`. Past the end, fields are empty. */
hidden char *__table_field(char **line);
/* Returns 0 unless all of `field` is a number of 32 bits. */
hidden int __table_number(const char *field, unsigned *number);

/* The result of a function that returns the entry. */
hidden void *__table_entry(int error, void *entry);

// NOLINTBEGIN(bugprone-macro-parentheses): Entry is a type.
/* Defines the functions of one table, but for those that go by number. */
#define TABLE_FUNCTIONS(Entry, table, next, next_r, byName, byName_r)          \
  weak Entry *next(void) {                                                     \
    static Entry entry;                                                        \
    static struct Storage storage = {.grows = 1};                              \
    return __table_entry(__table_next(&(table), &entry, &storage), &entry);    \
  }                                                                            \
  weak int next_r(Entry *entry, char *buffer, size_t size, Entry **result) {   \
    struct Storage storage = {buffer, size, 0};                                \
    int error = __table_next(&(table), entry, &storage);                       \
    *result = __table_entry(error, entry);                                     \
    return error;                                                              \
  }                                                                            \
  LOOKUP_FUNCTIONS(Entry, table, byName, byName_r, const char *, name)

#define LOOKUP_FUNCTIONS(Entry, table, find, find_r, Type, field)              \
  weak Entry *find(Type value) {                                               \
    static Entry entry;                                                        \
    static struct Storage storage = {.grows = 1};                              \
    struct Key key = {.field = value};                                         \
    return __table_entry(__table_find(&(table), key, &entry, &storage),        \
                         &entry);                                              \
  }                                                                            \
  weak int find_r(Type value, Entry *entry, char *buffer, size_t size,         \
                  Entry **result) {                                            \
    struct Storage storage = {buffer, size, 0};                                \
    struct Key key = {.field = value};                                         \
    int error = __table_find(&(table), key, entry, &storage);                  \
    *result = __table_entry(error, entry);                                     \
    return error == ENOENT ? 0 : error;                                        \
  }

// NOLINTEND(bugprone-macro-parentheses)

#endif /* MVX_LIBC_ACCOUNTS_TABLE_H */
