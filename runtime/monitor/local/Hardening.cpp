//===- Hardening.cpp - Calls with which a program restricts itself --------===//

#include "runtime/monitor/local/Hardening.h"

#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Seal.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"

#include <algorithm>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <ranges>
#include <sys/prctl.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// Makes a process dumpable again if the monitor could not reach it otherwise,
/// and returns whether it had to.
static bool keepInReach(Variant &V) {
  forgetIdentity(V.Process.pid());
  if (reachesUndumpable() || V.Process.inject("prctl", {PR_GET_DUMPABLE}) == 1)
    return false;
  V.Process.inject("prctl", {PR_SET_DUMPABLE, 1});
  return true;
}

static int64_t repeat(Variant &V) {
  return V.Process.inject(V.Raw.Number, V.Raw.Registers);
}

constexpr const char *LacksCapability =
    "the monitor needs CAP_SYS_PTRACE to close this process to the others of "
    "its user";
constexpr const char *WayOut =
    "; --stay-dumpable accepts that they can read its memory";

/// Why the process cannot be closed to the others of its user, or null.
static const char *obstacleToClosing(const Group &Thread) {
  if (std::ranges::any_of(Thread.Members, &Variant::Far))
    return "a remote or emulated variant is open to other processes of its "
           "user";
  return reachesUndumpable() || isSealed(Thread.Leader) ? nullptr
                                                        : LacksCapability;
}

static int64_t setDumpable(Group &Thread) {
  uint64_t Wanted = Thread.Leader.Made.Args[1];
  Family::DumpingKind &Dumping = Thread.Owner->Common.Dumping;
  if (Wanted > 1)
    return -EINVAL;
  if (const char *Why = Wanted || Thread.Run.MayStayDumpable
                            ? nullptr
                            : obstacleToClosing(Thread)) {
    if (Dumping != Family::Refused)
      Thread.Run.relay(Thread.Leader,
                       "PR_SET_DUMPABLE fails with EPERM: "s + Why + WayOut);
    if (Dumping == Family::AsKernelSays)
      Dumping = Family::Refused;
    return -EPERM;
  }
  Dumping =
      Wanted || reachesUndumpable() ? Family::AsKernelSays : Family::SeemsOff;
  if (Dumping == Family::AsKernelSays)
    for (Variant &V : Thread.Members)
      if (!V.Far)
        repeat(V);
  return 0;
}

static int64_t changeCredentials(Group &Thread, Variant &V) {
  V.Substitute.reset();
  SealedChange Change(V);
  int64_t Result = Change.perform();
  bool IsReopened = keepInReach(V);
  Change.trim();
  V.Substitute = StandIn::makeFor(V.Process);
  if (!IsReopened || !V.isLeader())
    return Result;
  Thread.Owner->Common.Dumping = Family::SeemsOff;
  if (std::optional<Credentials> Now = Credentials::of(V.Process.pid());
      Now && !Now->hasRoot() && !isSealed(V) && !Thread.Run.MayStayDumpable)
    refuse("the program called "s + V.Made.Entry->Name + ", and " +
           LacksCapability + WayOut);
  return Result;
}

/// A follower on another host has no privileges to drop.
static int64_t changeCredentials(Group &Thread) {
  int64_t Result = changeCredentials(Thread, Thread.Leader);
  if (isError(Result))
    return Result;
  for (Variant &V : Thread.Members | std::views::drop(1))
    if (!V.Far)
      changeCredentials(Thread, V);
  Thread.Run.noteCredentials();
  return Result;
}

/// A follower opens files only to load them. Where the host does not let the
/// monitor copy the ruleset, it does so without.
static int64_t enterLandlock(Group &Thread) {
  Variant &Leader = Thread.Leader;
  Descriptor Rules = Leader.Process.borrowFor(int(Leader.Made.Args[0]), O_PATH);
  int64_t Result = repeat(Leader);
  for (Variant &V : Thread.Members | std::views::drop(1))
    if (int64_t Fd = Result == 0 && Rules && !V.Far ? V.receive(Rules) : -1;
        !isError(Fd)) {
      V.Process.inject(V.Raw.Number, {uint64_t(Fd), V.Made.Args[1]});
      V.Process.inject("close", {uint64_t(Fd)});
    }
  return Result;
}

int64_t performHardening(Group &Thread) {
  const Row &Entry = *Thread.Leader.Made.Entry;
  std::string_view Name = Entry.Name == "prctl"sv ? Entry.Request : Entry.Name;
  if (Name == "seccomp" || Name == "PR_SET_SECCOMP") {
    Thread.Run.HasConfinement = true;
    return installOwnFilter(Thread);
  }
  if (Name == "PR_GET_SECCOMP")
    return Thread.Leader.Process.Confinement || hasOuterFilter()
               ? SECCOMP_MODE_FILTER
               : SECCOMP_MODE_DISABLED;
  if (Name == "PR_SET_DUMPABLE")
    return setDumpable(Thread);
  if (Name == "PR_GET_DUMPABLE")
    return Thread.Owner->Common.Dumping == Family::SeemsOff
               ? 0
               : repeat(Thread.Leader);
  if (Name == "landlock_restrict_self")
    return enterLandlock(Thread);
  return changeCredentials(Thread);
}

} // namespace mvx::monitor
