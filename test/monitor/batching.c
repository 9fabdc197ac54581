// Held output behaves as on a slower network: it leaves in order, before any
// later effect, and only if all variants agree.
//
// LOCKSTEP: own
// RUN: %cc -O1 -pthread %s -o %t && %cc -O1 -pthread -DWHO=1 %s -o %t.1
// RUN: mvx-cc -D_GNU_SOURCE -O1 -pthread --diversify=stack -m32 %s -o %t.32
// RUN: mvx-cc -D_GNU_SOURCE -O1 -pthread --distribute=asan -n 3 %s -o %t.asan
// RUN: %python %S/Inputs/held-output.py Alike %t
// RUN: %python %S/Inputs/held-output.py Alike mvx-run --batching=always --variant %t --variant %t --
// RUN: %python %S/Inputs/held-output.py Alike mvx-run --batching=always --lockstep=selective %t.32
// RUN: %python %S/Inputs/held-output.py Overflow mvx-run --batching=always %t.asan
// RUN: %python %S/Inputs/held-output.py Different mvx-run --batching=always --variant %t --variant %t.1 --

#include "Inputs/check.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

static int Peer;

static void say(int Fd, const char *Text) {
  EXPECT(write(Fd, Text, strlen(Text)) == (ssize_t)strlen(Text));
}

static struct sockaddr_in addressOf(int Port) {
  return (struct sockaddr_in){AF_INET, htons(Port), {htonl(INADDR_LOOPBACK)}};
}

static int connectTo(struct sockaddr_in Address) {
  int Fd = socket(AF_INET, SOCK_STREAM, 0), On = 1;
  EXPECT(connect(Fd, (struct sockaddr *)&Address, sizeof Address) == 0);
  EXPECT(setsockopt(Fd, IPPROTO_TCP, TCP_NODELAY, &On, sizeof On) == 0);
  return Fd;
}

/// Returns one end of a connection of the program's to itself.
static int connectToSelf(int *Other) {
  struct sockaddr_in Address = addressOf(0);
  socklen_t Size = sizeof Address;
  int Listener = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT(bind(Listener, (struct sockaddr *)&Address, Size) == 0 &&
         listen(Listener, 1) == 0);
  getsockname(Listener, (struct sockaddr *)&Address, &Size);
  int Fd = connectTo(Address);
  *Other = accept(Listener, NULL, NULL);
  close(Listener);
  return Fd;
}

static void *announce(void *Flag) {
  while (!__atomic_load_n((int *)Flag, __ATOMIC_ACQUIRE))
    continue;
  say(STDOUT_FILENO, "!");
  return NULL;
}

/// The peer expects "held" by the time that it sees the effect.
static void writeBefore(const char *Effect, const char *Path) {
  static int Flag;
  pthread_t Thread = 0;
  volatile char *Shared = NULL;
  if (!strcmp(Effect, "thread"))
    pthread_create(&Thread, NULL, announce, &Flag);
  if (!strcmp(Effect, "store"))
    Shared = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, open(Path, O_RDWR), 0);
  say(Peer, "held");
  if (!strcmp(Effect, "store"))
    *Shared = '!';
  if (!strcmp(Effect, "thread"))
    __atomic_store_n(&Flag, 1, __ATOMIC_RELEASE);
  if (!strcmp(Effect, "output") || (!strcmp(Effect, "fork") && fork() == 0))
    say(STDOUT_FILENO, "!");
  if (!strcmp(Effect, "exec"))
    execl("/bin/echo", "echo", "!", NULL);
  if (!strcmp(Effect, "close"))
    close(Peer);
  if (!strcmp(Effect, "replace"))
    dup2(STDOUT_FILENO, Peer);
  if (!strcmp(Effect, "shutdown"))
    shutdown(Peer, SHUT_WR);
  if (!strcmp(Effect, "exit"))
    _exit(0);
  if (!strcmp(Effect, "crash"))
    *(volatile char *)Shared = 0; // NOLINT(clang-analyzer-core.NullDereference)
  if (!strcmp(Effect, "kill"))
    raise(SIGKILL);
  if (!strcmp(Effect, "sleep"))
    sleep(1000);
  for (volatile int Computes = 1; Computes;)
    continue;
}

