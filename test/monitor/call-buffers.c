// A call with a buffer that ASan rejects does not run.
//
// DEFINE: %{each} = %python %S/Inputs/each-case.py
// RUN: mvx-cc --distribute=asan -D_GNU_SOURCE %s -o %t && %{each} %t
// RUN: mvx-cc --distribute=asan -D_GNU_SOURCE -m32 %s -o %t && %{each} %t
//
// A leader without ASan does not run ahead of a follower that has it.
// RUN: %cc %s -o %t.plain && %cc -fsanitize=address %s -o %t.asan
// RUN: %{each} mvx-run --variant %t.plain --variant %t.asan --
//
// The report shows who made the call.
// RUN: mvx-cc --distribute=asan -D_GNU_SOURCE -g %s -o %t.debug
// RUN: %exits 86 %t.debug $(%t.debug | sed '1!d; s/ .*//') bad 2>&1 | FileCheck %s

#include "Inputs/cases.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define SENDS(Argument, Call) "argument " #Argument " of " Call ".*READ of"
#define FILLS(Argument, Call) "argument " #Argument " of " Call ".*WRITE of"

/// A block that is one byte too short for the error.
static void *block(size_t Size) { return calloc(1, Size - Bad); }

static void *freed(const void *Bytes, size_t Size) {
  void *Block = memcpy(malloc(Size), Bytes, Size);
  if (Bad)
    free(Block);
  return Block; // NOLINT(clang-analyzer-unix.Malloc)
}

static struct iovec *vector(void) {
  static struct iovec Parts[2];
  Parts[0] = (struct iovec){calloc(1, 8), 8};
  Parts[1] = (struct iovec){block(8), 8};
  return Parts;
}

static long writeDirectly(const void *Bytes, size_t Size) {
  long Number = SYS_write;
#ifdef __x86_64__
  __asm__ volatile("syscall"
                   : "+a"(Number)
                   : "D"(1), "S"(Bytes), "d"(Size)
                   : "rcx", "r11", "memory");
#else
  __asm__ volatile("int $0x80"
                   : "+a"(Number)
                   : "b"(1), "c"(Bytes), "d"(Size)
                   : "memory");
#endif
  return Number;
}

static char Global[13];

int main(int Argc, char **Argv) {
  chooseCase(Argc, Argv);
  char Local[13] = "", *Start = calloc(1, 8);
  struct msghdr Message = {.msg_iov = vector(), .msg_iovlen = 2};
  struct msghdr Control = {.msg_control = block(32), .msg_controllen = 32};
  struct mmsghdr Messages[] = {{{.msg_iov = vector(), .msg_iovlen = 1}},
                               {Message}};
  char *Words[] = {"none", freed("word", 5), NULL};
  socklen_t Room = 16;
  enum { Large = 1 << 20 };

  // CHECK: variant 0 (asan) reports an error in argument 2 of write
  // CHECK: ERROR: AddressSanitizer: heap-buffer-overflow
  // CHECK: READ of size 16
  // CHECK: in main {{.*}}call-buffers.c:[[@LINE+2]]
  // CHECK: is located 0 bytes after 15-byte region
  CASE(SENDS(2, "write"), write(1, block(16), 16));
  CASE("global-buffer-overflow", write(1, Global, sizeof(Global) + Bad));
  CASE("stack-buffer-overflow", write(1, Local, sizeof(Local) + Bad));
  CASE("heap-use-after-free", write(1, freed("secret", 6), 6));
  CASE("1 bytes before", write(1, Start - Bad, 8));
  CASE(SENDS(2, "pwrite64"), pwrite(1, block(Large), Large, 0));
  CASE(SENDS(2, "write"), syscall(SYS_write, 1, block(16), 16));
  CASE(SENDS(2, "write"), writeDirectly(block(16), 16));
  CASE(SENDS(2, "writev"), writev(1, vector(), 2));
  CASE(SENDS(2, "writev"), writev(1, block(sizeof(struct iovec)), 1));
  CASE(SENDS(2, "send"), send(1, block(16), 16, 0));
  CASE(SENDS(2, "send"), send(1, Local, Bad ? (size_t)-1 : 1, MSG_DONTWAIT));
  CASE(SENDS(5, "sendto"), sendto(1, "a", 1, 0, block(16), 16));
  CASE(SENDS(2, "sendmsg"), sendmsg(1, &Message, 0));
  CASE(SENDS(2, "sendmsg"), sendmsg(1, &Control, 0));
  CASE(SENDS(2, "sendmmsg"), sendmmsg(1, Messages, 2, 0));
  CASE(SENDS(4, "setsockopt"), setsockopt(1, 1, SO_KEEPALIVE, block(4), 4));
  CASE(SENDS(4, "epoll_ctl"), epoll_ctl(-1, EPOLL_CTL_ADD, 0, block(12)));
  CASE(SENDS(1, "access"), access(freed("/", 2), F_OK));
  CASE(SENDS(2, "execve"), syscall(SYS_execve, "/none/none", Words, NULL));

  CASE(FILLS(2, "read"), read(0, block(16), 16));
  CASE(FILLS(2, "read"), syscall(SYS_read, 0, block(16), 16));
  CASE(FILLS(2, "readv"), readv(0, vector(), 2));
  CASE(FILLS(2, "recv"), recv(0, block(16), 16, 0));
  CASE(FILLS(2, "recvmsg"), recvmsg(0, &Message, 0));
  CASE(FILLS(2, "getsockname"), getsockname(0, block(16), &Room));
  CASE(FILLS(3, "ioctl"), ioctl(0, FIONREAD, block(4)));
  CASE(FILLS(1, "pipe2"), syscall(SYS_pipe2, block(8), 0));
  CASE(FILLS(1, "poll"), syscall(SYS_poll, block(8), 1, 0));
  CASE(FILLS(3, "rt_sigprocmask"),
       syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, block(8), 8));
}
