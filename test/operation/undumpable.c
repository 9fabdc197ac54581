// A program that is not dumpable leaves no core. If the monitor has the right to
// reach it all the same, the kernel also keeps out the user's other processes.
// REQUIRES: root, plain-cores
//
// RUN: rm -rf %t && mkdir %t && cd %t && ulimit -c unlimited
// RUN: %mvx_cc --diversify=layout %s -o program
// RUN: %exits 134 ./program abort
// RUN: %exits 134 %in_host docker ./program abort
// RUN: %exits 139 %in_host docker ./program fault
// RUN: %exits 86 %in_host docker ./program alarm 2> /dev/null
// RUN: ls | not grep core
// RUN: %exits 134 %in_host docker ./program undo && ls core && rm core
//
// RUN: %in_public program -- './program peek' | grep -x 'kept out'
// RUN: %in_public program -- '%as_nobody ./program ask' | grep -x done

#include "../monitor/Inputs/check.h"

#include <sys/prctl.h>

int main(int Argc, char **Argv) {
  if (!strcmp(Argv[1], "peek"))
    EXPECT(setgid(65534) == 0 && setuid(65534) == 0 &&
           prctl(PR_SET_DUMPABLE, 1) == 0);
  EXPECT(prctl(PR_GET_DUMPABLE) == 1 && prctl(PR_SET_DUMPABLE, 0) == 0);
  EXPECT(prctl(PR_GET_DUMPABLE) == 0);
  EXPECT_ERROR(prctl(PR_SET_DUMPABLE, 2), EINVAL);
  if (!strcmp(Argv[1], "peek"))
    // NOLINTNEXTLINE(bugprone-command-processor)
    return system("cat /proc/$PPID/environ 2> /dev/null || echo kept out");
  if (!strcmp(Argv[1], "undo"))
    EXPECT(prctl(PR_SET_DUMPABLE, 1) == 0);
  if (!strcmp(Argv[1], "abort") || !strcmp(Argv[1], "undo"))
    abort();
  if (!strcmp(Argv[1], "fault"))
    *(volatile int *)(long)Argc = 0;
  if (!strcmp(Argv[1], "alarm"))
    printf("%p\n", (void *)Argv);
  puts("done");
}
