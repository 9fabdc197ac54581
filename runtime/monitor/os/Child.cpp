//===- Child.cpp - What a new process does before exec --------------------===//

#include "runtime/monitor/os/Child.h"
#include "runtime/monitor/os/ProcFs.h"

#include <csignal>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {

std::vector<char *> pointersTo(const std::vector<std::string> &Strings) {
  std::vector<char *> Pointers;
  Pointers.reserve(Strings.size() + 1);
  for (const std::string &Next : Strings)
    Pointers.push_back(const_cast<char *>(Next.c_str()));
  Pointers.push_back(nullptr);
  return Pointers;
}

/// The C library keeps two signals to itself, so this goes past it.
void setSignalState(uint64_t Blocked, uint64_t Ignored) {
  for (int Signal = 1; Signal != NSIG; ++Signal) {
    uint64_t Action[4] = {(Ignored & signalBit(Signal)) != 0};
    syscall(SYS_rt_sigaction, Signal, Action, nullptr, sizeof(uint64_t));
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &Blocked, nullptr, sizeof(uint64_t));
}

int installFilter(const std::vector<sock_filter> &Filter, unsigned Flags) {
  sock_fprog Rules{static_cast<unsigned short>(Filter.size()),
                   const_cast<sock_filter *>(Filter.data())};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return -1;
  // SPEC_ALLOW leaves the kernel's defences against speculation as they would
  // be without a filter.
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                 Flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &Rules);
}

} // namespace mvx::monitor
