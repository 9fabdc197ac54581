/* Says that it is ready, and then waits in the way that its argument names. */

#include "check.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>

static volatile sig_atomic_t Caught;

static void note(int Signal) { Caught = Signal; }

static void forkOften(void) {
  for (int I = 0; I != 100; ++I) {
    pid_t Child = fork();
    if (Child == 0)
      _exit(0);
    EXPECT(waitpid(Child, NULL, 0) == Child);
  }
  dprintf(1, "forked\n");
}

int main(int Argc, char **Argv) {
  const char *Way = Argv[1];
  char Line[64];
  struct sigaction Action = {.sa_handler = note};
  sigaction(SIGINT, &Action, NULL);
  dprintf(1, "ready %d\n", getpid());

  if (!strcmp(Way, "terminal")) {
    struct termios Modes;
    struct winsize Size;
    EXPECT(tcgetattr(0, &Modes) == 0 && ioctl(0, TIOCGWINSZ, &Size) == 0);
    Modes.c_lflag &= ~ECHO;
    EXPECT(tcsetattr(0, TCSANOW, &Modes) == 0 && tcgetpgrp(0) == getpgrp());
    dprintf(1, "columns %d\n", Size.ws_col);
  }
  if (!strcmp(Way, "fork") && read(0, Line, 1) == 1)
    forkOften();
  if (!strcmp(Way, "close"))
    EXPECT(close(1) == 0 && close(2) == 0);
  if (!strcmp(Way, "spin") || (!strcmp(Way, "late") && WHO))
    while (!Caught)
      continue;
  while (!Caught && read(0, Line, sizeof(Line)) > 0)
    dprintf(1, "line\n");
  dprintf(1, "caught %d\n", Caught);
}
