//===- Host.cpp - What the monitor needs of the machine -------------------===//

#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Files.h"
#include "runtime/syscalls/Table.h"

#include <climits>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <set>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using namespace syscalls;

enum Need {
  Required,
  /// The call is made anyway, and its error does no harm.
  MayFail,
  /// Its callers ask hostAllows().
  Avoidable,
};

struct Probe {
  const char *Name;
  Arguments Args = {};
  Need How = Required;
  Abi Which = arch::Native;

  const Row &row() const { return *findRow(Name, Args); }
};

constexpr uint64_t NoFd = UINT32_MAX, NoPid = INT_MAX, Bad = 1;

/// A child that is killed must leave no core file, and must be reaped.
constexpr Probe ForProbing[] = {{"prctl", {PR_SET_DUMPABLE, 0}},
                                {"wait4", {NoPid, 0, WNOHANG}}};

/// Injected calls, and those of the agent and the ordering code.
constexpr Probe InVariants[] = {
    {"seccomp", {SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW}},
    {"prctl", {PR_SET_TSC}},
    {"prctl", {PR_SET_NAME}, MayFail},
    {"prctl", {PR_SET_MM, PR_SET_MM_MAP_SIZE, Bad}, MayFail},
    {"memfd_create", {Bad, MemoryFileFlags}},
    {"execveat", {NoFd, Bad, 0, 0, AT_EMPTY_PATH}},
    {"clone", {CLONE_SIGHAND}},
    {"close", {NoFd}},
    {"fchdir", {NoFd}},
    {"fstat", {NoFd}},
    {"fstat64", {NoFd}},
    {"futex", {Bad, FUTEX_WAKE_PRIVATE}},
    {"getpgid"},
    {"getpid"},
    {"gettid"},
    {"madvise"},
    {"mlock2", {Bad, 0, UINT32_MAX}, MayFail},
    {"mmap2", {0, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS}},
    {"mprotect", {Bad}},
    {"mremap", {Bad}},
    {"munmap", {Bad}},
    {"openat", {NoFd, Bad}},
    {"prlimit64"},
    {"readlink", {Bad}},
    {"recvmsg", {NoFd}},
    {"restart_syscall"},
    {"rt_sigaction"},
    {"rt_sigprocmask"},
    {"rt_sigsuspend"},
    {"sched_yield"},
    {"sysinfo", {Bad}, MayFail},
    {"tgkill"},
    // Without the monitor, the vDSO would answer these.
    {"clock_getres"},
    {"clock_gettime"},
    {"getcpu"},
    {"gettimeofday"},
    {"time"},
};

constexpr Probe InMonitor[] = {
    {"ptrace", {PTRACE_SEIZE, NoPid}},
    {"process_vm_readv", {}, MayFail},
    {"process_vm_writev", {}, MayFail},
    {"prctl", {PR_SET_NO_NEW_PRIVS}},
    {"prctl", {PR_GET_DUMPABLE}, MayFail},
    {"prctl", {PR_SET_PTRACER}, MayFail},
    {"access", {Bad}},
    {"dup2", {NoFd, NoFd}},
    {"fcntl", {NoFd, F_GETFD}},
    {"fstatfs", {NoFd}},
    {"ftruncate", {NoFd}},
    {"getdents64", {NoFd}},
    {"getppid"},
    {"getrandom"},
    {"getxattr", {Bad}, MayFail},
    {"kill", {NoPid}},
    {"lseek", {NoFd}},
    {"newfstatat", {NoFd, Bad}},
    {"pipe2", {Bad}, MayFail},
    {"poll"},
    {"pread64", {NoFd}},
    {"pwrite64", {NoFd}},
    {"recvfrom", {NoFd}},
    {"sendmsg", {NoFd}},
    {"sendto", {NoFd}},
    {"setitimer", {0, Bad}},
    {"setpgid", {NoPid}},
    {"socketpair", {AF_UNIX, SOCK_SEQPACKET, 0, Bad}},
    {"statfs", {Bad}},
    {"waitid", {P_PID}},
    {"write", {NoFd}},
    {"close_range", {NoFd, NoFd}, Avoidable},
    {"mseal", {}, Avoidable},
    {"mlock", {}, Avoidable},
    {"getpeername", {NoFd}, Avoidable},
    {"getsockname", {NoFd}, Avoidable},
    {"pidfd_getfd", {NoFd}, Avoidable},
    {"pidfd_open", {}, Avoidable},
    {"sched_getaffinity", {NoPid}, Avoidable},
    {"sched_setaffinity", {NoPid}, Avoidable},
};

constexpr Probe ForReports[] = {{"fchmod", {NoFd}},
                                {"lseek", {NoFd}},
                                {"rename", {Bad, Bad}},
                                {"unlink", {Bad}, MayFail}};

