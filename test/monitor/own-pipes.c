// Each variant reads back its own pointers from a pipe, a socket pair or an
// eventfd of the program's, however they are written and read, and by whichever
// thread or process.
//
// RUN: %cc %s -o %t && %t && %pair
// RUN: %cc -m32 %s -o %t && %pair

#include "Inputs/check.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { Count = 40 };
static char Marks[Count];
static int Fds[2];

static uintptr_t markAt(int Index) { return (uintptr_t)&Marks[Index]; }

static void put(int Index) {
  uintptr_t Mark = markAt(Index);
  EXPECT(write(Fds[1], &Mark, sizeof(Mark)) == sizeof(Mark));
}

static int get(int Fd) {
  uintptr_t Mark;
  EXPECT(read(Fd, &Mark, sizeof(Mark)) == sizeof(Mark));
  EXPECT(Mark - markAt(0) < Count);
  return (int)(Mark - markAt(0));
}

/// Among equal bytes, which the monitor does not see.
static void inPieces(void) {
  uintptr_t Mark = markAt(3);
  char Sent[2 * sizeof(Mark) + 4] = "ab", Got[sizeof(Sent)];
  memcpy(Sent + 2, &Mark, sizeof(Mark));
  memcpy(Sent + sizeof(Mark) + 2, "cd", sizeof("cd"));
  memcpy(Sent + sizeof(Mark) + 4, &Mark, sizeof(Mark));
  for (size_t Step = 1; Step <= sizeof(Sent); Step += 2) {
    struct iovec Parts[] = {{&Mark, sizeof(Mark)}, {"c", 1}};
    EXPECT(write(Fds[1], "ab", 2) == 2 && writev(Fds[1], Parts, 2) > 0);
    EXPECT(write(Fds[1], "d", 1) == 1);
    put(3);
    for (size_t At = 0; At != sizeof(Got);)
      At += read(Fds[0], Got + At, MIN(Step, sizeof(Got) - At));
    EXPECT(!memcmp(Sent, Got, sizeof(Sent)));
  }
}

static void *work(void *Done) {
  for (int Index; (Index = get(Fds[0]));)
    ++((char *)Done)[Index];
  return NULL;
}

/// The readers are asleep in their calls before the first pointer comes.
static void toWorkers(void) {
  char Done[Count] = {1};
  uintptr_t Jobs[Count];
  pthread_t Workers[2];
  for (int I = 0; I != 2; ++I)
    EXPECT(pthread_create(&Workers[I], NULL, work, Done) == 0);
  usleep(20000);
  for (int I = 0; I != Count; ++I)
    Jobs[I] = markAt((I + 1) % Count);
  EXPECT(write(Fds[1], Jobs, sizeof(Jobs)) == sizeof(Jobs));
  put(0);
  for (int I = 0; I != 2; ++I)
    EXPECT(pthread_join(Workers[I], NULL) == 0);
  for (int I = 0; I != Count; ++I)
    EXPECT(Done[I] == 1);
}

static void putFromHandler(int Signal) {
  uintptr_t Mark = markAt(Signal);
  write(Fds[1], &Mark, sizeof(Mark));
}

static void fromHandlerAndChild(void) {
  signal(SIGALRM, putFromHandler);
  ualarm(10000, 0);
  EXPECT(get(Fds[0]) == SIGALRM);
  pid_t Child = fork();
  if (!Child) {
    put(7);
    _exit(0);
  }
  int Copy = fcntl(Fds[0], F_DUPFD, 0);
  EXPECT(get(Copy) == 7 && close(Copy) == 0 && wait(NULL) == Child);
}

/// A write that fails leaves nothing, and one that waits is not lost when an
/// ignored signal wakes it.
static void whenFull(void) {
  static char Filler[4096];
  uintptr_t Mark = markAt(0);
  size_t Filled = 0;
  EXPECT(fcntl(Fds[1], F_SETFL, O_NONBLOCK) == 0);
  for (ssize_t Done; (Done = write(Fds[1], Filler, sizeof(Filler))) > 0;)
    Filled += Done;
  EXPECT_ERROR(write(Fds[1], &Mark, sizeof(Mark)), EAGAIN);
  EXPECT(fcntl(Fds[1], F_SETFL, 0) == 0);
  if (!fork()) {
    usleep(20000);
    kill(getppid(), SIGWINCH);
    usleep(20000);
    for (; Filled; Filled -= sizeof(Filler))
      EXPECT(read(Fds[0], Filler, sizeof(Filler)) == sizeof(Filler));
    _exit(get(Fds[0]));
  }
  int Status;
  put(9);
  EXPECT(wait(&Status) > 0 && WEXITSTATUS(Status) == 9);
}

static void asMessages(int Type) {
  uintptr_t Mark = markAt(5), Got = 0;
  struct iovec Out = {&Mark, sizeof(Mark)}, In = {&Got, sizeof(Got)};
  struct msghdr Sent = {.msg_iov = &Out, .msg_iovlen = 1};
  struct msghdr Taken = {.msg_iov = &In, .msg_iovlen = 1};
  EXPECT(socketpair(AF_UNIX, Type, 0, Fds) == 0);
  EXPECT(sendmsg(Fds[1], &Sent, 0) == sizeof(Mark));
  EXPECT(send(Fds[0], &Mark, sizeof(Mark), MSG_NOSIGNAL) == sizeof(Mark));
  EXPECT(recv(Fds[0], &Got, 3, MSG_PEEK) == 3 && !memcmp(&Got, &Mark, 3));
  EXPECT(recvmsg(Fds[0], &Taken, MSG_WAITALL) == sizeof(Got) && Got == Mark);
  EXPECT(get(Fds[1]) == 5);
}

static void asSum(void) {
  int Fd = eventfd(0, 0);
  eventfd_t Sum, Mark = markAt(0);
  for (int I = 0; I != 10; ++I) {
    EXPECT(!eventfd_write(Fd, Mark) && !eventfd_write(Fd, 5));
    EXPECT(!eventfd_write(Fd, Mark) && !eventfd_read(Fd, &Sum));
    EXPECT(Sum == 2 * Mark + 5);
  }
}

/// The monitor forgets the pipes that were closed, and only those.
static void afterManyOthers(void) {
  char Path[32];
  put(2);
  for (int I = 0, Others[2]; I != 300; ++I)
    EXPECT(pipe(Others) == 0 && !close(Others[0]) && !close(Others[1]));
  sprintf(Path, "/proc/self/fd/%d", Fds[0]);
  EXPECT(get(open(Path, O_RDONLY)) == 2);
}

int main(void) {
  EXPECT(pipe(Fds) == 0);
  inPieces();
  whenFull();
  afterManyOthers();
  fromHandlerAndChild();
  asSum();
  asMessages(SOCK_DGRAM);
  asMessages(SOCK_SEQPACKET);
  asMessages(SOCK_STREAM);
  inPieces();
  toWorkers();
  EXPECT(pipe(Fds) == 0);
  toWorkers();
  return 0;
}
