// Sockets and the calls that wait for them, with noise in all padding.
//
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %cc %s -o %t && %pair
// RUN: %cc -m32 %s -o %t && %pair

#include "Inputs/check.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/un.h>

static int bindLoopback(int Type, struct sockaddr_in *Address) {
  scribble(Address, sizeof(*Address));
  Address->sin_family = AF_INET;
  Address->sin_port = 0;
  Address->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t Size = sizeof(*Address);
  int Fd = socket(AF_INET, Type, 0);
  EXPECT(bind(Fd, (void *)Address, Size) == 0);
  EXPECT(getsockname(Fd, (void *)Address, &Size) == 0 && Address->sin_port);
  return Fd;
}

static void waitToRead(int Fd) {
  struct pollfd Wanted;
  scribble(&Wanted, sizeof(Wanted));
  Wanted.fd = Fd;
  Wanted.events = POLLIN;
  EXPECT(poll(&Wanted, 1, -1) == 1 && Wanted.revents == POLLIN);

  fd_set Set;
  struct timeval Time = {100, 0};
  FD_ZERO(&Set);
  FD_SET(Fd, &Set);
  FD_SET(Fd - 1, &Set);
  EXPECT(select(Fd + 1, &Set, NULL, NULL, &Time) == 1 && Time.tv_sec < 100);
  EXPECT(FD_ISSET(Fd, &Set) && !FD_ISSET(Fd - 1, &Set));

  struct {
    fd_set Set;
    char Beyond[256];
  } Plain;
  scribble(&Plain, sizeof(Plain));
  Plain.Set = Set;
  EXPECT(select(1 << 20, &Plain.Set, NULL, NULL, NULL) == 1);

  int Poller = epoll_create1(0), Marks[2];
  struct epoll_event Event = {EPOLLIN, {.ptr = &Marks[0]}}, Ready[4];
  EXPECT(epoll_ctl(Poller, EPOLL_CTL_ADD, Fd, &Event) == 0);
  EXPECT(epoll_wait(Poller, Ready, 4, -1) == 1 && Ready->data.ptr == Marks);
  Event.data.ptr = &Marks[1];
  EXPECT(epoll_ctl(Poller, EPOLL_CTL_MOD, Fd, &Event) == 0);
  EXPECT(epoll_wait(Poller, Ready, 4, -1) == 1 && Ready->data.ptr == Marks + 1);
  scribble(&Event, sizeof(Event));
  EXPECT(epoll_ctl(Poller, EPOLL_CTL_DEL, Fd, &Event) == 0);
}

static void useStream(void) {
  struct sockaddr_in Address;
  int Listener = bindLoopback(SOCK_STREAM, &Address);
  int Client = socket(AF_INET, SOCK_STREAM, 0), Value;
  EXPECT(listen(Listener, 1) == 0);
  EXPECT(connect(Client, (void *)&Address, sizeof(Address)) == 0);

  // The kernel says how long the address is, but writes only what fits.
  char Peer[] = "....keep";
  socklen_t Size = 4;
  int Server = accept(Listener, (void *)Peer, &Size);
  EXPECT(Size == sizeof(Address) && Peer[0] == AF_INET && Peer[4] == 'k');

  EXPECT(send(Client, "ping", 4, 0) == 4);
  waitToRead(Server);
  EXPECT(ioctl(Server, FIONREAD, &Value) == 0 && Value == 4);
  EXPECT(recv(Server, Peer, 8, 0) == 4 && !strcmp(Peer, "pingkeep"));
  Size = sizeof(Value);
  EXPECT(getsockopt(Server, SOL_SOCKET, SO_TYPE, &Value, &Size) == 0);
  EXPECT(Value == SOCK_STREAM);
}

static void useDatagrams(void) {
  struct sockaddr_in Address, From;
  int Fd = bindLoopback(SOCK_DGRAM, &Address);
  char Text[2][8] = {"1234567", ""};
  socklen_t Size = sizeof(From);
  EXPECT(sendto(Fd, "abcdef", 6, 0, (void *)&Address, sizeof(Address)) == 6);
  EXPECT(recvfrom(Fd, Text[0], 2, MSG_TRUNC, (void *)&From, &Size) == 6);
  EXPECT(!strcmp(Text[0], "ab34567") && From.sin_port == Address.sin_port);

  struct iovec Parts[] = {{Text[0], 3}, {Text[1], 8}};
  struct mmsghdr Sent = {{&Address, sizeof(Address), &Parts[0], 1}};
  struct mmsghdr Got = {{&From, sizeof(From), &Parts[1], 1}};
  EXPECT(sendmmsg(Fd, &Sent, 1, 0) == 1 && Sent.msg_len == 3);
  EXPECT(recvmmsg(Fd, &Got, 1, 0, NULL) == 1 && Got.msg_len == 3);
  EXPECT(!strcmp(Text[1], "ab3"));
}

static void passDescriptor(void) {
  struct sockaddr_un Address;
  scribble(&Address, sizeof(Address));
  Address.sun_family = AF_UNIX;
  strcpy(Address.sun_path, "socket");
  int Fd = socket(AF_UNIX, SOCK_DGRAM, 0), Pipe[2], Copy;
  EXPECT(bind(Fd, (void *)&Address, sizeof(Address)) == 0 && pipe(Pipe) == 0);

  _Alignas(struct cmsghdr) char Control[CMSG_SPACE(sizeof(int))];
  char Byte = 'x';
  struct iovec Part = {&Byte, 1};
  struct msghdr Message = {&Address, sizeof(Address), &Part, 1, Control};
  Message.msg_controllen = sizeof(Control);
  scribble(Control, sizeof(Control));
  struct cmsghdr *Header = CMSG_FIRSTHDR(&Message);
  *Header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(Header), &Pipe[1], sizeof(int));
  EXPECT(sendmsg(Fd, &Message, 0) == 1);
  scribble(Control, sizeof(Control));
  EXPECT(recvmsg(Fd, &Message, 0) == 1 && Header->cmsg_type == SCM_RIGHTS);
  memcpy(&Copy, CMSG_DATA(Header), sizeof(int));
  EXPECT(write(Copy, "y", 1) == 1 && read(Pipe[0], &Byte, 1) == 1);
  EXPECT(Byte == 'y' && unlink("socket") == 0);
}

int main(void) {
  useStream();
  useDatagrams();
  passDescriptor();
}