static void fillBuffer(void) {
  int Reader = 0, Writer = connectToSelf(&Reader);
  fcntl(Writer, F_SETFL, O_NONBLOCK);
  char Block[3000] = {0};
  long Written = 0, Size = 0;
  while ((Size = write(Writer, Block, sizeof Block)) > 0)
    Written += Size;
  EXPECT(errno == EAGAIN && close(Writer) == 0);
  while ((Size = read(Reader, Block, sizeof Block)) > 0)
    Written -= Size;
  EXPECT(Written == 0);
}

static void readOwnOutput(void) {
  int Reader = 0, Writer = connectToSelf(&Reader);
  fcntl(Reader, F_SETFL, O_NONBLOCK);
  for (int I = 0; I != 100; ++I) {
    char Byte = 0;
    say(Writer, "x");
    // A loopback delivery may be put off, but poll would send what is held.
    for (int Tries = 0; read(Reader, &Byte, 1) != 1; ++Tries)
      EXPECT(Tries < 100000);
  }
}

static void writeAfterShutdown(void) {
  int Reader = 0, Writer = connectToSelf(&Reader);
  signal(SIGPIPE, SIG_IGN);
  say(Writer, "x");
  shutdown(dup(Writer), SHUT_WR);
  EXPECT_ERROR(write(Writer, "x", 1), EPIPE);
}

/// The peer resets the connection at some time. That must never look like its end.
static void writeUntilReset(void) {
  signal(SIGPIPE, SIG_IGN);
  char Byte = 0;
  fcntl(Peer, F_SETFL, O_NONBLOCK);
  for (unsigned Round = 0;; ++Round) {
    long Result = Round % 8 ? write(Peer, "x", 1) : read(Peer, &Byte, 1);
    if (Result == 1 || (Result < 0 && errno == EAGAIN))
      continue;
    EXPECT_ERROR(Result, ECONNRESET);
    EXPECT(read(Peer, &Byte, 1) == 0);
    EXPECT_ERROR(write(Peer, "x", 1), EPIPE);
    return;
  }
}

/// The file changes before its bytes need to leave.
static void sendInEveryWay(const char *Path) {
  struct iovec Parts[] = {{"ve", 2}, {"", 0}, {"ctor ", 5}};
  EXPECT(writev(Peer, Parts, 3) == 7);
  EXPECT(sendmsg(Peer, &(struct msghdr){.msg_iov = Parts, .msg_iovlen = 1},
                 MSG_MORE) == 2);
  EXPECT(send(Peer, "ry ", 3, MSG_NOSIGNAL) == 3);
  int File = open(Path, O_RDWR);
  say(File, "a file");
  off_t Offset = 2;
  EXPECT(sendfile(Peer, File, &Offset, 100) == 4 && Offset == 6);
  EXPECT(sendfile(Peer, File, &Offset, 100) == 0);
}

static void sendWrongly(const char *How) {
  say(Peer, "agreed");
  char *Block = calloc(1, 8);
  if (!strcmp(How, "differ"))
    say(Peer, WHO ? "one" : "two");
  else if (!strcmp(How, "read"))
    (void)!write(Peer, Block, 5 + strlen(How));
  else
    ((volatile char *)Block)[3 + strlen(How)] = 1;
  say(Peer, "later");
  free(Block);
}

int main(int Argc, char **Argv) {
  EXPECT(Argc == 5);
  const char *Case = Argv[1], *Detail = Argv[2], *Path = Argv[4];
  Peer = connectTo(addressOf((int)strtol(Argv[3], NULL, 10)));
  say(Peer, ">"); // This opens the outbox.
  if (!strcmp(Case, "before"))
    writeBefore(Detail, Path);
  if (!strcmp(Case, "reset"))
    writeUntilReset();
  if (!strcmp(Case, "ways"))
    sendInEveryWay(Path);
  if (!strcmp(Case, "wrong"))
    sendWrongly(Detail);
  if (!strcmp(Case, "self")) {
    fillBuffer();
    readOwnOutput();
    writeAfterShutdown();
  }
}
