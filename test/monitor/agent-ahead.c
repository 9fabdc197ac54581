// Strict lockstep runs ahead on input only where nobody outside can tell, and
// no byte is lost or repeated for it.
//
// LOCKSTEP: own
// RUN: %cc %s -o %t && %cc -DWHO=1 %s -o %t.1
// RUN: %cc -m32 %s -o %t.32 && %cc -m32 -DWHO=1 %s -o %t.32.1
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack %s -o %t.stack
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack -m32 %s -o %t.stack32
// DEFINE: %{two} = mvx-run --variant %t --variant %t.1 --
// DEFINE: %{two32} = mvx-run --variant %t.32 --variant %t.32.1 --

// The leader is past a read of its own file when a follower finds it to differ.
// RUN: %exits 86 %{two} own %s 2>&1 | FileCheck %s
// RUN: %exits 86 %{two32} own %s 2>&1 | FileCheck %s
// RUN: %exits 86 %{two} own /dev/urandom 2>&1 | FileCheck %s
// RUN: %exits 86 %{two32} own /dev/zero 2>&1 | FileCheck %s
// CHECK-NOT: output
// CHECK: the variants disagree on read

// A descriptor that has had such a file's number is not taken for one.
// RUN: echo abcdef > %t.in
// RUN: (%exits 86 %{two} replaced %s; cat) < %t.in | grep -x abcdef
// RUN: (%exits 86 %{two} reused %s; cat) < %t.in | grep -x abcdef
// RUN: (%exits 86 %{two} thread %s; cat) < %t.in | grep -x abcdef
// RUN: (%exits 86 %{two} vfork %s; cat) < %t.in | grep -x abcdef
// RUN: cat %t.in | (%exits 86 %{two} pipe /dev/stdin; cat) | grep -x abcdef
// RUN: cat %t.in | (%exits 86 %{two} described /dev/stdin %s; cat) | grep -x abcdef

// Input is taken from a connection when the program reads it, even where
// waiting costs most.
// DEFINE: %{shared} = %S/Inputs/on-one-processor
// RUN: %{shared} %{two} connection && %{shared} %{two32} connection
// RUN: %{shared} %t.stack connection && %{shared} %t.stack32 connection
// RUN: %{shared} %{two} signals && %{shared} %t.stack32 signals

// So a fatal signal after a read does not reset the connection.
// RUN: %{shared} %{two} killed && %{shared} %t.stack32 killed

// A follower that is far behind, but on its way, is not late.
// RUN: mvx-run --timeout 1 --variant %t --variant %t.1 -- behind %s

// The file stays open for a follower's loader.
// RUN: echo 'int answer = 42;' | %cc -x c -shared -fPIC - -o %t.so
// RUN: %{two} library %t.so

// The monitor moves busy variants about, and the program does not see it.
// RUN: %{two} processors

#include "Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

static int File, Client, Server;
static unsigned char NextSent, NextGot;

static void lag(void) {
  for (volatile int I = 0; I < WHO * 5000000; ++I)
    continue;
}

static void differ(int Fd) {
  char Bytes[2];
  lag();
  EXPECT(read(Fd, Bytes, 1 + WHO) > 0);
  puts("output");
}

static void *replaceFile(void *Unused) {
  EXPECT(close(File) == 0 && fcntl(0, F_DUPFD, File) == File);
  return Unused;
}

static void reap(pid_t Child) {
  int Status;
  EXPECT(waitpid(Child, &Status, 0) == Child && Status == 0);
}

static int portOf(int Fd) {
  struct sockaddr_in Address;
  socklen_t Size = sizeof(Address);
  EXPECT(getsockname(Fd, (struct sockaddr *)&Address, &Size) == 0);
  return ntohs(Address.sin_port);
}

