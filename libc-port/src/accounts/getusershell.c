/* The shells in /etc/shells. A shell starts at a line's first slash, and ends
 * at white space or a comment. The strings last until the list is rewound. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *text, *next;

static void load(void) {
  FILE *file = fopen("/etc/shells", "re");
  size_t size = 0;
  if (!file) {
    text = strdup("/bin/sh\n/bin/csh\n");
  } else {
    if (getdelim(&text, &size, 0, file) < 0 && text)
      *text = 0;
    fclose(file);
  }
  next = text;
}

weak char *getusershell(void) {
  if (!text)
    load();
  for (char *line; (line = strsep(&next, "\n"));) {
    line += strcspn(line, "#/");
    if (*line == '/') {
      line[strcspn(line, "# \t\v\f\r")] = 0;
      return line;
    }
  }
  return 0;
}

static void forget(void) {
  free(text);
  text = next = 0;
}

weak_alias(forget, setusershell);
weak_alias(forget, endusershell);
