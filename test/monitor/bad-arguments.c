// Bad pointers and huge lengths get the answer that the kernel gives.
//
// RUN: %cc -w %s -o %t && %as_native %t
// RUN: %cc -w -m32 %s -o %t && %as_native %t

#include "Inputs/check.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static void show(const char *Call, long Result) {
  printf("%s = %ld %s\n", Call, Result, Result < 0 ? strerror(errno) : "");
}
#define SHOW(...) show(#__VA_ARGS__, syscall(__VA_ARGS__))

int main(void) {
  char *Page = mmap(NULL, 8192, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *End = Page + 4096, *Bad = (char *)8;
  int File = memfd_create("file", 0), Null = open("/dev/null", O_WRONLY), S[2];
  EXPECT(mprotect(End, 4096, PROT_NONE) == 0);
  EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, S) == 0);
  memset(Page, 'a', 4096);

  SHOW(SYS_write, File, Bad, 10L);
  SHOW(SYS_write, File, NULL, 0L);
  SHOW(SYS_write, File, End - 10, 100L);
  SHOW(SYS_write, File, Page, 1L << 30);
  SHOW(SYS_write, Null, Page, SIZE_MAX);
  SHOW(SYS_write, 99, Page, SIZE_MAX);
  SHOW(SYS_lseek, File, 0L, SEEK_SET);
  SHOW(SYS_read, File, Bad, 10L);
  SHOW(SYS_read, File, End - 10, 100L);
  SHOW(SYS_read, File, Page, SIZE_MAX);
  SHOW(SYS_open, Bad, O_RDONLY);
  SHOW(SYS_open, End - 10, O_RDONLY);
  SHOW(SYS_open, Page, O_RDONLY);
  SHOW(SYS_fstat, File, Bad);
  SHOW(SYS_pipe, NULL);
  SHOW(SYS_poll, Bad, 1, 0);
  SHOW(SYS_poll, Page, INT_MAX, 0);
  SHOW(SYS_nanosleep, Bad, NULL);
  SHOW(SYS_rt_sigaction, 10, Bad, NULL, 8L);
  SHOW(SYS_getrandom, End - 4, 1L << 30, 0);

  struct iovec Parts[] = {{Page, 3}, {Bad, 3}, {Page, SIZE_MAX}};
  SHOW(SYS_writev, File, Bad, 1);
  SHOW(SYS_writev, File, Parts, 2);
  SHOW(SYS_writev, File, Parts, 3);
  SHOW(SYS_writev, File, Parts, -1);
  SHOW(SYS_readv, File, Parts, INT_MAX);

  struct msghdr Message = {NULL, 0, Parts, 1, Page, INT_MAX};
  SHOW(SYS_sendmsg, S[0], Bad, 0);
  SHOW(SYS_sendmsg, S[0], &Message, 0);
  SHOW(SYS_sendto, S[0], Page, SIZE_MAX, 0, NULL, 0);
  SHOW(SYS_connect, S[0], Page, INT_MAX);
  SHOW(SYS_connect, S[0], Page, -1);
  SHOW(SYS_getsockname, S[0], Page, Bad);
  SHOW(SYS_setsockopt, S[0], SOL_SOCKET, SO_SNDBUF, Page, -1);
  SHOW(SYS_setsockopt, S[0], SOL_SOCKET, SO_SNDBUF, Page, INT_MAX);
}