static int listenAt(struct sockaddr_in *Address) {
  *Address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  int Listener = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT(bind(Listener, (struct sockaddr *)Address, sizeof(*Address)) == 0);
  EXPECT(listen(Listener, 1) == 0);
  Address->sin_port = htons(portOf(Listener));
  return Listener;
}

static void connectTo(struct sockaddr_in *Address) {
  Client = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT(connect(Client, (struct sockaddr *)Address, sizeof(*Address)) == 0);
}

static void connectToSelf(void) {
  struct sockaddr_in Address;
  int Listener = listenAt(&Address);
  connectTo(&Address);
  Server = accept4(Listener, NULL, NULL, SOCK_NONBLOCK);
  EXPECT(Server >= 0 && close(Listener) == 0);
}

static void sendBytes(int Count) {
  unsigned char Bytes[64];
  for (int I = 0; I != Count; ++I)
    Bytes[I] = NextSent++;
  EXPECT(write(Client, Bytes, Count) == Count);
  struct pollfd Ready = {Server, POLLIN, 0};
  while (poll(&Ready, 1, -1) != 1)
    EXPECT(errno == EINTR);
}

static void expectBytes(int Fd, int Count) {
  unsigned char Bytes[64];
  EXPECT((Count % 2 ? read(Fd, Bytes, Count) : recv(Fd, Bytes, Count, 0)) ==
         Count);
  for (int I = 0; I != Count; ++I)
    EXPECT(Bytes[I] == NextGot++);
}

static void useConnection(void) {
  int Left;
  connectToSelf();
  sendBytes(20);
  expectBytes(Server, 1);
  EXPECT(ioctl(Server, FIONREAD, &Left) == 0 && Left == 19);
  expectBytes(Server, 2);
  expectBytes(Server, 3);
  expectBytes(Server, 4);
  EXPECT(umask(umask(0)) == 0); // These go to the monitor.
  expectBytes(Server, 5);
  expectBytes(fcntl(Server, F_DUPFD, 0), 5);
  EXPECT_ERROR(read(Server, &Left, 1), EAGAIN);

  connectToSelf();
  sendBytes(9);
  expectBytes(Server, 3);
  pid_t Child = fork();
  if (Child == 0) {
    expectBytes(Server, 3);
    _exit(0);
  }
  reap(Child);
  NextGot += 3;
  expectBytes(Server, 3);

  // Unread input would turn the close into a reset.
  connectToSelf();
  sendBytes(2);
  expectBytes(Server, 2);
  EXPECT(close(Server) == 0 && read(Client, &Left, 1) == 0);
}

/// The child makes no call after its read. Its timer sends the Signal.
static void dieAfterReading(int Signal) {
  int Status;
  struct sockaddr_in Address;
  int Listener = listenAt(&Address);
  pid_t Child = fork();
  if (Child == 0) {
    struct pollfd Ready = {accept4(Listener, NULL, NULL, SOCK_NONBLOCK),
                           POLLIN};
    struct sigevent Event = {.sigev_notify = SIGEV_SIGNAL,
                             .sigev_signo = Signal};
    struct itimerspec Soon = {{0, 0}, {0, 200000000}};
    int Timer;
    EXPECT(
        !syscall(SYS_timer_create, CLOCK_PROCESS_CPUTIME_ID, &Event, &Timer));
    EXPECT(poll(&Ready, 1, -1) == 1);
    EXPECT(!syscall(SYS_timer_settime, Timer, 0, &Soon, NULL));
    EXPECT(read(Ready.fd, &Status, 1) == 1);
    for (;;)
      lag();
  }
  connectTo(&Address);
  EXPECT(write(Client, "", 1) == 1 && waitpid(Child, &Status, 0) == Child);
  EXPECT(WTERMSIG(Status) == Signal && read(Client, &Status, 1) == 0);
}