constexpr Probe InSupervisor[] = {
    {"clock_nanosleep", {CLOCK_REALTIME, 0, Bad}},
    {"getpeername", {NoFd}},
    {"getpgrp"},
    {"getuid"},
    {"ioctl", {NoFd}, MayFail},
    {"rt_sigpending"},
    {"rt_sigqueueinfo", {NoPid}},
    {"rt_sigtimedwait"},
    {"setsid"},
    {"signalfd4", {NoFd}},
};

std::vector<Probe> probesFor(Purpose Which) {
  std::vector<Probe> All;
  auto Add = [&](std::span<const Probe> More, Abi Machine = arch::Native) {
    for (Probe Next : More) {
      Next.Which = Machine;
      if (Next.row().number(Machine) != NoNumber)
        All.push_back(Next);
    }
  };
  Add(ForProbing);
  switch (Which) {
  case Purpose::Reporting:
    Add(ForReports);
    break;
  case Purpose::Monitoring:
    Add(InMonitor);
    Add(InVariants);
    break;
  case Purpose::Restarting:
    Add(InSupervisor);
    break;
  case Purpose::Running32Bit:
    for (Abi Machine : arch::Abis)
      if (wordSize(Machine) == 4)
        Add(InVariants, Machine);
    break;
  }
  return All;
}

/// Returns the call's error, or 0.
int attempt(const Probe &Call) {
  return archOf(Call.Which).Attempt(Call.row().number(Call.Which), Call.Args);
}

/// In place of an error: the call has not returned.
constexpr int Killed = -1;

/// The kernel itself answers the probes' arguments with one of these.
bool isDenial(int Error) {
  return !std::set{0, EBADF, ECHILD, EFAULT, EINTR, EINVAL, ESRCH}.contains(
      Error);
}

std::set<std::string_view> &avoidedCalls() {
  static std::set<std::string_view> Names;
  return Names;
}

void judge(const Probe &Call, int Error) {
  if (!isDenial(Error) || (Call.How == MayFail && Error != Killed))
    return;
  if (Call.How == Avoidable) {
    avoidedCalls().insert(Call.Name);
    return;
  }
  std::string Name = Call.Name;
  if (Name == "prctl")
    Name += std::string("(") + Call.row().Request + ')';
  fail("the host's seccomp filter denies " +
       std::string(wordSize(Call.Which) == 4 ? "32-bit " : "") + Name +
       ", which the monitor needs: " +
       (Error == Killed ? "it kills the caller" : std::strerror(Error)));
}

void tryAll(const std::vector<Probe> &Calls) {
  size_t Size = Calls.size() * sizeof(int);
  void *Shared = mmap(nullptr, Size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (Shared == MAP_FAILED)
    failWithErrno("cannot map shared memory with mmap");
  auto *Errors = static_cast<volatile int *>(Shared);
  // After each call that kills, a new child goes on.
  for (size_t Next = 0; Next != Calls.size();) {
    pid_t Child = syscall(SYS_clone, CLONE_VFORK, 0, 0, 0, 0);
    if (Child < 0)
      failWithErrno("cannot create a process with clone");
    if (Child == 0) {
      if (Next)
        attempt(Calls.front());
      for (; Next != Calls.size(); ++Next) {
        Errors[Next] = Killed;
        Errors[Next] = attempt(Calls[Next]);
      }
      _exit(0);
    }
    for (int Error = 0; Error != Killed && Next != Calls.size(); ++Next)
      judge(Calls[Next], Error = Errors[Next]);
    waitpid(Child, nullptr, __WALL);
  }
  munmap(Shared, Size);
}

} // namespace

bool hasOuterFilter() {
  static const bool IsFiltered =
      readAll(openToRead("/proc/self/status").get()).find("\nSeccomp:\t2") !=
      std::string::npos;
  return IsFiltered;
}

bool hostAllows(std::string_view Call) {
  return !avoidedCalls().contains(Call);
}

void requireOfHost(Purpose Which) {
  if (hasOuterFilter())
    tryAll(probesFor(Which));
  if (Which != Purpose::Monitoring)
    return;
  std::string Self = readLink("/proc/self");
  if (Self.empty())
    failWithErrno("the monitor needs /proc to be mounted: /proc/self");
  if (Self != std::to_string(getpid()))
    fail("/proc belongs to another PID namespace, and the monitor needs this "
         "one's to be mounted there");
}

void closeAllBut(std::vector<int> Kept) {
  std::ranges::sort(Kept);
  unsigned First = STDERR_FILENO + 1;
  auto CloseUpTo = [&](unsigned Last) {
    if (First > Last ||
        (hostAllows("close_range") && close_range(First, Last, 0) == 0))
      return;
    for (unsigned Limit = getdtablesize(); First <= Last && First < Limit;)
      close(First++);
  };
  for (int Fd : Kept)
    if (Fd > STDERR_FILENO) {
      CloseUpTo(Fd - 1);
      First = Fd + 1;
    }
  CloseUpTo(~0U);
}

} // namespace mvx::monitor
