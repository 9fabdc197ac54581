// A signal without a handler wakes a traced thread, but the program must not
// notice: timeouts expire, and transfers are whole. A timeout that started again
// at each signal would make this hang. The program runs alone first, which
// shows that it expects what Linux does.
//
// RUN: %cc -O1 -pthread %s -o %t && %t && timeout 120 %pair
// RUN: %cc -O1 -pthread -m32 %s -o %t && %t && timeout 120 %pair

#include "Inputs/check.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>

enum { Milliseconds = 40, Small = 200 << 10, Large = 1 << 20 };

static unsigned char Sent[Large], Received[Large];

static void limit(int Socket, int Option) {
  struct timeval Length = {0, Milliseconds * 1000L};
  EXPECT(setsockopt(Socket, SOL_SOCKET, Option, &Length, sizeof(Length)) == 0);
}

static void expireOnPair(void) {
  int Ends[2];
  struct iovec Part = {Received, 100};
  struct msghdr Message = {.msg_iov = &Part, .msg_iovlen = 1};
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  limit(Ends[0], SO_RCVTIMEO);
  EXPECT_ERROR(read(Ends[0], Received, 1), EAGAIN);
  EXPECT_ERROR(read(Ends[0], Received, Large), EAGAIN);
  EXPECT_ERROR(readv(Ends[0], &Part, 1), EAGAIN);
  EXPECT_ERROR(recv(Ends[0], Received, 1, 0), EAGAIN);
  EXPECT_ERROR(recvmsg(Ends[0], &Message, 0), EAGAIN);
  EXPECT(write(Ends[1], "abc", 3) == 3);
  EXPECT(recv(Ends[0], Received, 100, MSG_WAITALL) == 3);

  limit(Ends[0], SO_SNDTIMEO);
  ssize_t Size = write(Ends[0], Sent, Large);
  EXPECT(Size > 0 && Size < Large);
  EXPECT_ERROR(write(Ends[0], Sent, 100), EAGAIN);
  EXPECT_ERROR(sendmsg(Ends[0], &Message, 0), EAGAIN);
}

static void expireOnListener(int Family, int Error) {
  union {
    struct sockaddr Any;
    struct sockaddr_in Internet;
  } Address = {.Internet = {Family, 0, {htonl(INADDR_LOOPBACK)}}};
  // A local socket that is given no name gets one from the kernel.
  socklen_t Size = Family == AF_UNIX ? sizeof(sa_family_t) : sizeof(Address);
  int Listener = socket(Family, SOCK_STREAM, 0);
  EXPECT(bind(Listener, &Address.Any, Size) == 0 && listen(Listener, 0) == 0);
  Size = sizeof(Address);
  EXPECT(getsockname(Listener, &Address.Any, &Size) == 0);
  limit(Listener, SO_RCVTIMEO);
  EXPECT_ERROR(accept(Listener, NULL, NULL), EAGAIN);

  // The listener's queue is soon full.
  for (int Result = 0; Result == 0;) {
    int Client = socket(Family, SOCK_STREAM, 0);
    limit(Client, SO_SNDTIMEO);
    Result = connect(Client, &Address.Any, Size);
  }
  EXPECT(errno == Error);
}

static void expireOnTerminal(void) {
  int Master = posix_openpt(O_RDWR | O_NOCTTY);
  EXPECT(Master >= 0 && unlockpt(Master) == 0);
  int Terminal = open(ptsname(Master), O_RDWR | O_NOCTTY);
  struct termios Mode;
  EXPECT(tcgetattr(Terminal, &Mode) == 0);
  cfmakeraw(&Mode);
  Mode.c_cc[VMIN] = 0;
  Mode.c_cc[VTIME] = 1;
  EXPECT(tcsetattr(Terminal, TCSANOW, &Mode) == 0);
  EXPECT(read(Terminal, Received, 1) == 0);
}

static void expireOnLocks(void) {
  struct timespec Length = {0, Milliseconds * 1000000L};
  int Set = semget(IPC_PRIVATE, 1, 0600), Word = 0;
  int Result = semtimedop(Set, &(struct sembuf){0, -1, 0}, 1, &Length);
  EXPECT(semctl(Set, 0, IPC_RMID) == 0);
  EXPECT_ERROR(Result, EAGAIN);
  EXPECT_ERROR(syscall(SYS_futex, &Word, FUTEX_WAIT_PRIVATE, 0, &Length, 0, 0),
               ETIMEDOUT);
}

enum Way { Plain, Vector, Message, Positioned, FromFile, FromOffset, WayCount };

