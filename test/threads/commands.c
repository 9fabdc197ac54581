// popen and locales keep lists that several threads change.
//
// RUN: clang -D_GNU_SOURCE -pthread %s -o %t
// RUN: mvx-run --variant %t --variant %t | grep passed
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack %s -o %t
// RUN: %t | grep passed

#include "Inputs/race.h"

#include <locale.h>
#include <sys/wait.h>

static void commands(long who) {
  for (int i = 0; i < 6; ++i) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    FILE *command = popen("read status; exit $status", "w");
    EXPECT(command && fprintf(command, "%ld\n", who) > 0);
    int status = pclose(command);
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == who);
  }
}

static void locales(long who) {
  for (int i = 0; i < 10; ++i) {
    locale_t made = newlocale(LC_ALL_MASK, "C.UTF-8", 0);
    EXPECT(made);
    freelocale(duplocale(made));
    freelocale(made);
  }
}

int main(void) {
  RACE(commands);
  RACE(locales);
  puts("passed");
}
