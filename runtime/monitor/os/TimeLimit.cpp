//===- TimeLimit.cpp - Followers that reach a hard RLIMIT_CPU -------------===//

#include "runtime/monitor/os/TimeLimit.h"

#include <ctime>
#include <set>
#include <sys/resource.h>

namespace mvx::monitor {
namespace {

/// The monitor's own, which is what followers inherit.
rlim_t hardLimit() {
  static const rlim_t Limit = [] {
    rlimit Both = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_CPU, &Both);
    return Both.rlim_max;
  }();
  return Limit;
}

/// The limit goes by the kernel's CPUCLOCK_PROF, which counts in ticks. The C
/// library offers only the exact clock, and that can be behind.
bool isAtLimit(pid_t Process) {
  auto Sampled = static_cast<clockid_t>(~static_cast<unsigned>(Process) << 3);
  timespec Used;
  return clock_gettime(Sampled, &Used) == 0 &&
         static_cast<rlim_t>(Used.tv_sec) >= hardLimit();
}

std::set<pid_t> &reapedAtLimit() {
  static std::set<pid_t> Processes;
  return Processes;
}

} // namespace

bool hasTimeLimit() { return hardLimit() != RLIM_INFINITY; }

void noteTimeUsed(pid_t Thread) {
  if (isAtLimit(Thread))
    reapedAtLimit().insert(Thread);
  else
    reapedAtLimit().erase(Thread);
}

bool hasReachedTimeLimit(pid_t Process) {
  return reapedAtLimit().contains(Process) || isAtLimit(Process);
}

} // namespace mvx::monitor
