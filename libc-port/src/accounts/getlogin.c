/* Who logged in: the kernel's login id, or else the record of the terminal on
 * standard input. Never $LOGNAME, which anyone can set. */
#define _GNU_SOURCE
#include "login_record.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NO_ANSWER (-1)

static int copyName(char *to, size_t size, const char *name, size_t length) {
  if (length >= size)
    return ERANGE;
  *(char *)mempcpy(to, name, length) = 0;
  return 0;
}

static int askKernel(char *name, size_t size) {
  FILE *file = fopen("/proc/self/loginuid", "re");
  if (!file)
    return NO_ANSWER;
  uid_t id;
  /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion) */
  int isRead = fscanf(file, "%u", &id) == 1;
  fclose(file);
  if (!isRead)
    return NO_ANSWER;
  if (id == (uid_t)-1)
    return ENXIO;
  char strings[4096];
  struct passwd entry, *user;
  if (getpwuid_r(id, &entry, strings, sizeof strings, &user) || !user)
    return NO_ANSWER;
  return copyName(name, size, user->pw_name, strlen(user->pw_name));
}

static int askRecords(char *name, size_t size) {
  char terminal[TTY_NAME_MAX];
  int error = ttyname_r(STDIN_FILENO, terminal, sizeof terminal);
  if (error)
    return error;
  FILE *file = fopen(UTMP_PATH, "re");
  if (!file)
    return errno;
  const char *line = terminal + strlen("/dev/");
  struct Login login;
  error = ENOENT;
  while (error == ENOENT && fread(&login, sizeof login, 1, file))
    if (isLoggedIn(&login) && !strncmp(login.line, line, sizeof login.line))
      error = copyName(name, size, login.user,
                       strnlen(login.user, sizeof login.user));
  fclose(file);
  return error;
}

static int findLogin(char *name, size_t size) {
  int error = askKernel(name, size);
  if (error == NO_ANSWER)
    error = askRecords(name, size);
  if (error)
    errno = error;
  return error;
}

weak_alias(findLogin, getlogin_r);

weak char *getlogin(void) {
  static char name[LOGIN_NAME_MAX];
  return findLogin(name, sizeof name) ? 0 : name;
}
