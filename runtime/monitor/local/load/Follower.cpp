//===- Follower.cpp - Making processes into variants ----------------------===//

#include "runtime/monitor/local/load/Follower.h"
#include "runtime/monitor/local/far/FarStart.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/monitor/local/load/Image.h"
#include "runtime/monitor/os/Child.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/Pin.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Filter.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

/// What a follower copies from the leader. It is read by the monitor, which has
/// the right to.
class Surroundings {
public:
  explicit Surroundings(pid_t Leader)
      : Root(open(procPath(Leader, "root").c_str(), O_PATH | O_CLOEXEC)),
        Folder(open(procPath(Leader, "cwd").c_str(), O_PATH | O_CLOEXEC)),
        Rights(Credentials::of(Leader)) {
    for (int Resource = 0; Resource != RLIM_NLIMITS; ++Resource)
      if (rlimit Limit;
          Resource != RLIMIT_CPU &&
          prlimit(Leader, __rlimit_resource(Resource), nullptr, &Limit) == 0)
        Limits.emplace_back(__rlimit_resource(Resource), Limit);
  }

  void enter() const {
    Credentials Ours = Credentials::own();
    // These fail without the privilege, and so they did in the leader.
    if (identify(Root) != identify("/") && fchdir(Root.get()) == 0)
      std::ignore = chroot(".");
    std::ignore = fchdir(Folder.get());
    for (const auto &[Resource, Limit] : Limits)
      setrlimit(Resource, &Limit);
    if (!Rights)
      _exit(FailureStatus);
    if (!Rights->takeOn(Ours))
      failWithErrno("cannot take on the leader's IDs");
    Rights->keepAcrossExec(Ours);
  }

private:
  Descriptor Root, Folder;
  std::optional<Credentials> Rights;
  std::vector<std::pair<__rlimit_resource, rlimit>> Limits;
};

} // namespace

Inheritance Inheritance::of(pid_t Leader) {
  SignalSets Sets = readSignalSets(Leader);
  return {Leader, readStrings(Leader, "cmdline"),
          readStrings(Leader, "environ"), Sets.Blocked, Sets.Ignored};
}

Spawner::Spawner(const FastPath &Agent, Hosts &Deputies) : Deputies(Deputies) {
  if (Agent.isOn())
    FreeFd = STDERR_FILENO + 1;
}

std::vector<Tracee> Spawner::spawn(const Program &Source,
                                   const Inheritance &Given,
                                   const std::function<void()> &Meanwhile) {
  // The first followers have time to build their own, while the leader loads.
  if (std::exchange(HasSpawned, true) && Filter.empty())
    Filter = buildFilter(nullptr, FreeFd);
  Surroundings Leaders(Given.Leader);
  std::vector<Tracee> Made;
  std::vector<std::pair<pid_t, Descriptor>> Waiting;
  // Otherwise each child must first say that it can be traced.
  bool WasDumpable = prctl(PR_GET_DUMPABLE) == 1;
  size_t Count = IsRetired ? 1 : Source.Members.size();
  for (unsigned Index = 1; Index != Count; ++Index) {
    if (Host *There = Deputies.choose(Index, Source.Members[Index].Machine)) {
      Made.push_back(spawnFar(*There, Source, Index, Given));
      continue;
    }
    auto [ToChild, ToMonitor] = makeChannel();
    actAsSelf();
    pid_t Child = fork();
    if (Child < 0)
      failWithErrno("cannot create a process");
    if (Child != 0) {
      ToMonitor = Descriptor();
      if (!WasDumpable)
        awaitPost(ToChild);
      Made.emplace_back(Tracee::seize(Child)).FreeFd = FreeFd;
      Waiting.emplace_back(Child, std::move(ToChild));
      continue;
    }

    // With the standard descriptors taken, no file of its own can get one.
    static_assert(HatchFd == STDIN_FILENO);
    for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      dup2(Door.Theirs.get(), Fd);
    setFailureHandler([](const std::string &Message, bool) {
      writeAll(HatchFd, Message);
      _exit(FailureStatus);
    });
    ToChild = Descriptor();
    Waiting.clear();
    prctl(PR_SET_DUMPABLE, 1);
    if (!WasDumpable)
      post(ToMonitor);
    // The monitor says what is wrong.
    if (!awaitPost(ToMonitor) || !Source.isIntact(Index))
      _exit(FailureStatus);
    Descriptor Image = makeImageFile(Source);
    loadImage(Image, Source, Index);
    if (Filter.empty())
      Filter = buildFilter(nullptr, FreeFd);
    Leaders.enter();
    closeAllBut({Image.get()});
    setSignalState(Given.BlockedSignals, Given.IgnoredSignals);
    becomeVariant(Source, Index, Image, Filter, FreeFd.has_value(),
                  pointersTo(Given.Arguments).data(),
                  pointersTo(Given.Environment).data());
  }
  if (Meanwhile)
    Meanwhile();
  for (const auto &[Child, ToChild] : Waiting) {
    Pin Waking(Child, sched_getcpu(), Pin::Elsewhere);
    post(ToChild);
  }
  return Made;
}

std::string Spawner::takeFailure() const {
  char Text[2 * PATH_MAX];
  ssize_t Size = recv(Door.Ours.get(), Text, sizeof(Text), MSG_DONTWAIT);
  return {Text, size_t(std::max<ssize_t>(Size, 0))};
}

void becomeVariant(const Program &Source, unsigned Index,
                   const Descriptor &Image,
                   const std::vector<sock_filter> &Filter, bool ReadsFreely,
                   char *const *Argv, char *const *Environment) {
  if ((!ReadsFreely && prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) ||
      installFilter(Filter) != 0)
    failWithErrno("cannot install the seccomp filter");
  if (Image)
    execveat(Image.get(), "", Argv, Environment, AT_EMPTY_PATH);
  else
    execve(Source.Members[Index].Path.c_str(), Argv, Environment);
  // The monitor has seen the error, and ends this process.
  _exit(FailureStatus);
}

bool limitStackAsMSanWould(pid_t Leader, const Program &Source) {
  constexpr rlim_t Size = 32 << 20;
  rlimit Stack = {};
  prlimit(Leader, RLIMIT_STACK, nullptr, &Stack);
  if (Stack.rlim_cur != RLIM_INFINITY || !Source.Manifest ||
      !std::ranges::count(Source.Manifest->Distribute, "msan"))
    return false;
  Stack.rlim_cur = Size;
  return prlimit(Leader, RLIMIT_STACK, &Stack, nullptr) == 0;
}

} // namespace mvx::monitor
