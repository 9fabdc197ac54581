/* A private root for tests of the files in /etc and /var. */
#ifndef MVX_TEST_LIBC_ROOT_H
#define MVX_TEST_LIBC_ROOT_H

#include "../../Inputs/expect.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>

static inline void writeFile(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static inline void enterPrivateRoot(void) {
  char root[] = "rootXXXXXX";
  EXPECT(geteuid() == 0 || unshare(CLONE_NEWUSER) == 0);
  EXPECT(mkdtemp(root) && chroot(root) == 0 && chdir("/") == 0);
  const char *folders[] = {"etc",     "var",  "var/run",
                           "var/log", "proc", "proc/self"};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; ++i)
    EXPECT(mkdir(folders[i], 0700) == 0);
  writeFile("/etc/nsswitch.conf",
            "passwd: files\ngroup: files\nshadow: files\n");
}

static inline const char *shown(const char *text) {
  return text ? text : "(null)";
}

#endif
