//===- Fence.cpp - What a variant may do on a deputy's host ---------------===//

#include "runtime/deputy/Fence.h"

#include <bitset>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

namespace mvx::deputy {

using arch::Abi;
using namespace std::string_view_literals;

// clang-format off
constexpr std::string_view Harmless[] = {
    "brk", "mmap", "mmap2", "mprotect", "mremap", "munmap", "madvise", "msync",
    "mincore", "mlock", "mlock2", "munlock", "get_mempolicy", "membarrier",

    "exit", "exit_group", "futex", "futex_time64", "getpid", "gettid",
    "getpgid", "sched_yield", "set_robust_list", "set_tid_address", "seccomp",

    "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "rt_sigsuspend",
    "rt_sigtimedwait", "sigaction", "sigaltstack", "sigprocmask", "sigreturn",
    "restart_syscall",

    "close", "dup", "lseek", "_llseek", "pipe", "pipe2", "pread64", "read",
    "recvmsg", "sendmsg", "write",

    "clock_getres", "clock_getres_time64", "clock_gettime", "clock_gettime64",
    "clock_nanosleep", "getrandom", "gettimeofday", "nanosleep", "time",
    "getegid", "geteuid", "getgid", "getuid", "getegid32", "geteuid32",
    "getgid32", "getuid32", "sysinfo", "uname"};
// clang-format on

constexpr uint32_t Namespaces = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                                CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |
                                CLONE_NEWNET | CLONE_UNTRACED;

using Numbers = std::bitset<512>;

static const Numbers &harmlessIn(Abi Which) {
  static Numbers All[arch::AllAbis.size()];
  Numbers &Own = All[unsigned(Which)];
  if (Own.none())
    for (std::string_view Name : Harmless)
      if (int Number = numberOf(Which, Name); Number != arch::NoNumber)
        Own.set(Number);
  return Own;
}

bool mayExecute(const monitor::RawCall &Made,
                const std::function<std::string()> &Path) {
  if (Made.Number >= Numbers().size())
    return false;
  if (harmlessIn(Made.CallAbi)[Made.Number])
    return true;
  auto Is = [&](std::string_view Name) {
    return numberOf(Made.CallAbi, Name) == int(Made.Number);
  };
  auto IsMemoryLimit = [](uint32_t Which) {
    return Which == RLIMIT_STACK || Which == RLIMIT_DATA || Which == RLIMIT_AS;
  };
  uint32_t First = Made.Registers[0], Second = Made.Registers[1];
  if (Is("clone"))
    return !(First & Namespaces);
  if (Is("fcntl") || Is("fcntl64"))
    return Second <= F_SETFL;
  if (Is("prctl"))
    return First == PR_SET_NAME || First == PR_SET_MM;
  if (Is("setrlimit"))
    return IsMemoryLimit(First);
  if (Is("prlimit64"))
    return First == 0 && IsMemoryLimit(Second);
  // A sanitizer may start its program again.
  return Is("execve") && Path().starts_with("/proc/self/exe\0"sv);
}

std::vector<sock_filter> buildFence() {
#ifdef __aarch64__
  constexpr std::pair Own(Abi::AArch64, AUDIT_ARCH_AARCH64);
#else
  constexpr std::pair Own(Abi::X86_64, AUDIT_ARCH_X86_64);
#endif
  auto Load = [](uint32_t Offset) -> sock_filter {
    return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, Offset);
  };
  constexpr sock_filter Allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                        Ask = BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
  std::vector<sock_filter> Filter = {
      Load(offsetof(seccomp_data, arch)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, Own.second, 1, 0),
      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
      Load(offsetof(seccomp_data, nr))};
  // A C library that has seen one of these work expects that it always does.
  Numbers Allowed = harmlessIn(Own.first);
  Allowed.set(numberOf(Own.first, "rseq"));
  for (uint32_t Number = 0; Number != Allowed.size(); ++Number)
    if (Allowed[Number])
      Filter.insert(Filter.end(),
                    {BPF_JUMP(BPF_JMP | BPF_JEQ, Number, 0, 1), Allow});
  auto Clone = uint32_t(numberOf(Own.first, "clone"));
  Filter.insert(Filter.end(),
                {BPF_JUMP(BPF_JMP | BPF_JEQ, Clone, 0, 3),
                 Load(offsetof(seccomp_data, args)),
                 BPF_JUMP(BPF_JMP | BPF_JSET, Namespaces, 1, 0), Allow, Ask});
  return Filter;
}

} // namespace mvx::deputy
