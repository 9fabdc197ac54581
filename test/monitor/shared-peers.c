// Two processes of a program see in shared memory what they would natively.
//
// RUN: %cc -O1 -shared -fPIC -DLIBRARY %s -o %t.so
// RUN: mvx-cc -n 2 -O1 -D_GNU_SOURCE %s %t.so -o %t && %t | grep done

#include "Inputs/check.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

int raiseAndLook(int *Mine, const int *Other);
void point(void **At, void *To);

#ifdef LIBRARY
// NOLINTNEXTLINE(readability-non-const-parameter)
int raiseAndLook(int *Mine, const int *Other) {
  __atomic_store_n(Mine, 1, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  return __atomic_load_n(Other, __ATOMIC_RELAXED);
}

void point(void **At, void *To) { *At = To; }
#else
enum { Page = 4096, Rounds = 200 };

static int Pipes[2][2], Side;

static void *share(void) {
  return mmap(NULL, Page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
}

static void part(void) { Side = fork() == 0; }

static void join(void) {
  int Status;
  if (Side)
    _exit(0);
  EXPECT(wait(&Status) > 0 && Status == 0);
}

/* Each side gets the other's byte. */
static char swap(char Byte) {
  EXPECT(write(Pipes[Side][1], &Byte, 1) == 1);
  EXPECT(read(Pipes[!Side][0], &Byte, 1) == 1);
  return Byte;
}

// The second text has much in common with the first, and nothing with the dots.
static void blockedRead(void) {
  char *Slot = share();
  const char *Texts[] = {"one is 1", "two is 2"};
  part();
  for (int I = 0; I != 2; ++I) {
    if (Side) {
      EXPECT(read(Pipes[0][0], Slot, 8) == 8);
    } else {
      usleep(50000);
      memset(Slot, '.', 8);
      EXPECT(write(Pipes[0][1], Texts[I], 8) == 8);
    }
    swap(0);
    EXPECT(Side || strcmp(Slot, Texts[I]) == 0);
  }
  join();
}

static void prebuiltFence(void) {
  int (*Flags)[2] = share();
  part();
  for (int I = 0; I != Rounds; ++I) {
    int Saw = raiseAndLook(&Flags[I][Side], &Flags[I][!Side]);
    EXPECT(swap((char)Saw) + Saw != 0);
  }
  join();
}

// Only the low byte changes between one side's stores.
static void volatileWord(void) {
  volatile unsigned *Word = share();
  part();
  for (unsigned I = 0; I != 5 * Rounds; ++I) {
    for (unsigned K = 0; K != 2; ++K)
      *Word = Side * 0x1000010U + (2 * I + K) % 16;
    usleep(1);
    unsigned Seen = *Word;
    EXPECT(Seen >> 24 == (Seen >> 4 & 1));
  }
  join();
}

// Each variant of the child is killed at another turn of its loop.
static void pointersOfTheKilled(void) {
  void **Cells = (void **)share();
  pid_t Child = fork();
  if (!Child)
    for (unsigned I = 0;; ++I)
      point(Cells, (char *)Cells + I % Page);
  clockid_t Clock;
  struct timespec Used = {0};
  EXPECT(clock_getcpuclockid(Child, &Clock) == 0);
  while (!Used.tv_sec && Used.tv_nsec < 60000000)
    EXPECT(usleep(1000) == 0 && clock_gettime(Clock, &Used) == 0);
  EXPECT(kill(Child, SIGKILL) == 0 && wait(NULL) == Child);
  EXPECT(printf("offset %d\n", (int)((char *)*Cells - (char *)Cells)) <= 12);
}

int main(void) {
  EXPECT(pipe(Pipes[0]) == 0 && pipe(Pipes[1]) == 0);
  blockedRead();
  prebuiltFence();
  volatileWord();
  pointersOfTheKilled();

  EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
  while (dup(Pipes[0][0]) >= 0)
    continue;
  EXPECT(share() != MAP_FAILED || errno == ENOMEM);
  puts("done");
}
#endif
