/* <grp.h>. */
#define _GNU_SOURCE
#include "table.h"

#include <ctype.h>
#include <errno.h>
#include <grp.h>
#include <stdlib.h>
#include <string.h>

/* The kernel's NGROUPS_MAX. */
#define MOST_GROUPS 65536

static int parse(char *line, char **list, void *entry) {
  struct group *group = entry;
  group->gr_name = __table_field(&line);
  group->gr_passwd = __table_field(&line);
  if (!__table_number(__table_field(&line), &group->gr_gid))
    return 0;
  group->gr_mem = list;
  for (char *member; (member = strsep(&line, ","));) {
    while (isspace((unsigned char)*member))
      ++member;
    if (*member)
      *list++ = member;
  }
  *list = 0;
  return 1;
}

static struct Table groups = {
    .path = "/etc/group", .parse = parse, .hasList = 1};

TABLE_FUNCTIONS(struct group, groups, getgrent, getgrent_r, getgrnam,
                getgrnam_r)
LOOKUP_FUNCTIONS(struct group, groups, getgrgid, getgrgid_r, gid_t, number)

weak void setgrent(void) { __table_close(&groups); }
weak void endgrent(void) { __table_close(&groups); }

static int hasMember(const struct group *group, const char *user) {
  for (char **member = group->gr_mem; *member; ++member)
    if (!strcmp(*member, user))
      return 1;
  return 0;
}

/* Stores as many of the user's groups as fit, and returns their whole number,
 * or -1 if the file is there but cannot be read. */
static int listGroups(const char *user, gid_t first, gid_t *list, int room) {
  struct Table table = {groups.path, parse, 1, 0};
  struct Storage storage = {.grows = 1};
  struct group group;
  int count = 1, error;
  if (room > 0)
    list[0] = first;
  while (!(error = __table_next(&table, &group, &storage)))
    if (group.gr_gid != first && hasMember(&group, user) && count++ < room)
      list[count - 1] = group.gr_gid;
  __table_close(&table);
  free(storage.bytes);
  if (error == ENOENT || error == EACCES)
    return count;
  errno = error;
  return -1;
}

weak int getgrouplist(const char *user, gid_t first, gid_t *list, int *size) {
  int room = *size, count = listGroups(user, first, list, room);
  if (count >= 0)
    *size = count;
  return count > room ? -1 : count;
}

weak int initgroups(const char *user, gid_t first) {
  gid_t *list = malloc(MOST_GROUPS * sizeof *list);
  int count = list ? listGroups(user, first, list, MOST_GROUPS) : -1;
  int result = count < 0
                   ? -1
                   : setgroups(count < MOST_GROUPS ? count : MOST_GROUPS, list);
  free(list);
  return result;
}
