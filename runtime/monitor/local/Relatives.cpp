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

/// The thread whose limit or processors the call sets, or 0.
static pid_t subjectOf(const Tracee &Caller, const Call &Made) {
  auto [Target, Resource, New, Old, Fifth, Sixth] = Made.Args;
  std::string_view Name = Made.Entry->Name;
  // cpuid must answer alike in a thread that has chosen its processor.
  if (Name == "sched_setaffinity")
    return pid_t(Target) ? Target : Caller.pid();
  // Processor time is limited in the leader alone.
  return Name == "prlimit64" && New && Resource != RLIMIT_CPU ? Target : 0;
}

std::optional<int64_t> setForAllVariants(Tracee &Caller, const Call &Made,
                                         const Surroundings &Run) {
  pid_t Target = subjectOf(Caller, Made);
  if (!Target)
    return std::nullopt;
  std::vector<pid_t> Followers = Run.followersOf(Target);
  if (Followers.empty())
    return std::nullopt;

  // The caller has the same right over them as over their leader, which the
  // monitor may lack. They come first, since prlimit may overwrite its
  // new limit with the old one.
  int64_t Error = 0;
  for (pid_t Follower : Followers)
    if (int64_t Result = Caller.inject(
            Made.Number, {uint64_t(Follower), Made.Args[1], Made.Args[2]});
        Result != 0 && Result != -ESRCH)
      Error = Result;
  int64_t Result = Caller.inject(Made.Number, Made.Args);
  if (Result == 0 && Error)
    fail(std::string("cannot repeat ") + Made.Entry->Name +
         " for the followers of process " + std::to_string(Target) + ": " +
         std::strerror(-Error));
  Caller.finish(Result);
  return Result;
}

} // namespace mvx::monitor
