// Usage: stream-server PROCESSES THREADS FILE
//
// Prints its port. A request is three 32-bit numbers: a way of sending, and the
// offset and the size of the part of FILE to send. SIGUSR1 does nothing.

#include "check.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

struct Client {
  int Fd;
  uint32_t Request[3], Received;
};

enum { Way, Offset, Left, FileSize = 1 << 20, MostEvents = 16 };

static int Listener, File;
static char Contents[FileSize];

static long sendSome(const struct Client *To) {
  char *Start = Contents + To->Request[Offset];
  size_t Size = To->Request[Left];
  struct iovec Parts[] = {{Start, Size / 3},
                          {Start + (Size / 3), Size - (Size / 3)}};
  off_t At = To->Request[Offset];
  switch (To->Request[Way]) {
  case 0:
    return write(To->Fd, Start, Size);
  case 1:
    return writev(To->Fd, Parts, 2);
  case 2:
    return sendmsg(To->Fd, &(struct msghdr){.msg_iov = Parts, .msg_iovlen = 2},
                   0);
  case 3:
    return send(To->Fd, Start, Size < 700 ? Size : 700, 0);
  default:
    return sendfile(To->Fd, File, &At, Size);
  }
}

/// Returns false once the client is gone.
static int serve(struct Client *Next) {
  for (;;) {
    int IsSending = Next->Received == sizeof Next->Request;
    long Size = IsSending
                    ? sendSome(Next)
                    : read(Next->Fd, (char *)Next->Request + Next->Received,
                           sizeof Next->Request - Next->Received);
    if (Size <= 0)
      return Size < 0 && errno == EAGAIN;
    if (!IsSending) {
      Next->Received += Size;
      continue;
    }
    Next->Request[Offset] += Size;
    Next->Request[Left] -= Size;
    if (!Next->Request[Left])
      Next->Received = 0;
  }
}

static void *work(void *Unused) {
  int Poller = epoll_create1(0);
  struct epoll_event Events[MostEvents] = {{EPOLLIN}};
  epoll_ctl(Poller, EPOLL_CTL_ADD, Listener, Events);
  for (;;)
    for (int Count = epoll_wait(Poller, Events, MostEvents, -1); Count-- > 0;) {
      struct Client *Next = Events[Count].data.ptr;
      if (Next && !serve(Next)) {
        close(Next->Fd);
        free(Next);
      }
      int Fd = Next ? -1 : accept4(Listener, NULL, NULL, SOCK_NONBLOCK);
      if (Fd < 0)
        continue;
      Next = calloc(1, sizeof *Next);
      Next->Fd = Fd;
      if (Fd % 3 == 0)
        setsockopt(Fd, SOL_SOCKET, SO_SNDBUF, &(int){20000}, sizeof(int));
      epoll_ctl(Poller, EPOLL_CTL_ADD, Fd,
                &(struct epoll_event){EPOLLIN | EPOLLOUT | EPOLLET, {Next}});
    }
  return Unused;
}

static void ignore(int Signal) { (void)Signal; }

int main(int Argc, char **Argv) {
  EXPECT(Argc == 4);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGUSR1, ignore);
  File = open(Argv[3], O_RDONLY);
  EXPECT(read(File, Contents, FileSize) == FileSize);
  struct sockaddr_in Address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t Size = sizeof Address;
  Listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  EXPECT(bind(Listener, (struct sockaddr *)&Address, Size) == 0 &&
         listen(Listener, 99) == 0);
  getsockname(Listener, (struct sockaddr *)&Address, &Size);
  printf("%d\n", ntohs(Address.sin_port));
  fflush(stdout);
  for (long Left = strtol(Argv[1], NULL, 10); --Left && fork();)
    continue;
  pthread_t Thread = 0;
  for (long Left = strtol(Argv[2], NULL, 10); --Left;)
    pthread_create(&Thread, NULL, work, NULL);
  work(NULL);
}
