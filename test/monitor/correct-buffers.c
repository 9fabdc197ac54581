// The checks of a call's buffers let correct programs run.
//
// RUN: %cc -w %s -o %t.plain && rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %t.plain > %t.expected
// DEFINE: %{cc} = mvx-cc -D_GNU_SOURCE -w %s -o %t
// DEFINE: %{same} = %t > %t.out && cmp %t.out %t.expected
// RUN: %{cc} --distribute=asan -O2 && %{same}
// RUN: env ASAN_OPTIONS=detect_stack_use_after_return=0 %{same}
// RUN: %{cc} --distribute=asan -m32 && %{same}
// RUN: %{cc} --distribute=msan && %{same}
// RUN: %{cc} --distribute=asan,msan,ubsan -O2 && %{same}

#include "Inputs/check.h"

#include <fcntl.h>
#include <ftw.h>
#include <netinet/in.h>
#include <signal.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>

static int Ends[2];

/// Only what has arrived is initialised, and only that is passed on.
static void readLessThanFits(void) {
  char *Buffer = malloc(101), *Raw = malloc(101);
  EXPECT(write(Ends[0], "abc", 3) == 3 && read(Ends[1], Buffer, 101) == 3);
  EXPECT(syscall(SYS_write, Ends[0], Buffer, 3) == 3);
  EXPECT(syscall(SYS_read, Ends[1], Raw, 101) == 3);
  EXPECT(syscall(SYS_write, 1, Raw, 3) == 3 && write(1, Raw, 3) == 3);
}

static void touchNothing(void) {
  char *Start = malloc(8), *End = Start + 8;
  struct iovec Parts[] = {{End, 0}, {NULL, 0}};
  EXPECT(write(1, End, 0) == 0 && writev(1, Parts, 2) == 0);
  EXPECT(fwrite(End, 0, 5, stdout) == 0 && getgroups(0, (gid_t *)End) >= 0);
  EXPECT_ERROR(syscall(SYS_writev, 1, Parts, 2000), EINVAL);
  EXPECT_ERROR(syscall(SYS_readlink, "/", End, -1), EINVAL);
}

/// Padding and unused fields are never set.
static void passStructures(void) {
  struct sockaddr_in *Internet = malloc(sizeof(*Internet));
  Internet->sin_family = AF_INET;
  Internet->sin_port = 0;
  Internet->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  int Fd = socket(AF_INET, SOCK_DGRAM, 0);
  EXPECT(bind(Fd, (void *)Internet, sizeof(*Internet)) == 0);

  // The kernel cuts an address down to the room, and tells its whole length.
  socklen_t Room = 4;
  EXPECT(getsockname(Fd, malloc(4), &Room) == 0 && Room == sizeof(*Internet));
  Room = sizeof(struct sockaddr_storage);
  EXPECT(getsockname(Fd, malloc(Room), &Room) == 0);

  struct sockaddr_un *Local = malloc(sizeof(*Local));
  Local->sun_family = AF_UNIX;
  strcpy(Local->sun_path, "socket");
  Fd = socket(AF_UNIX, SOCK_DGRAM, 0);
  EXPECT(bind(Fd, (void *)Local, sizeof(*Local)) == 0);
  size_t Short = offsetof(struct sockaddr_un, sun_path) + strlen("socket");
  EXPECT(connect(Fd, memcpy(malloc(Short), Local, Short), Short) == 0);
  EXPECT(unlink("socket") == 0);

  struct epoll_event *Event = malloc(sizeof(*Event));
  Event->events = EPOLLOUT;
  Event->data.fd = Fd;
  int Set = epoll_create1(0);
  EXPECT(syscall(SYS_epoll_ctl, Set, EPOLL_CTL_ADD, Fd, Event) == 0);

  struct flock *Lock = malloc(sizeof(*Lock));
  Lock->l_type = F_UNLCK;
  Lock->l_whence = SEEK_SET;
  Lock->l_start = Lock->l_len = 0;
  EXPECT(syscall(SYS_fcntl, memfd_create("file", 0), F_SETLK, Lock) == 0);
}

static void passDescriptor(void) {
  struct cmsghdr *Control = malloc(CMSG_SPACE(sizeof(int)));
  Control->cmsg_len = CMSG_LEN(sizeof(int));
  Control->cmsg_level = SOL_SOCKET;
  Control->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(Control), Ends, sizeof(int));
  struct iovec Part = {"a", 1};
  struct msghdr Message = {.msg_iov = &Part,
                           .msg_iovlen = 1,
                           .msg_control = Control,
                           .msg_controllen = CMSG_SPACE(sizeof(int))};
  EXPECT(sendmsg(Ends[0], &Message, 0) == 1);
  EXPECT(syscall(SYS_sendmsg, Ends[0], &Message, 0) == 1);
}

/// The kernel uses less than the C library's types have.
static void passShortObjects(void) {
  struct timeval Now = {0, 0};
  EXPECT(select(1, calloc(1, sizeof(fd_set)), NULL, NULL, &Now) == 0);
  EXPECT(select(1 << 20, calloc(1, sizeof(fd_set)), NULL, NULL, &Now) == 0);
  EXPECT(syscall(SYS_rt_sigprocmask, SIG_BLOCK, calloc(1, 8), malloc(8), 8) ==
         0);
  EXPECT(syscall(SYS_prctl, PR_SET_NAME, memset(malloc(15), 'a', 15)) == 0);
}

static int removeEntry(const char *Path, const struct stat *Status, int Kind,
                       struct FTW *Place) {
  return Kind == FTW_DP ? rmdir(Path) : unlink(Path);
}

/// MSan does not see the C library write these names.
static void useLibrarysNames(void) {
  EXPECT(mkdir("tree", 0700) == 0 && close(creat("tree/leaf", 0600)) == 0);
  EXPECT(nftw("tree", removeEntry, 4, FTW_DEPTH) == 0);
}

static ssize_t passOn(void *Cookie, const char *Bytes, size_t Size) {
  return write(1, Bytes, Size);
}

static void print(void) {
  char *Letters = memset(malloc(4), 'a', 4);
  printf("%.*s %.4s %.*s %.*s|", 4, Letters, Letters, -1, "b", 99, "c");
  printf("%3$s %2$.*1$s %4$.1f|", 4, Letters, "d", 0.5);
  printf("%ls %.1ls %.*s %Lg %c%%\n", L"e", L"fg", 0, Letters + 4, 1.5L, 'h');
  fflush(stdout);
  FILE *Own = fopencookie(NULL, "w", (cookie_io_functions_t){.write = passOn});
  EXPECT(fprintf(Own, "%d\n", 42) == 3 && fclose(Own) == 0);
}

int main(void) {
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  readLessThanFits();
  touchNothing();
  passStructures();
  passDescriptor();
  passShortObjects();
  useLibrarysNames();
  print();
}
