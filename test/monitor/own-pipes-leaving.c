// Different bytes in a pipe or socket are an alarm if they could leave the
// program, whether the way out opens before or after they are written.
//
// RUN: %cc %s -o %t && %cc %s -o %t.other -DWHO=1
// DEFINE: %{stopped} = %exits 86 env PATH=/nonexistent %mvx_build/bin/mvx-run \
// DEFINE:   --allow-exec=/bin/cat --variant %t --variant %t.other --
// DEFINE: %{check} = 2>&1 | FileCheck %s --implicit-check-not='{{^}}pointer:'
// RUN: %{stopped} inherited %{check} --check-prefix=WRITE
// RUN: %{stopped} exec write %{check} --check-prefix=WRITE
// RUN: %{stopped} send write %{check} --check-prefix=WRITE
// RUN: %{stopped} connect write %{check} --check-prefix=WRITE
// RUN: %{stopped} write exec %{check} --check-prefix=EXEC
// RUN: %{stopped} write send %{check} --check-prefix=SEND
// RUN: %{stopped} write splice %{check} --check-prefix=SPLICE
// RUN: %{stopped} longer %{check} --check-prefix=WRITE
//
// WRITE: mvx: alarm: the variants disagree on write
// EXEC: mvx: alarm: {{.*}}different bytes to pipe:{{.*}}executed inherits
// SEND: mvx: alarm: {{.*}}different bytes to pipe:{{.*}}in a message
// SPLICE: mvx: alarm: {{.*}}different bytes to pipe:{{.*}}with splice
//
// Once they have been read, the pipe is an ordinary one.
// RUN: mvx-run --allow-exec=/bin/cat --variant %t --variant %t -- \
// RUN:   write read send exec
//
// A way out that the monitor cannot see yields the bytes of no variant.
// RUN: mvx-run --allow-exec=/bin/sh --variant %t --variant %t -- \
// RUN:   write reopen > %t.out
// RUN: test $(wc -c < %t.out) = 32 && not grep -a between %t.out

#include "Inputs/check.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

static int Fds[2];
static struct {
  char Label[8];
  void *First;
  char Text[8];
  void *Last;
} Secret = {"pointer:", Fds, "between", Fds};

static void passOn(int Fd) {
  char Control[CMSG_SPACE(sizeof(int))] = {0};
  struct iovec Byte = {"x", 1};
  struct msghdr Message = {NULL, 0, &Byte, 1, Control, sizeof(Control), 0};
  struct cmsghdr *Rights = CMSG_FIRSTHDR(&Message);
  *Rights = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  memcpy(CMSG_DATA(Rights), &Fd, sizeof(Fd));
  int Carrier[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Carrier) == 0);
  EXPECT(sendmsg(Carrier[0], &Message, 0) == 1);
}

/// Gives one socket of a pair another peer, which has a name.
static void reconnect(void) {
  struct sockaddr_un Name = {AF_UNIX};
  socklen_t Size = sizeof(Name);
  int Other = socket(AF_UNIX, SOCK_DGRAM, 0);
  EXPECT(bind(Other, (struct sockaddr *)&Name, sizeof(sa_family_t)) == 0);
  EXPECT(getsockname(Other, (struct sockaddr *)&Name, &Size) == 0);
  EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, Fds) == 0);
  EXPECT(connect(Fds[1], (struct sockaddr *)&Name, Size) == 0);
}

static void run(int Input, const char *Path, const char *A, const char *B) {
  if (!fork()) {
    dup2(Input, STDIN_FILENO);
    execl(Path, Path, A, B, NULL);
    _exit(1);
  }
  wait(NULL);
}

static void perform(const char *Step) {
  char Text[64];
  if (!strcmp(Step, "write"))
    EXPECT(write(Fds[1], &Secret, sizeof(Secret)) == sizeof(Secret));
  if (!strcmp(Step, "read"))
    EXPECT(read(Fds[0], Text, sizeof(Text)) == sizeof(Secret));
  if (!strcmp(Step, "inherited"))
    write(STDOUT_FILENO, &Secret, sizeof(Secret));
  if (!strcmp(Step, "longer"))
    write(Fds[1], &Secret, sizeof(Secret) - WHO);
  if (!strcmp(Step, "exec"))
    run(Fds[0], "/bin/cat", "/dev/null", NULL);
  if (!strcmp(Step, "send"))
    passOn(Fds[0]);
  if (!strcmp(Step, "connect"))
    reconnect();
  if (!strcmp(Step, "splice"))
    splice(Fds[0], NULL, STDOUT_FILENO, NULL, sizeof(Secret), 0);
  if (!strcmp(Step, "reopen")) {
    sprintf(Text, "head -c 32 /proc/%d/fd/%d", getpid(), Fds[0]);
    run(STDIN_FILENO, "/bin/sh", "-c", Text);
  }
}

int main(int Argc, char **Argv) {
  EXPECT(pipe2(Fds, O_CLOEXEC) == 0);
  for (int I = 1; I != Argc; ++I)
    perform(Argv[I]);
  return 0;
}
