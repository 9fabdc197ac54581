/* Behaves as its argument says. WHO tells the variants apart. */

#include "check.h"

#include <signal.h>

static void say(int Signal) {
  char Line[] = {'0' + Signal / 10, '0' + Signal % 10, '\n'};
  write(1, Line, sizeof(Line));
}

/* Prints the number of each signal, and diverges at a line that starts with !.
 */
static int echo(void) {
  struct sigaction Action = {.sa_handler = say, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &Action, NULL);
  sigaction(SIGRTMIN + 6, &Action, NULL);
  sigaction(SIGRTMIN + 7, &Action, NULL);
  dprintf(1, "ready %d\n", getpid());
  for (char Line[64]; read(0, Line, sizeof(Line)) > 0;)
    // NOLINTNEXTLINE(bugprone-branch-clone)
    dprintf(1, "line %d\n", Line[0] == '!' ? WHO : 0);
  return 7;
}

int main(int Argc, char **Argv) {
  const char *Way = Argv[1];
  EXPECT(chdir("/") == 0);
  if (!strcmp(Way, "echo"))
    return echo();
  if (!strcmp(Way, "bytes"))
    dprintf(1, "\xff\x1b\"\\\n%d", WHO);
  if (!strcmp(Way, "address"))
    dprintf(1, "%p\n", (void *)&Way + WHO);
  if (!strcmp(Way, "crash") && WHO)
    __builtin_trap();
  if (!strcmp(Way, "late"))
    for (volatile int Spins = WHO; Spins;)
      continue;
  if (!strcmp(Way, "refused"))
    __asm__ volatile("int $0x80" : : "a"(39), "b"(0), "c"(0)); // i386's mkdir.
  return 86;
}
