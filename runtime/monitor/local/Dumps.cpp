//===- Dumps.cpp - Core files ---------------------------------------------===//

#include "runtime/monitor/local/Dumps.h"

#include "runtime/monitor/os/Identity.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <cstdio>
#include <ranges>
#include <sys/resource.h>

namespace mvx::monitor {

using syscalls::escape;

bool dumpsCore(int Signal) {
  constexpr uint64_t All = signalBit(SIGQUIT) | signalBit(SIGILL) |
                           signalBit(SIGTRAP) | signalBit(SIGABRT) |
                           signalBit(SIGBUS) | signalBit(SIGFPE) |
                           signalBit(SIGSEGV) | signalBit(SIGXCPU) |
                           signalBit(SIGXFSZ) | signalBit(SIGSYS);
  return All & signalBit(Signal);
}

static rlimit limitOf(pid_t Process) {
  rlimit Limit = {};
  prlimit(actFor(Process), RLIMIT_CORE, nullptr, &Limit);
  return Limit;
}

// A limit of 1 stops even a core that would go to a pipe.
void forbidCore(pid_t Process) {
  rlimit Limit = limitOf(Process);
  Limit.rlim_cur = std::min<rlim_t>(1, Limit.rlim_max);
  prlimit(actFor(Process), RLIMIT_CORE, &Limit, nullptr);
}

void withholdCore(const Group &Thread) {
  if (Thread.Owner->Common.Dumping != Family::AsKernelSays)
    forbidCore(Thread.Leader.Process.pid());
}

/// Returns false if the thread has ended, or cannot be stopped.
static bool catchStop(Tracee &Process) {
  if (Process.end() || !Process.registers().mode())
    return false;
  if (!Process.isStillStopped())
    Process.wait();
  return Process.isStillStopped();
}

/// Returns the ID of a copy that has crashed where the leader is, or 0.
static pid_t crashCopy(Variant &Leader, bool IsNeeded) {
  Tracee &Process = Leader.Process;
  bool IsAtCall = Process.lastStop().value_or(Stop(0)).Kind == Stop::Call;
  if (Process.isInjecting() || (IsNeeded && !IsAtCall))
    return 0;
  arch::Registers Here = Process.registers();
  if (!IsAtCall) {
    Process.plantCall(Leader.Home->Entry);
    Process.detour(Leader.Home->Entry);
  }
  // An interruption of the monitor's may still be pending.
  int64_t Id = Process.inject("clone", {});
  if (syscalls::isInterruption(Id))
    Id = Process.inject("clone", {});
  if (IsAtCall)
    Process.finishAndRepeat();
  else
    Process.endDetour();
  if (Id <= 0)
    return 0;
  Tracee Copy(pid_t(Id), pid_t(Id), Process.abi());
  Copy.wait();
  Copy.setRegisters(Here);
  Copy.forceCrash();
  return Copy.pid();
}

static std::string readSetting(const std::string &Name) {
  std::string Text = readAll(openToRead("/proc/sys/kernel/" + Name).get());
  return Text.substr(0, Text.find('\n'));
}

namespace {
/// Finds the file that the kernel has written for each variant. The usual
/// pattern gives all of them one name, so they are renamed.
class Collector {
public:
  explicit Collector(const Variant &Leader)
      : Process(Leader.ProcessId), Leader(Leader.Process.pid()) {
    IsPlain = !Pattern.empty() && Pattern.find_first_of("|@%") == Pattern.npos;
    Before = versionAt(pathOf(Pattern));
  }

  /// Id is that of the process which has crashed for V.
  std::string collect(const Variant &V, pid_t Id) {
    std::string Line = "core of " + V.name() + ": ";
    if (!IsPlain)
      return Line + "process " + std::to_string(Id) + ", as core_pattern says";
    std::string Written = Pattern + (UsesPid ? '.' + std::to_string(Id) : "");
    std::string Name =
        Pattern + '.' + std::to_string(Process) + '.' + std::to_string(V.Index);
    if (auto Now = versionAt(pathOf(Written)); !Now || Now == Before)
      return Line + "none, as the process cannot write it or is not dumpable";
    if (rename(pathOf(Written).c_str(), pathOf(Name).c_str()) != 0)
      Name = Written;
    std::string Folder = readLink(procPath(Leader, "cwd"));
    return Line + escape(Name.starts_with('/') ? Name : Folder + '/' + Name);
  }

private:
  std::string pathOf(const std::string &Name) const {
    return procPath(Leader, Name.starts_with('/') ? "root" : "cwd/") + Name;
  }
  static std::optional<FileVersion> versionAt(const std::string &Path) {
    struct stat Status;
    return lstat(Path.c_str(), &Status) == 0 ? std::optional(versionOf(Status))
                                             : std::nullopt;
  }

  const pid_t Process, Leader;
  const std::string Pattern = readSetting("core_pattern");
  const bool UsesPid = readSetting("core_uses_pid") == "1";
  bool IsPlain;
  std::optional<FileVersion> Before;
};
} // namespace

std::vector<std::string> dumpVariants(Group &Thread, bool IsNeeded) {
  Variant &Leader = Thread.Leader;
  std::vector<std::string> Lines;
  if (Thread.Owner->Common.Dumping != Family::AsKernelSays ||
      limitOf(Leader.Process.pid()).rlim_cur < PageSize)
    return Lines;
  Collector Files(Leader);
  if (pid_t Copy = catchStop(Leader.Process) ? crashCopy(Leader, IsNeeded) : 0)
    Lines.push_back(Files.collect(Leader, Copy));
  else
    Lines.push_back("core of " + Leader.name() + ": none, as it " +
                    (IsNeeded ? "goes on, and is not at a call"
                              : "cannot be stopped and copied"));
  for (Variant &V : Thread.Members | std::views::drop(1))
    if (!V.Far && catchStop(V.Process)) {
      V.Process.forceCrash();
      Lines.push_back(Files.collect(V, V.Process.processId()));
    }
  return Lines;
}

} // namespace mvx::monitor
