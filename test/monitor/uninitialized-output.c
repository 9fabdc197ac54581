// Bytes that MSan knows to be uninitialised do not leave.
//
// DEFINE: %{each} = %python %S/Inputs/each-case.py
// RUN: mvx-cc --distribute=msan -D_GNU_SOURCE %s -o %t && %{each} %t
// RUN: mvx-cc --distribute=asan,msan -D_GNU_SOURCE -fuse-ld=lld %s -o %t
// RUN: %{each} %t

#include "Inputs/cases.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#define UNSET "use-of-uninitialized-value"

/// Zeros, which fresh memory has anyway: the variants agree on them.
static char *block(size_t Size) { return memset(malloc(Size), 0, Size - Bad); }

static long writeDirectly(const void *Bytes, size_t Size) {
  long Number = SYS_write;
  __asm__ volatile("syscall"
                   : "+a"(Number)
                   : "D"(1), "S"(Bytes), "d"(Size)
                   : "rcx", "r11", "memory");
  return Number;
}

int main(int Argc, char **Argv) {
  chooseCase(Argc, Argv);
  setvbuf(stdout, NULL, _IONBF, 0);
  struct iovec Parts[] = {{"set", 3}, {block(8), 8}};
  struct mmsghdr Message = {{.msg_iov = Parts, .msg_iovlen = 2}};

  CASE(UNSET, write(1, block(16), 16));
  CASE(UNSET, pwrite(1, block(16), 16, 0));
  CASE(UNSET, writev(1, Parts, 2));
  CASE(UNSET, pwritev2(1, Parts, 2, -1, 0));
  CASE(UNSET, send(1, block(16), 16, 0));
  CASE(UNSET, sendto(1, block(16), 16, 0, NULL, 0));
  CASE(UNSET, sendmsg(1, &Message.msg_hdr, 0));
  CASE(UNSET, sendmmsg(1, &Message, 1, 0));
  CASE(UNSET, fwrite(block(16), 4, 4, stdout));
  CASE(UNSET, fwrite_unlocked(block(16), 4, 4, stdout));
  CASE("argument 3 of fsetxattr.*" UNSET, fsetxattr(1, "a", block(8), 8, 0));
  CASE("argument 2 of write.*" UNSET, syscall(SYS_write, 1, block(16), 16));
  CASE("argument 2 of writev.*" UNSET, syscall(SYS_writev, 1, Parts, 2));
  CASE("argument 2 of write.*" UNSET, writeDirectly(block(16), 16));
}
