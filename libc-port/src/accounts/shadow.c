/* <shadow.h>, which gives these functions the symbols that end in `_long`. The
 * plain symbols serve objects from mvx 0.1.0, whose struct spwd has ints. */
#define _GNU_SOURCE
#include "table.h"

#include <errno.h>
#include <string.h>

#define DAYS 6

struct Shadow {
  char *name, *password;
  long days[DAYS];
  unsigned long flag;
};

struct NarrowShadow {
  char *name, *password;
  long changed;
  int days[DAYS - 1], flag;
};

static int parse(char *line, char **list, void *entry) {
  struct Shadow *shadow = entry;
  shadow->name = __table_field(&line);
  shadow->password = __table_field(&line);
  int isOld = 0;
  for (int index = 0; index < DAYS; ++index) {
    /* The old form of a line ends after three numbers. */
    if (index == 3) {
      line += strspn(line, " \t\v\f\r");
      isOld = !*line;
    }
    if (!*line && !isOld)
      return 0;
    const char *field = __table_field(&line);
    unsigned number = -1;
    if (*field && !__table_number(field, &number))
      return 0;
    shadow->days[index] = (int)number;
  }
  unsigned flag;
  shadow->flag = __table_number(line, &flag) ? flag : -1UL;
  return !*line || shadow->flag != -1UL;
}

static int parseNarrow(char *line, char **list, void *entry) {
  struct Shadow wide;
  if (!parse(line, list, &wide))
    return 0;
  struct NarrowShadow *narrow = entry;
  *narrow = (struct NarrowShadow){wide.name, wide.password, wide.days[0],
                                  .flag = (int)wide.flag};
  for (int index = 1; index < DAYS; ++index)
    narrow->days[index - 1] = (int)wide.days[index];
  return 1;
}

static struct Table shadows = {.path = "/etc/shadow", .parse = parse},
                    narrows = {.path = "/etc/shadow", .parse = parseNarrow};

TABLE_FUNCTIONS(struct Shadow, shadows, __getspent_long, __getspent_r_long,
                __getspnam_long, __getspnam_r_long)
TABLE_FUNCTIONS(struct NarrowShadow, narrows, getspent, getspent_r, getspnam,
                getspnam_r)

static void closeTables(void) {
  __table_close(&shadows);
  __table_close(&narrows);
}

weak_alias(closeTables, setspent);
weak_alias(closeTables, endspent);
