// Frequent calls do not stop in the monitor, and are compared all the same.
//
// LOCKSTEP: own
// RUN: %cc %s -o %t && %cc -DWHO=1 %s -o %t.1
// RUN: %cc -m32 %s -o %t.32 && %cc -m32 -DWHO=1 %s -o %t.32.1
// RUN: mvx-cc -D_GNU_SOURCE --distribute=asan -n 3 %s -o %t.asan
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack %s -o %t.stack
// RUN: mvx-cc -D_GNU_SOURCE --diversify=stack -m32 %s -o %t.stack32
// DEFINE: %{two} = --variant %t --variant %t.1 --
// DEFINE: %{two32} = --variant %t.32 --variant %t.32.1 --

// RUN: mvx-run %{two} fast && mvx-run %{two32} fast && %t.asan fast
// RUN: %t.stack fast && %t.stack32 fast
// RUN: mvx-run --lockstep=selective %{two} fast
// RUN: mvx-run --lockstep=isolated %{two} slow

// One variant comes through the agent, and one by an instruction of its own.
// RUN: mvx-run %{two} mixed && mvx-run --lockstep=selective %{two32} mixed

// The leader is past a query when a follower finds that it differs.
// RUN: %exits 86 mvx-run %{two} query 2>&1 | FileCheck %s --check-prefix=QUERY
// RUN: %exits 86 mvx-run %{two32} query 2>&1 | FileCheck %s --check-prefix=QUERY
// QUERY-NOT: output
// QUERY: the variants disagree on access
// QUERY: variant 0: "/usr"
// QUERY: variant 1: "/etc"

// Only selective lockstep takes input before all agree, and none gives output.
// RUN: echo abcdef > %t.in
// RUN: (%exits 86 mvx-run %{two} input; cat) < %t.in > %t.out
// RUN: grep -x abcdef %t.out
// RUN: (%exits 86 mvx-run --lockstep=selective %{two} input 2> %t.err; cat) \
// RUN:   < %t.in > %t.out
// RUN: grep -x bcdef %t.out && not grep output %t.out
// RUN: grep "variant 0 had already executed this call" %t.err

// RUN: %exits 86 mvx-run %{two} room 2>&1 | FileCheck %s --check-prefix=ROOM
// ROOM: variant 1 {{.*}} cannot take the results of read

// The interceptors still see a call before the agent does.
// RUN: %exits 86 %t.asan overflow 2>&1 | FileCheck %s --check-prefix=ASAN
// ASAN: heap-buffer-overflow

// RUN: mvx-run %{two} idle

// The agent's own instruction gets no sensitive call past the monitor.
// RUN: rm -f %t.made0 && %exits 86 mvx-run %{two} gate %t.made && not ls %t.made0

#include "../../runtime/abi/agent.h"
#include "Inputs/check.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

static long fieldOf(const char *Path, const char *Name) {
  char Text[4096] = "";
  int File = open(Path, O_RDONLY);
  EXPECT(read(File, Text, sizeof(Text) - 1) > 0 && close(File) == 0);
  return strtol(strstr(Text, Name) + strlen(Name), NULL, 10);
}

static long monitorsSwitches(void) {
  char Path[64];
  sprintf(Path, "/proc/%ld/status", fieldOf("/proc/self/status", "TracerPid:"));
  return fieldOf(Path, "\nvoluntary_ctxt_switches:") +
         fieldOf(Path, "\nnonvoluntary_ctxt_switches:");
}

static long milliseconds(void) {
  struct timespec Now;
  clock_gettime(CLOCK_MONOTONIC, &Now);
  return Now.tv_sec % 1000000 * 1000 + Now.tv_nsec / 1000000;
}

enum { Rounds = 400 };

