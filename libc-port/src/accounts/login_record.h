/* A record of utmp and wtmp, which <utmp.h> and <utmpx.h> both describe. */
#ifndef MVX_LIBC_ACCOUNTS_LOGIN_RECORD_H
#define MVX_LIBC_ACCOUNTS_LOGIN_RECORD_H

#include <stdint.h>

#define UTMP_PATH "/var/run/utmp"
#define WTMP_PATH "/var/log/wtmp"

enum {
  RunLevel = 1,
  OldTime = 4,
  InitProcess,
  LoginProcess,
  UserProcess,
  DeadProcess
};

struct Login {
  short type;
  int32_t pid;
  char line[32], id[4], user[32], host[256];
  int32_t exit, session, seconds, microseconds, address[4];
  char unused[20];
};

_Static_assert(sizeof(struct Login) == 384, "the size in the files");

static inline int isLoggedIn(const struct Login *login) {
  return login->type == LoginProcess || login->type == UserProcess;
}

#endif /* MVX_LIBC_ACCOUNTS_LOGIN_RECORD_H */
