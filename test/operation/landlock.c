// Landlock binds the program, the loader of each variant, and helpers.
// REQUIRES: landlock
//
// RUN: rm -rf %t && mkdir -p %t/open && cd %t
// RUN: echo text > open/file && echo text > closed
// RUN: %cc -shared -x c /dev/null -o closed.so
// RUN: %cc %s -o stock && %as_native ./stock
// RUN: %mvx_cc --distribute=asan %s -o program && ./program | grep -x done

#include "../monitor/Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

int main(void) {
  uint64_t Handled = LANDLOCK_ACCESS_FS_READ_FILE;
  EXPECT(syscall(SYS_landlock_create_ruleset, NULL, 0,
                 LANDLOCK_CREATE_RULESET_VERSION) > 0);
  long Rules =
      syscall(SYS_landlock_create_ruleset, &Handled, sizeof(Handled), 0);
  const char *const Folders[] = {"open", "/usr", "/etc"};
  for (int I = 0; I != 3; ++I) {
    struct landlock_path_beneath_attr Rule = {Handled,
                                              open(Folders[I], O_PATH)};
    EXPECT(syscall(SYS_landlock_add_rule, Rules, LANDLOCK_RULE_PATH_BENEATH,
                   &Rule, 0) == 0);
  }
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(syscall(SYS_landlock_restrict_self, Rules, 0) == 0);

  EXPECT(open("open/file", O_RDONLY) >= 0);
  EXPECT_ERROR(open("closed", O_RDONLY), EACCES);
  EXPECT(!dlopen("./closed.so", RTLD_NOW) && dlopen("libz.so.1", RTLD_NOW));
  // NOLINTNEXTLINE(bugprone-command-processor)
  EXPECT(system("grep -q text open/file && ! grep -qs text closed") == 0);
  puts("done");
}