/// Enough data goes by for the ring to wrap round many times.
static void work(void) {
  static char Sent[20000], Got[sizeof(Sent)];
  int Ends[2], Epoll = epoll_create1(0);
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, Ends) == 0);
  FILE *Stream = fdopen(dup(Ends[0]), "w");
  DIR *Folder = opendir("/");
  for (int I = 0; I != Rounds; ++I) {
    size_t Size = 2 + (size_t)I * 7919 % (sizeof(Sent) - 2);
    memset(Sent, I, Size);
    struct iovec Parts[] = {{Sent, 1}, {Sent + 1, Size - 1}};
    if (I % 2)
      EXPECT(writev(Ends[0], Parts, 2) == (ssize_t)Size);
    else
      EXPECT(fwrite(Sent, Size, 1, Stream) == 1 && fflush(Stream) == 0);

    struct epoll_event Event = {EPOLLIN, {.ptr = Got + I}};
    EXPECT(epoll_ctl(Epoll, EPOLL_CTL_ADD, Ends[1], &Event) == 0);
    Event.data.ptr = NULL;
    EXPECT(epoll_wait(Epoll, &Event, 1, 1000) == 1 &&
           Event.data.ptr == Got + I);
    EXPECT(epoll_ctl(Epoll, EPOLL_CTL_DEL, Ends[1], NULL) == 0);
    struct pollfd Ready = {Ends[1], POLLIN, WHO};
    EXPECT(poll(&Ready, 1, -1) == 1 && Ready.revents == POLLIN);

    struct iovec Room[] = {{Got, 1}, {Got + 1, sizeof(Got) - 1}};
    EXPECT((I % 3 ? read(Ends[1], Got, sizeof(Got))
                  : readv(Ends[1], Room, 2)) == (ssize_t)Size);
    EXPECT(memcmp(Sent, Got, Size) == 0);

    struct stat Status;
    struct timespec Now;
    EXPECT(stat("/", &Status) == 0 && S_ISDIR(Status.st_mode));
    EXPECT(clock_gettime(CLOCK_MONOTONIC, &Now) == 0 && getpid() > 1);
    rewinddir(Folder);
    EXPECT(readdir(Folder));
  }
}

static long rawAccess(const char *Path) {
  long Result = SYS_access;
#ifdef __x86_64__
  __asm__ volatile("syscall" : "+a"(Result) : "D"(Path), "S"(0) : "rcx", "r11");
#else
  __asm__ volatile("int $0x80" : "+a"(Result) : "b"(Path), "c"(0));
#endif
  return Result;
}

static void createAtGate(const char *Stem) {
#if defined(__x86_64__) && !defined(__dietlibc__)
  enum { GateEnd = 3 }; // In the agent's Landmarks.
  const struct mvx_process *Process = (void *)getauxval(MVX_AT_PROCESS);
  uintptr_t Image = Process->fast_call & -4096;
  while (Image + *(uint32_t *)Image != Process->fast_call)
    Image -= 4096;
  const char *Gate = (char *)Image + ((uint32_t *)Image)[GateEnd] - 2;
  EXPECT(memcmp(Gate, "\x0f\x05\xc3", 3) == 0);
  char Path[4096];
  snprintf(Path, sizeof(Path), "%s%d", Stem, WHO);
  long Number = SYS_open;
  __asm__ volatile("call *%1"
                   : "+a"(Number)
                   : "b"(Gate), "D"(Path), "S"(O_WRONLY | O_CREAT), "d"(0600)
                   : "rcx", "r11", "memory");
#endif
}

static void lag(void) {
  for (volatile int I = 0; I < WHO * 20000000; ++I)
    continue;
}

static long timesAsleep(void) {
  struct rusage Usage;
  getrusage(RUSAGE_SELF, &Usage);
  return Usage.ru_nvcsw;
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  char Bytes[2];
  if (!strcmp(Case, "fast")) {
    // The agent's visits go by the clock, so a busy machine sees more of them.
    long Before = monitorsSwitches() - milliseconds();
    work();
    EXPECT(monitorsSwitches() - milliseconds() - Before < Rounds);
  } else if (!strcmp(Case, "slow")) {
    work();
    EXPECT(timesAsleep() > 10L * Rounds);
  } else if (!strcmp(Case, "mixed")) {
    for (int I = 0; I != Rounds; ++I)
      EXPECT((I / 7 % 2 == WHO ? rawAccess("/") : access("/", 0)) == 0);
  } else if (!strcmp(Case, "query")) {
    lag();
    EXPECT(access(WHO ? "/etc" : "/usr", 0) == 0 && getppid());
  } else if (!strcmp(Case, "input")) {
    // The leader has read by the time that it is seen to differ.
    EXPECT(read(0, Bytes, 1 + WHO) > 0);
  } else if (!strcmp(Case, "room")) {
    EXPECT(read(open("/dev/zero", O_RDONLY),
                WHO ? (char *)Case - (1 << 30) : Bytes, 1));
  } else if (!strcmp(Case, "overflow")) {
    EXPECT(read(open("/dev/zero", O_RDONLY), malloc(8), 7 + Argc) == 9);
  } else if (!strcmp(Case, "gate")) {
    createAtGate(Argv[2]);
  } else if (!strcmp(Case, "idle")) {
    // Neither the monitor nor the leader wakes while a call blocks.
    long Before = monitorsSwitches(), Slept = timesAsleep();
    EXPECT(poll(NULL, 0, 1500) == 0);
    EXPECT(timesAsleep() - Slept < 8);
    EXPECT(monitorsSwitches() - Before < 60);
  }
  puts("output");
}
