//===- Relatives.cpp - Calls that name the program's processes ------------===//

#include "runtime/monitor/local/Relatives.h"
#include "runtime/monitor/local/Surroundings.h"
#include "runtime/monitor/os/ProcFs.h"

#include <cstring>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

/// The monitor has a process group of its own, so a wait for one is no matter.
static bool isForAnyChild(const Call &Made) {
  return int(Made.Args[0]) ==
         (Made.Entry->Name == std::string_view("waitid") ? P_ALL : -1);
}

bool hideMonitorFromWait(Tracee &Caller, const Call &Made) {
  std::string_view Name = Made.Entry->Name;
  if (!Name.starts_with("wait"))
    return false;
  int Index = Made.Entry->find(Kind::Flags);
  uint32_t Flags = Made.Args[Index];
  constexpr uint32_t ForClones = __WALL | __WCLONE;
  if (!(Flags & ForClones) || !isForAnyChild(Made) ||
      Caller.processId() != getppid())
    return false;

  // The monitor is a *clone child*: one whose exit signal is not SIGCHLD. While
  // there is another, the call has something to wait for anyway.
  std::vector<pid_t> Threads = {Caller.pid()};
  if (!(Flags & __WNOTHREAD))
    Threads = readThreads(Caller.processId());
  for (pid_t Thread : Threads)
    for (pid_t Child : readChildren(Caller.processId(), Thread))
      if (Child != getpid() &&
          readExitSignal(Child).value_or(SIGCHLD) != SIGCHLD)
        return false;
  if (Flags & __WALL)
    Caller.changeArgumentForCall(Index, Flags & ~ForClones);
  else
    Caller.skip(-ECHILD);
  return true;
}

std::optional<int64_t> setLimitOfAllVariants(Tracee &Caller, const Call &Made,
                                             const Surroundings &Run) {
  auto [Target, Resource, New, Old, Fifth, Sixth] = Made.Args;
  // Processor time is limited in the leader alone.
  if (Made.Entry->Name != std::string_view("prlimit64") || !Target || !New ||
      Resource == RLIMIT_CPU)
    return std::nullopt;
  std::vector<pid_t> Followers = Run.followersOf(Target);
  if (Followers.empty())
    return std::nullopt;

  // The caller has the same right over them as over their leader, which the
  // monitor may lack. They come first, since Old may be the same as New.
  int64_t Error = 0;
  for (pid_t Follower : Followers)
    if (int64_t Result =
            Caller.inject(Made.Number, {uint64_t(Follower), Resource, New});
        Result != 0 && Result != -ESRCH)
      Error = Result;
  int64_t Result = Caller.inject(Made.Number, Made.Args);
  if (Result == 0 && Error)
    fail("cannot repeat prlimit for the followers of process " +
         std::to_string(Target) + ": " + std::strerror(-Error));
  Caller.finish(Result);
  return Result;
}

} // namespace mvx::monitor
