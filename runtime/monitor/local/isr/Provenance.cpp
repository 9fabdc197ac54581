//===- Provenance.cpp - Which files are the program's own -----------------===//

#include "runtime/monitor/local/isr/Provenance.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <poll.h>
#include <sys/stat.h>

namespace mvx::monitor {

using std::chrono::nanoseconds;

static nanoseconds asDuration(timespec Time) {
  return std::chrono::seconds(Time.tv_sec) + nanoseconds(Time.tv_nsec);
}

static nanoseconds timeOf(clockid_t Which) {
  timespec Now = {};
  clock_gettime(Which, &Now);
  return asDuration(Now);
}

Provenance::Provenance(std::vector<std::string> Trusted)
    : Trusted(std::move(Trusted)), Start(timeOf(CLOCK_REALTIME)) {}

void Provenance::awaitClock() {
  constexpr std::chrono::milliseconds LongestTick(10);
  for (nanoseconds Lag; !HasClockPassed; poll(nullptr, 0, !HasClockPassed)) {
    Lag = Start - timeOf(CLOCK_REALTIME_COARSE);
    HasClockPassed = Lag.count() <= 0 || Lag > 2 * LongestTick;
  }
}

std::optional<std::string> Provenance::objectTo(const Descriptor &File,
                                                pid_t Pid) const {
  std::string Path = readLink("/proc/self/fd/" + std::to_string(File.get()));
  struct stat Status = {};
  if (fstat(File.get(), &Status) != 0 || !S_ISREG(Status.st_mode))
    return syscalls::escape(Path) + " is not a regular file";

  // A time in the future is from another machine's clock.
  nanoseconds Changed = asDuration(Status.st_ctim);
  if (Changed < Start || Changed > timeOf(CLOCK_REALTIME) ||
      isAtOrBelow(Path, Trusted))
    return std::nullopt;
  std::vector<uint64_t> Users = readStatusLine(Pid, "Uid");
  if (Status.st_nlink && !(Status.st_mode & (S_IWGRP | S_IWOTH)) &&
      !std::ranges::count(Users, Status.st_uid) &&
      !std::ranges::count(Users, 0))
    return std::nullopt;
  return syscalls::escape(Path) + " has changed since the program started";
}

} // namespace mvx::monitor
