// A handler that runs between mkstemp's seed and its open is no reason for the
// variants to keep their own names.
//
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d && %cc %s -o %t && %pair

#include "Inputs/check.h"

#include <signal.h>
#include <sys/time.h>

static void onAlarm(int Signal) { (void)Signal; }

int main(void) {
  struct sigaction Action = {.sa_handler = onAlarm, .sa_flags = SA_RESTART};
  EXPECT(sigaction(SIGALRM, &Action, NULL) == 0);
  for (int Delay = 1; Delay < 400; Delay += 2) {
    struct itimerval Once = {{0, 0}, {0, Delay}};
    char Name[] = "XXXXXX";
    EXPECT(setitimer(ITIMER_REAL, &Once, NULL) == 0);
    EXPECT(close(mkstemp(Name)) == 0 && unlink(Name) == 0);
  }
}
