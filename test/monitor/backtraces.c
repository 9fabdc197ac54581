// An alarm says where it happened: the process, the thread, what the descriptor
// refers to, and each variant's frames. The stack may be in any state.
//
// RUN: %cc -g -O1 -DWHO=0 %s -o %t.0 && %cc -g -O1 -DWHO=1 %s -o %t.1
// DEFINE: %{case} =
// DEFINE: %{options} =
// DEFINE: %{alarm} = %exits 86 mvx-run --variant %t.0 --variant %t.1 \
// DEFINE:   %{options} -- %{case} 2>&1 > %t.out | FileCheck %s \
// DEFINE:   --check-prefixes=CHECK,%{case} --implicit-check-not=mvx_ \
// DEFINE:   --implicit-check-not=libmvx

#include "Inputs/check.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define OWN_FRAME __attribute__((noinline, disable_tail_calls))

static volatile int Forever = 1;
static void (*volatile Nothing)(void);

static inline void say(int Fd) { write(Fd, WHO ? "b" : "a", 1); }

static OWN_FRAME void *work(void *Unused) {
  prctl(PR_SET_NAME, "busy\033bee");
  say(1);
  return Unused;
}

static OWN_FRAME void onSignal(int Signal) { say(1); }

static OWN_FRAME void recurse(int Depth) {
  Depth ? recurse(Depth - 1) : say(1);
}

static OWN_FRAME void spoilStack(void *Return) {
  void *volatile *Frame = (void *volatile *)__builtin_frame_address(0);
  Frame[0] = (void *)Frame;
  Frame[1] = Return ? Return : __builtin_return_address(0);
  say(1);
}

/// The monitor wraps a function of this name.
__attribute__((weak, optnone, noinline)) int
EVP_RAND_generate(int Fd, char *Bytes, size_t Size) {
  if (Fd)
    say(Fd);
  return memset(Bytes, Fd, Size) == Bytes;
}

static int connectToSelf(void) {
  struct sockaddr_in Address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t Size = sizeof(Address);
  int Fd = socket(AF_INET, SOCK_DGRAM, 0);
  EXPECT(bind(Fd, (struct sockaddr *)&Address, Size) == 0);
  getsockname(Fd, (struct sockaddr *)&Address, &Size);
  EXPECT(connect(Fd, (struct sockaddr *)&Address, Size) == 0);
  return Fd;
}

OWN_FRAME int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  // CHECK: mvx: alarm:

  // REDEFINE: %{case} = THREAD
  // RUN: %{alarm}
  // THREAD: in process {{[0-9]+}} ({{.*}}.0), thread {{[0-9]+}} (busy\x1bbee)
  // THREAD-NEXT: descriptor 1 is /{{.*}}.out
  // THREAD-NEXT: backtrace of variant 0 ({{.*}}.0):
  // Since glibc 2.41, write makes its call in a function of its own.
  // THREAD-NEXT: #0{{( .*libc.so.6.*[[:space:]]mvx: +#[1-3])*}} write ({{.*}}libc.so.6+0x{{.*}})
  // THREAD-NEXT: #[[#SAY:]] say {{.*}}backtraces.c:25
  // THREAD-NEXT: #[[#SAY+1]] work {{.*}}backtraces.c:29
  // THREAD-NOT: not followed
  // THREAD: backtrace of variant 1 ({{.*}}.1):
  // THREAD: #[[#SAY+1]] work {{.*}}backtraces.c:29
  if (!strcmp(Case, "THREAD")) {
    pthread_t Worker;
    pthread_create(&Worker, NULL, work, NULL);
    pthread_join(Worker, NULL);
  }

  // REDEFINE: %{case} = SOCKET
  // RUN: %{alarm}
  // SOCKET: descriptor 3 is socket:{{.*}} at 127.0.0.1:[[PORT:[0-9]+]], connected to 127.0.0.1:[[PORT]]
  if (!strcmp(Case, "SOCKET"))
    say(connectToSelf());

  // REDEFINE: %{case} = SIGNAL
  // RUN: %{alarm}
  // SIGNAL: descriptor 1 is
  // SIGNAL: onSignal {{.*}}backtraces.c:33
  // SIGNAL: main {{.*}}backtraces.c:[[@LINE+3]]
  if (!strcmp(Case, "SIGNAL")) {
    signal(SIGUSR1, onSignal);
    raise(SIGUSR1);
  }

  // REDEFINE: %{case} = JUMP
  // RUN: %{alarm}
  // JUMP: backtrace of variant 1
  // JUMP-NEXT: #0 0{{$}}
  // JUMP-NEXT: #1 main {{.*}}backtraces.c:[[@LINE+2]]
  if (!strcmp(Case, "JUMP") && WHO)
    Nothing();

  // REDEFINE: %{case} = DEEP
  // RUN: %{alarm}
  // DEEP: #60 recurse
  // DEEP-NOT: #99
  // DEEP: (not followed further)
  if (!strcmp(Case, "DEEP"))
    recurse(1000);

  // REDEFINE: %{case} = SPOILT
  // RUN: %{alarm}
  // SPOILT: #[[#SPOILT:]] spoilStack
  // SPOILT-NEXT: #[[#SPOILT+1]] 0x4141
  // SPOILT-NEXT: (not followed further)
  if (!strcmp(Case, "SPOILT"))
    spoilStack((void *)0x4141);

  // REDEFINE: %{case} = LATE
  // REDEFINE: %{options} = --timeout=0.2
  // RUN: %{alarm}
  // LATE: backtrace of variant 1
  // LATE-NEXT: #0 main {{.*}}backtraces.c:[[@LINE+1]]
  while (!strcmp(Case, "LATE") && WHO && Forever)
    continue;

  // Variant 0 is inside the wrapped function, and variant 1 has left it.
  // REDEFINE: %{case} = WRAPPED
  // RUN: %{alarm}
  // WRAPPED: variant 1 {{.*}} has taken 4 random bytes from a library
  // WRAPPED: EVP_RAND_generate
  // WRAPPED-NEXT: main {{.*}}backtraces.c:[[@LINE+4]]
  // WRAPPED: backtrace of variant 1
  // WRAPPED-NEXT: #0 main {{.*}}backtraces.c:[[@LINE+2]]
  if (!strcmp(Case, "WRAPPED"))
    EVP_RAND_generate(!WHO, Argv[1], 4);

  // The leader does not wait at a call that is no output. With selective
  // lockstep it is then in its agent, which has a stack of its own.
  // REDEFINE: %{case} = AHEAD
  // REDEFINE: %{options} =
  // RUN: %{alarm}
  // RUN: %cc -m32 -g %s -o %t.0 && %cc -m32 -g -DWHO=1 %s -o %t.1 && %{alarm}
  // AHEAD: descriptor 100 is {{(now )?}}closed
  // AHEAD: backtrace of variant 0
  // AHEAD: {{read|lseek}} ({{.*}}libc.so.6
  // AHEAD-NEXT: main {{.*}}backtraces.c
  // AHEAD: backtrace of variant 1
  // AHEAD: main {{.*}}backtraces.c:[[@LINE+5]]
  int Pipe[2];
  if (!strcmp(Case, "AHEAD") && pipe(Pipe) == 0) {
    for (volatile int Turns = WHO * 20000000; Turns; --Turns)
      continue;
    lseek(100, WHO, SEEK_SET);
    read(Pipe[0], Pipe, 1);
  }

  // On i386 too.
  // REDEFINE: %{case} = WRAPPED
  // RUN: %{alarm}

  // CHECK: mvx: stopped all variants
}
