//===- StandIn.cpp - A way into a thread with mixed IDs -------------------===//

#include "runtime/monitor/trace/StandIn.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/syscalls/Outputs.h"

#include <cstring>
#include <sched.h>
#include <sys/prctl.h>

namespace mvx::monitor {

std::unique_ptr<StandIn> StandIn::makeFor(Tracee &Veiled) {
  std::optional<Credentials> Mixed =
      isVeiled(Veiled.pid()) ? Credentials::of(Veiled.pid()) : std::nullopt;
  if (!Mixed)
    return nullptr;
  int64_t Id;
  // An interruption of the monitor's may still be pending.
  do
    Id = Veiled.inject("clone", {CLONE_VM | CLONE_FS | CLONE_FILES |
                                 CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM});
  while (syscalls::isInterruption(Id));
  if (!Veiled.isStillStopped())
    return nullptr;
  if (Id <= 0)
    fail(std::string("cannot add a thread to the program: ") +
         std::strerror(int(-Id)) +
         "; while a program's real and effective IDs differ, the monitor needs "
         "either that or CAP_SYS_PTRACE");

  auto Made = std::make_unique<StandIn>(
      Tracee(pid_t(Id), Veiled.processId(), Veiled.abi()));
  Tracee &Thread = Made->Thread;
  Thread.IsFollower = Veiled.IsFollower;
  Thread.wait();
  std::string Width = Thread.arch().WordSize == 4 ? "32" : "";
  uint64_t User = Mixed->hasRoot() ? 0 : Mixed->Users[2],
           Group = Mixed->Groups[2];
  Thread.inject("setresgid" + Width, {Group, Group, Group});
  Thread.inject("setresuid" + Width, {User, User, User});
  Thread.inject("prctl", {PR_SET_DUMPABLE, 1});
  noteStandIn(Veiled.pid(), Thread.pid());
  return Made;
}

StandIn::~StandIn() {
  if (Thread.isStillStopped())
    Thread.inject("exit", {});
}

void StandIn::joinSuspension() {
  if (Thread.isStillStopped())
    Thread.inject("gettid", {});
}

} // namespace mvx::monitor