/// In all, the follower sleeps for longer than the timeout.
static void fallBehind(void) {
  for (int I = 0; I != 12; ++I) {
    char Byte;
    EXPECT(read(File, &Byte, 1) == 1);
    struct timespec Pause = {0, WHO * 120000000};
    syscall(SYS_futex, &I, 128 /* FUTEX_WAIT_PRIVATE */, I, &Pause, 0, 0);
  }
}

static void loadByNumber(void) {
#ifndef __dietlibc__
  char Path[32];
  sprintf(Path, "/proc/self/fd/%d", File);
  lag();
  void *Library = dlopen(Path, RTLD_NOW);
  EXPECT(close(File) == 0 && Library);
  EXPECT(*(int *)dlsym(Library, "answer") == 42);
#endif
}

static void onAlarm(int Signal) { (void)Signal; }

static void useConnectionUnderSignals(void) {
  struct sigaction Action = {.sa_handler = onAlarm, .sa_flags = SA_RESTART};
  struct itimerval Often = {{0, 3000}, {0, 3000}};
  EXPECT(sigaction(SIGALRM, &Action, NULL) == 0);
  connectToSelf();
  EXPECT(setitimer(ITIMER_REAL, &Often, NULL) == 0);
  for (int I = 0; I != 300; ++I) {
    sendBytes(1 + I % 60);
    expectBytes(Server, 1 + I % 60);
  }
}

static void stayBusy(void) {
  cpu_set_t Before, After;
  EXPECT(sched_getaffinity(0, sizeof(Before), &Before) == 0);
  int Null = open("/dev/null", O_WRONLY);
  pid_t Child = fork();
  struct timeval Start, Now, Spent = {0};
  gettimeofday(&Start, NULL);
  for (int Tenths = 1; Tenths != 4; ++Tenths) {
    while (!Spent.tv_sec && Spent.tv_usec < Tenths * 100000) {
      EXPECT(write(Null, "", 1) == 1 && gettimeofday(&Now, NULL) == 0);
      timersub(&Now, &Start, &Spent);
    }
    // Each variant makes the call of the smaller size alone.
    size_t Size = Tenths % 2 ? 64 : sizeof(After);
    EXPECT(sched_getaffinity(getpid(), Size, &After) == 0);
    EXPECT(memcmp(&Before, &After, Size) == 0);
  }
  if (Child)
    reap(Child);
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  File = Argc > 2 ? open(Argv[2], O_RDONLY) : -1;
  if (!strcmp(Case, "connection")) {
    useConnection();
  } else if (!strcmp(Case, "signals")) {
    useConnectionUnderSignals();
  } else if (!strcmp(Case, "killed")) {
    dieAfterReading(SIGTERM);
    dieAfterReading(SIGKILL);
  } else if (!strcmp(Case, "behind")) {
    fallBehind();
  } else if (!strcmp(Case, "library")) {
    loadByNumber();
  } else if (!strcmp(Case, "processors")) {
    stayBusy();
  } else if (!strcmp(Case, "replaced")) {
    differ(dup2(0, File));
  } else if (!strcmp(Case, "described")) {
    struct stat Status;
    EXPECT(fstatat(File, Argv[3], &Status, 0) == 0 && S_ISREG(Status.st_mode));
    EXPECT(fstat(File, &Status) == 0);
    differ(File);
  } else if (!strcmp(Case, "reused")) {
    replaceFile(NULL);
    differ(File);
  } else if (!strcmp(Case, "thread")) {
    pthread_t Thread;
    EXPECT(pthread_create(&Thread, NULL, replaceFile, NULL) == 0);
    EXPECT(pthread_join(Thread, NULL) == 0);
    differ(File);
  } else if (!strcmp(Case, "vfork")) {
    // NOLINTBEGIN(clang-analyzer-*,bugprone-unsafe-functions)
    if (vfork() == 0)
      _exit(close(0) || open(Argv[2], O_RDONLY));
    // NOLINTEND(clang-analyzer-*,bugprone-unsafe-functions)
    differ(0);
  } else {
    differ(File);
  }
}
