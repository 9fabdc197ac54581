//===- Launch.cpp - Starting the variants and their monitor ---------------===//
//
//     the process that the user started, which becomes the leader
//      `- the monitor, in a process group of its own
//          |- follower 1
//          `- follower 2 ...
//
// The monitor is cloned without an exit signal, which hides it from wait(),
// unless that asks for such children too: see Relatives.h. The leader waits on
// a socket until it is traced. Then it installs the filter and executes its
// program.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/session/Launch.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/local/load/Image.h"
#include "runtime/monitor/local/load/Loading.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/session/Session.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/monitor/trace/Lane.h"
#include "runtime/syscalls/Print.h"

#include <cstring>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

/// Exits if the other side has failed, which has then said why.
void await(const Descriptor &Channel) {
  if (!awaitPost(Channel))
    _exit(FailureStatus);
}

std::vector<std::string> stringsAt(char **Pointers) {
  std::vector<std::string> Strings;
  while (*Pointers)
    Strings.emplace_back(*Pointers++);
  return Strings;
}

/// The program's limits are not meant for the monitor.
void liftLimits() {
  for (auto Resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS}) {
    rlimit Limit = {};
    getrlimit(Resource, &Limit);
    Limit.rlim_cur = Limit.rlim_max;
    setrlimit(Resource, &Limit);
  }
}

/// Gives ps a command line that is not the program's.
void setTitle(const std::vector<std::string> &Arguments) {
  static std::string Title = std::string("mvx-monitor") + '\0';
  for (const std::string &Next : Arguments)
    Title += Next + '\0';
  prctl_mm_map Bounds = readBounds(getpid());
  Bounds.brk = uintptr_t(sbrk(0));
  Bounds.arg_start = uintptr_t(Title.data());
  Bounds.arg_end = Bounds.arg_start + Title.size();
  prctl(PR_SET_MM, PR_SET_MM_MAP, &Bounds, sizeof(Bounds), 0);
}

/// When the program starts, the monitor holds nothing of it.
void letGo() {
  Descriptor Nothing = aboveStandard(Descriptor(open("/", O_PATH | O_CLOEXEC)));
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(Nothing.get(), Fd);
  std::ignore = fchdir(Nothing.get());
  prctl(PR_SET_NAME, "mvx-monitor");
  prctl(PR_SET_DUMPABLE, 0);
}

[[noreturn]] void becomeMonitor(const Program &Source, const Options &Settings,
                                const FastPath &Agent, const Inheritance &Given,
                                std::optional<int> FreeFd, int ImageFd,
                                Descriptor ToLeader, Descriptor Trace) {
  // A session of its own would put the followers in another of the scheduler's
  // groups than the leader, and neither could yield to the other.
  setpgid(0, 0);
  closeAllBut({ToLeader.get(), Trace.get(), attachMonitor()});
  // The standard descriptors are replaced below, so none may be left free for
  // something that the monitor needs.
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(Fd, F_GETFD) < 0)
      open("/", O_PATH);
  signal(SIGCHLD, SIG_DFL);
  liftLimits();
  learnOwnIdentity();
  await(ToLeader);

  Tracee Root(Given.Leader, Given.Leader, arch::Native);
  Root.FreeFd = FreeFd;
  Session Run(Root, Settings, Agent, std::move(Trace));
  Run.Deputies.connect(Root.pid());
  // Until now, a failure lets the leader exit with the right status by itself.
  Tracee::seize(Root.pid());
  setFailureHandler([&](const std::string &Message, bool IsRefusal) {
    Run.stop([&] { return Incident::error(Message, IsRefusal); });
  });
  post(ToLeader);
  ToLeader = Descriptor();
  std::vector<Tracee> Followers = Run.Followers.spawn(
      Source, Given, [&] { Run.admitRoot(Source, ImageFd); });
  setTitle(Given.Arguments);
  letGo();
  // The first program lives as long as the monitor, so nothing owns it.
  Run.start({std::shared_ptr<void>(), &Source}, Followers);
  Run.serve();
}

/// A server that waits for a deputy at each write may never come to look busy.
agent::Batching batchingFor(const Program &Source, const Options &Settings) {
  bool HasDeputy =
      !Settings.Remote.Commands.empty() || Source.has(Abi::AArch64);
  return HasDeputy && Settings.Batching == agent::Batching::Busy
             ? agent::Batching::Always
             : Settings.Batching;
}

} // namespace

void launch(const Program &Source, const std::string &Path,
            const Options &Settings, char **Argv) {
  if (const auto &Commands = Settings.Remote.Commands;
      !Commands.empty() && Commands.rbegin()->first >= Source.Members.size())
    fail("--remote names variant " + std::to_string(Commands.rbegin()->first) +
         ", but the program's last is " +
         std::to_string(Source.Members.size() - 1));
  if (hasOuterFilter() && Source.has(Abi::I386))
    requireOfHost(Purpose::Running32Bit);
  limitStackAsMSanWould(getpid(), Source);
  Descriptor Trace;
  if (!Settings.TraceFile.empty()) {
    Trace = aboveStandard(Descriptor(
        open(Settings.TraceFile.c_str(),
             O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666)));
    if (!Trace)
      failWithErrno("cannot write " + syscalls::escape(Settings.TraceFile));
  }
  FastPath Agent(Settings.Mode, Settings.Trace, Source, Settings.Threads,
                 batchingFor(Source, Settings));
  std::optional<int> FreeFd;
  if (Agent.isOn())
    FreeFd = firstFreeAfterExec();
  if (!Settings.AllowedPrograms || !Settings.AllowedPrograms->empty())
    openLane();
  Descriptor Image = makeImageFile(Source);
  Descriptor Container;
  if (Source.RunsInPlace)
    Container =
        aboveStandard(Descriptor(open(Path.c_str(), O_PATH | O_CLOEXEC)));
  if (Source.RunsInPlace && identify(Container) != Source.Busy)
    fail(syscalls::escape(Path) + ": was replaced as it started");
  auto [ToMonitor, ToLeader] = makeChannel();
  SignalSets Sets = readSignalSets(getpid());
  Inheritance Given{getpid(), stringsAt(Argv), stringsAt(environ), Sets.Blocked,
                    Sets.Ignored};

  // The monitor never unblocks them: it must outlive a signal to everyone.
  sigset_t All, UsersMask;
  sigfillset(&All);
  sigprocmask(SIG_SETMASK, &All, &UsersMask);
  pid_t Monitor = syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (Monitor < 0)
    failWithErrno("cannot create a process with clone");
  if (Monitor == 0) {
    ToMonitor = Descriptor();
    becomeMonitor(Source, Settings, Agent, Given, FreeFd, Image.get(),
                  std::move(ToLeader), std::move(Trace));
  }
  ToLeader = Descriptor();
  // Yama lets a process trace its parent only if the parent says so.
  prctl(PR_SET_PTRACER, Monitor);
  sendAway(Monitor);
  post(ToMonitor);
  loadImage(Image, Source, 0);
  std::vector<sock_filter> Filter =
      firstWithLane(buildFilter(Agent.gates(), FreeFd), lane());
  await(ToMonitor);
  sigprocmask(SIG_SETMASK, &UsersMask, nullptr);
  if (Container)
    fcntl(Image.get(), F_SETFD, 0);
  becomeVariant(Source, 0, Container ? Container : Image, Filter,
                FreeFd.has_value(), Argv, environ);
}

} // namespace mvx::monitor
