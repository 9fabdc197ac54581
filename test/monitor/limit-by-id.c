// prlimit changes all variants of a process, whichever of its IDs it is given,
// and whichever process of the program calls it.
//
// RUN: %cc %s -o %t.alone && %t.alone %t.alone | grep done
// DEFINE: %{run} = mvx-run --allow-exec=%t.alone --variant %t --variant %t \
// DEFINE:   --variant %t -- %t.alone | grep done
// RUN: %cc %s -o %t && %{run}
// RUN: %cc -m32 %s -o %t && %{run}

#include "Inputs/check.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* Each variant reads its own. */
static struct rlimit limit(void) {
  struct rlimit Now;
  EXPECT(getrlimit(RLIMIT_NOFILE, &Now) == 0);
  return Now;
}

static void lower(pid_t Id, rlim_t To) {
  struct rlimit Both = {To, limit().rlim_max};
  EXPECT(prlimit(Id, RLIMIT_NOFILE, &Both, &Both) == 0 && Both.rlim_cur > To);
}

static void *lowerByThread(void *Unused) {
  lower(gettid(), 190);
  return NULL;
}

static void await(pid_t Child) {
  int Status;
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

int main(int Argc, char **Argv) {
  if (Argc == 1) {
    lower(getppid(), 160);
    return 0;
  }
  lower(getpid(), 200);
  EXPECT(limit().rlim_cur == 200);
  EXPECT_ERROR(prlimit(getpid(), RLIMIT_NOFILE, &(struct rlimit){2, 1}, NULL),
               EINVAL);
  pthread_t Other;
  EXPECT(pthread_create(&Other, NULL, lowerByThread, NULL) == 0);
  EXPECT(pthread_join(Other, NULL) == 0 && limit().rlim_cur == 190);

  int Gate[2];
  char Byte;
  EXPECT(pipe(Gate) == 0);
  pid_t Child = fork();
  if (Child == 0) {
    EXPECT(read(Gate[0], &Byte, 1) == 1 && limit().rlim_cur == 180);
    lower(getppid(), 170);
    _exit(0);
  }
  lower(Child, 180);
  EXPECT(write(Gate[1], "", 1) == 1);
  await(Child);
  EXPECT(limit().rlim_cur == 170);

  Child = fork();
  if (Child == 0)
    _exit(execl(Argv[1], Argv[1], NULL));
  await(Child);
  EXPECT(limit().rlim_cur == 160);

  // The kernel applies this one to a call that each variant makes by itself.
  enum { Size = 64 << 20 };
  EXPECT(prlimit(getpid(), RLIMIT_DATA, &(struct rlimit){Size, Size}, NULL) ==
         0);
  EXPECT(mmap(NULL, Size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
         MAP_FAILED);
  puts("done");
}
