/* <pwd.h>. */
#define _GNU_SOURCE
#include "table.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

static int parse(char *line, char **list, void *entry) {
  struct passwd *user = entry;
  user->pw_name = __table_field(&line);
  user->pw_passwd = __table_field(&line);
  if (!__table_number(__table_field(&line), &user->pw_uid) ||
      !__table_number(__table_field(&line), &user->pw_gid))
    return 0;
  user->pw_gecos = __table_field(&line);
  user->pw_dir = __table_field(&line);
  user->pw_shell = line;
  return 1;
}

static struct Table users = {.path = "/etc/passwd", .parse = parse};

TABLE_FUNCTIONS(struct passwd, users, getpwent, getpwent_r, getpwnam,
                getpwnam_r)
LOOKUP_FUNCTIONS(struct passwd, users, getpwuid, getpwuid_r, uid_t, number)

weak void setpwent(void) { __table_close(&users); }
weak void endpwent(void) { __table_close(&users); }

weak struct passwd *fgetpwent(FILE *file) {
  static struct passwd entry;
  static struct Storage storage = {.grows = 1};
  return __table_entry(__table_read(&users, file, &entry, &storage), &entry);
}

static const char *orEmpty(const char *text) { return text ? text : ""; }

static int isField(const char *text) { return !strpbrk(orEmpty(text), ":\n"); }

weak int putpwent(const struct passwd *user, FILE *file) {
  if (!user || !file || !user->pw_name || !isField(user->pw_name) ||
      !isField(user->pw_passwd) || !isField(user->pw_dir) ||
      !isField(user->pw_shell)) {
    errno = EINVAL;
    return -1;
  }
  flockfile(file);
  int failed =
      fprintf(file, "%s:%s:%u:%u:", user->pw_name, orEmpty(user->pw_passwd),
              user->pw_uid, user->pw_gid) < 0;
  for (const char *next = orEmpty(user->pw_gecos); *next; ++next)
    failed |= putc(*next == ':' || *next == '\n' ? ' ' : *next, file) == EOF;
  failed |= fprintf(file, ":%s:%s\n", orEmpty(user->pw_dir),
                    orEmpty(user->pw_shell)) < 0;
  funlockfile(file);
  return -failed;
}