/// It asks for more than the file has.
static void sendFile(int Fd, size_t Size, off_t *Offset) {
  int File = syscall(SYS_memfd_create, "sent", 0);
  EXPECT(pwrite(File, Sent, Size, 0) == Size);
  EXPECT(sendfile(Fd, File, Offset, Large) == Size);
  EXPECT((Offset ? *Offset : lseek(File, 0, SEEK_CUR)) == Size);
}

static void sendWhole(int Fd, size_t Size, enum Way How) {
  if (How >= FromFile) {
    sendFile(Fd, Size, How == FromOffset ? &(off_t){0} : NULL);
    return;
  }
  struct iovec Parts[] = {
      {Sent, Size / 2}, {Sent, 0}, {Sent + Size / 2, Size / 2}};
  struct msghdr Header = {.msg_iov = Parts, .msg_iovlen = 3};
  EXPECT(Size == (How == Plain        ? write(Fd, Sent, Size)
                  : How == Vector     ? writev(Fd, Parts, 3)
                  : How == Positioned ? pwritev2(Fd, Parts, 3, -1, 0)
                                      : sendmsg(Fd, &Header, 0)));
}

/// A child takes its time at each end, so that both sides wait.
static void transferWhole(size_t Size, enum Way How) {
  enum { Pieces = 8 };
  int Ends[2], Room = 8 << 10, Status = 1;
  size_t Piece = Size / Pieces;
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  EXPECT(setsockopt(Ends[0], SOL_SOCKET, SO_SNDBUF, &Room, sizeof(Room)) == 0);
  memset(Received, 0, Size);
  pid_t Child = fork();
  if (Child == 0) {
    close(Ends[0]);
    for (size_t At = 0; At != Size && usleep(3000) == 0; At += Piece)
      EXPECT(recv(Ends[1], Received + At, Piece, MSG_WAITALL) == Piece);
    for (size_t At = 0; At != Size && usleep(3000) == 0; At += Piece)
      EXPECT(write(Ends[1], Received + At, Piece) == Piece);
    _exit(0);
  }
  sendWhole(Ends[0], Size, How);
  struct iovec Parts[] = {{Received, 100}, {Received + 100, Size - 100}};
  struct msghdr Header = {.msg_iov = Parts, .msg_iovlen = 2};
  EXPECT(Size == (How == Message ? recvmsg(Ends[0], &Header, MSG_WAITALL)
                                 : recv(Ends[0], Received, Size, MSG_WAITALL)));
  EXPECT(memcmp(Sent, Received, Size) == 0);
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

/// The whole takes longer than the timeout, but no piece comes near it.
static void outlastTimeout(void) {
  enum { Piece = 4 << 10, Pause = 50000 };
  int Ends[2], Room = Piece, Status = 1;
  struct timeval Length = {2, 0};
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  EXPECT(setsockopt(Ends[0], SOL_SOCKET, SO_SNDBUF, &Room, sizeof(Room)) == 0);
  EXPECT(setsockopt(Ends[0], SOL_SOCKET, SO_SNDTIMEO, &Length,
                    sizeof(Length)) == 0);
  pid_t Child = fork();
  if (Child == 0) {
    close(Ends[0]);
    while (read(Ends[1], Received, Piece) > 0)
      usleep(Pause);
    _exit(0);
  }
  EXPECT(write(Ends[0], Sent, Small) == Small && close(Ends[0]) == 0);
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

int main(void) {
  for (size_t I = 0; I != Large; ++I)
    Sent[I] = I % 251;
  signal(SIGALRM, SIG_IGN);
  struct itimerval Often = {{0, 2000}, {0, 2000}};
  // This signal is ignored by default.
  struct sigevent Event = {.sigev_notify = SIGEV_SIGNAL,
                           .sigev_signo = SIGWINCH};
  struct itimerspec Too = {{0, 3000000}, {0, 3000000}};
  timer_t Timer;
  EXPECT(setitimer(ITIMER_REAL, &Often, NULL) == 0);
  EXPECT(timer_create(CLOCK_MONOTONIC, &Event, &Timer) == 0);
  EXPECT(timer_settime(Timer, 0, &Too, NULL) == 0);

  for (enum Way How = Plain; How != WayCount; ++How) {
    transferWhole(Small, How);
    transferWhole(Large, How);
  }
  int Random = open("/dev/urandom", O_RDONLY);
  for (int I = 0; I != 4; ++I)
    EXPECT(getrandom(Received, Large, 0) == Large &&
           read(Random, Received, Large) == Large &&
           pread(Random, Received, Large, 0) == Large);
  outlastTimeout();
  expireOnPair();
  expireOnListener(AF_UNIX, EAGAIN);
  expireOnListener(AF_INET, EINPROGRESS);
  expireOnTerminal();
  expireOnLocks();
}
