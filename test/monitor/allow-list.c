// Programs run under the seccomp filter of a container, which has only the calls
// that Linux has.
//
// RUN: %cc %S/Inputs/confine.c -o %t.confine
// DEFINE: %{cc} = mvx-cc -D_GNU_SOURCE -I %mvx_source -pthread %s -o %t
// DEFINE: %{run} = %t.confine enosys unknown %t | grep done && \
// DEFINE:          %t.confine kill unknown %t | grep done
// RUN: %{cc} --diversify=layout && %{run}
// RUN: %{cc} --diversify=stack && %{run}
// RUN: %{cc} --diversify=stack -m32 && %{run}
// RUN: %{cc} --distribute=asan && %{run}
//
// Some hosts let no memory become executable.
// RUN: %t.confine eperm make-exec %t | grep done
//
// A variant that was linked with mvx 0.1.0 meets by a number that Linux lacks.
// RUN: %t.confine enosys unknown %t number | grep done
//
// A call that the program may not make ends it as it would without variants.
// RUN: %exits 159 %t.confine kill 162 %t sync

#include "Inputs/check.h"
#include "runtime/abi/agent.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

enum { Rounds = 10 };

static int *Counter;
static int Signals;

static void onSignal(int Signal) {
  __atomic_fetch_add(&Signals, 1, __ATOMIC_SEQ_CST);
}

static void *count(void *Unused) {
  for (int I = 0; I != Rounds; ++I)
    __atomic_fetch_add(Counter, 1, __ATOMIC_SEQ_CST);
  return NULL;
}

static void countInThreads(void) {
  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, count, NULL) == 0);
  EXPECT(signal(SIGUSR1, onSignal) != SIG_ERR && raise(SIGUSR1) == 0);
  count(NULL);
  EXPECT(pthread_join(Other, NULL) == 0);
  EXPECT(__atomic_load_n(&Signals, __ATOMIC_SEQ_CST) == 1);
}

static void meetByNumber(void) {
  EXPECT(syscall(MVX_SYS_MEET, MVX_MEET_VISIT, 0, 0) == 0);
  do {
    EXPECT(syscall(MVX_SYS_MEET, MVX_MEET_BEGIN, Counter, sizeof(int)) == 0);
    ++*Counter;
  } while (syscall(MVX_SYS_MEET, MVX_MEET_COMMIT, Counter, sizeof(int)) == 1);
  EXPECT(*Counter == 1);
}

int main(int Argc, char **Argv) {
  const char *Case = Argc > 1 ? Argv[1] : "";
  Counter = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!strcmp(Case, "number"))
    meetByNumber();
  if (!strcmp(Case, "sync"))
    sync();
  if (*Case)
    return puts("done") < 0;

  pid_t Child = fork();
  countInThreads();
  if (Child == 0)
    _exit(0);
  int Status;
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
  EXPECT(__atomic_load_n(Counter, __ATOMIC_SEQ_CST) == 4 * Rounds);

  // The monitor has a hand in all of these.
  const char *Start =
      mmap(NULL, 4, PROT_READ, MAP_PRIVATE, open(Argv[0], O_RDONLY), 0);
  EXPECT(Start != MAP_FAILED && !memcmp(Start + 1, "ELF", 3));
  EXPECT(chdir("/") == 0 && time(NULL) > 0);
  execl(Argv[0], Argv[0], "again", NULL);
  return 1;
}
