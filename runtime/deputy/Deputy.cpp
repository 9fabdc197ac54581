//===- Deputy.cpp - The monitor's hands on another host -------------------===//

#include "runtime/deputy/Deputy.h"
#include "runtime/deputy/Fence.h"
#include "runtime/deputy/Memories.h"
#include "runtime/deputy/guest/Guests.h"
#include "runtime/monitor/link/Link.h"
#include "runtime/monitor/trace/Ptrace.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::deputy {
namespace {

using namespace link;
using namespace std::chrono_literals;

/// Of the two kinds of host, only this one has a kernel for x86 variants.
#ifdef __x86_64__
constexpr bool CanTrace = true;
#else
constexpr bool CanTrace = false;
#endif

/// Followers knock only when they wait for a call. They may free room in a ring
/// long before, so the deputy looks, but ever less often while nothing moves.
constexpr Clock::duration FirstPause = 1ms, LongestPause = 256ms;

class Deputy {
public:
  Deputy(Descriptor From, Descriptor To, const std::string &Cache);
  [[noreturn]] void serve();

private:
  Platform &holderOf(pid_t Thread);
  void report(Event What);
  void resume(pid_t Thread, Platform::Resumption How, int Signal);
  pid_t spawn(const Launch &Settings, const std::vector<sock_filter> &Filter,
              const Strings &Arguments, const Strings &Environment);
  void handleThreads();
  void handleFiles();
  void reap(const Descriptor &News);
  [[noreturn]] void giveUp(const std::string &Reason);

  Link Monitor;
  Mailbox Door;
  CodeCache Code;
  CommonFiles Common;
  Memories Shared{Monitor, Door, Common};
  Guests Emulated{Door, [this](Event What) { report(What); }};
  /// Until the first ping, the monitor may be busy with other hosts.
  Seconds Patience = 10min;
};

Deputy::Deputy(Descriptor From, Descriptor To, const std::string &Cache)
    : Monitor(std::move(From), std::move(To)), Code(Cache) {
  setFailureHandler([this, Own = getpid()](const std::string &Reason, bool) {
    if (getpid() == Own)
      giveUp(Reason);
  });
  Monitor.on(Ping, [this](uint32_t Milliseconds) {
    Patience = Milliseconds * 1ms;
    Monitor.send(Pong);
  });
  handleThreads();
  handleFiles();
}

void Deputy::giveUp(const std::string &Reason) {
  Monitor.send(Failed, Reason);
  for (auto Due = Clock::now() + 2s;
       Monitor.write(), !Monitor.Output.empty() && Clock::now() < Due;)
    usleep(1000);
  _exit(FailureStatus);
}

Platform &Deputy::holderOf(pid_t Thread) {
  if constexpr (CanTrace)
    if (!Emulated.holds(Thread))
      return thisHost();
  return Emulated;
}

void Deputy::report(Event What) {
  Shared.report();
  Halt Found{.What = What, .Call = {}};
  if (Platform &Holder = holderOf(What.Pid); WIFSTOPPED(What.Status))
    Found = {What,
             Holder.otherThread(What.Pid),
             Holder.signalMask(What.Pid),
             Holder.call(What.Pid),
             Holder.registers(What.Pid),
             Holder.signalInfo(What.Pid)};
  Monitor.send(Halted, Found);
}

void Deputy::resume(pid_t Thread, Platform::Resumption How, int Signal) {
  Platform &Holder = holderOf(Thread);
  RawCall Made = Holder.call(Thread);
  auto Path = [&] {
    std::string Start(32, '\0');
    Holder.read(Thread, Made.Registers[0], Start.data(), Start.size());
    return Start;
  };
  if (int32_t(Made.Number) != -1 && !mayExecute(Made, Path)) {
    arch::Registers Values = Holder.registers(Thread);
    Values.number() = arch::NoCall;
    Values.result() = -EPERM;
    Holder.setRegisters(Thread, Values);
  }
  Holder.resume(Thread, How, Signal);
}

pid_t Deputy::spawn(const Launch &Settings,
                    const std::vector<sock_filter> &Filter,
                    const Strings &Arguments, const Strings &Environment) {
  Order Given{Settings,
              Filter,
              Arguments,
              Environment,
              Code.open(Settings.Image),
              Code.open(Settings.Loader),
              Code.open(Settings.Stub)};
  if (Settings.Machine == arch::Abi::AArch64)
    return Emulated.start(Given);
  if constexpr (CanTrace) {
    Event Started = startNative(Given, Door);
    report(Started);
    return Started.Pid;
  }
  fail("an AArch64 host cannot run a variant for x86");
}

void Deputy::handleThreads() {
  // Each of these names a thread first.
  auto Pass = [this](auto Kind, auto Method) {
    Monitor.on(Kind, [this, Method](pid_t Thread, const auto &...Rest) {
      return (holderOf(Thread).*Method)(Thread, Rest...);
    });
  };
  Pass(Interrupt, &Platform::interrupt);
  Pass(Signal, &Platform::send);
  Pass(SetRegisters, &Platform::setRegisters);
  Pass(SetMask, &Platform::setSignalMask);
  Pass(SetInfo, &Platform::setSignalInfo);
  Pass(Patch, &Platform::patch);
  Monitor.on(Resume, std::bind_front(&Deputy::resume, this));
  Monitor.on(Spawn, std::bind_front(&Deputy::spawn, this));
  Monitor.on(SetSegment, [this](pid_t Id, arch::Registers At, uint64_t Base) {
    if (!holderOf(Id).setAgentSegment(Id, At, Base))
      failWithErrno("cannot set the segment of a variant's agent");
    return At;
  });
  Monitor.on(Read, [this](pid_t Id, uint64_t From, uint32_t Size) {
    std::string Found(std::min(Size, MaxChunk), '\0');
    Found.resize(holderOf(Id).read(Id, From, Found.data(), Found.size()));
    return Found;
  });
  Monitor.on(Write,
             [this](pid_t Id, uint64_t To, const Runs &Pieces, Bytes Literals) {
               return holderOf(Id).write(Id, To, Common.join(Pieces, Literals));
             });
  Monitor.on(Time, [this](pid_t Id) {
    return holderOf(Id).processorTime(Id).count();
  });
  Monitor.on(Describe, [this](pid_t Id, Bytes Name) {
    Shared.report();
    return holderOf(Id)
        .describe(Id, std::string(Name))
        .substr(0, MaxBodySize - PageSize);
  });
}

void Deputy::handleFiles() {
  Monitor.on(HasCode, [this](Digest Name) { return Code.has(Name); });
  Monitor.on(AddCode, [this](Bytes Part) { Code.add(Part); });
  Monitor.on(KeepCode, [this](Digest Name) { Code.keep(Name); });
  Monitor.on(OfferCode, [this](Digest Name) {
    if (!Door.offer(Code.open(Name)))
      failWithErrno("cannot give a file to a variant");
  });
  Monitor.on(HasFile, [this](uint64_t Seed, Bytes Path, Candidate Wanted) {
    return Common.admit(Seed, std::string(Path), Wanted, [this] {
      Monitor.send(Pong);
      Monitor.write();
    });
  });
}

void Deputy::reap(const Descriptor &News) {
  signalfd_siginfo Info;
  std::ignore = read(News.get(), &Info, sizeof(Info));
  for (Event Next;
       (Next.Pid = waitpid(-1, &Next.Status, __WALL | WNOHANG)) > 0;)
    if (!Emulated.holds(Next.Pid))
      report(Next);
}

void Deputy::serve() {
  sigset_t Children;
  sigemptyset(&Children);
  sigaddset(&Children, SIGCHLD);
  Descriptor News(signalfd(-1, &Children, SFD_NONBLOCK | SFD_CLOEXEC));
  enum { Input, Output, Stops, Knocks, Deaths };
  for (Clock::duration Pause = FirstPause;;) {
    std::vector<pollfd> Watched;
    Monitor.watch(Watched);
    for (int Fd : {News.get(), Door.Ours.get(), Emulated.deaths().get()})
      Watched.push_back({Fd, POLLIN, 0});
    awaitAny(Watched, Pause);
    if (auto Fault = Watched[Input].revents ? Monitor.read() : std::nullopt)
      giveUp("it cannot follow the monitor: " + *Fault);
    if (Monitor.silence() > Patience)
      giveUp("the monitor has fallen silent");
    if (Watched[Stops].revents)
      reap(News);
    if (Watched[Knocks].revents)
      Door.collect();
    Emulated.advance(Watched[Deaths].revents);
    // A monitor that is slow to read gets only the latest.
    if (Monitor.Output.size() < MaxChunk)
      Shared.report();
    Pause =
        Shared.hasBeenBusy() ? FirstPause : std::min(2 * Pause, LongestPause);
    Monitor.write();
  }
}

} // namespace

void serve(Descriptor From, Descriptor To, const std::string &Cache) {
  sigset_t All;
  sigfillset(&All);
  sigprocmask(SIG_SETMASK, &All, nullptr);
  signal(SIGCHLD, SIG_DFL);
  // No descriptor of ours may have a number that a variant's is to get.
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(Fd, F_GETFD) < 0)
      open("/", O_PATH);
  rlimit Files = {}, NoCores = {};
  getrlimit(RLIMIT_NOFILE, &Files);
  Files.rlim_cur = Files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &Files);
  setrlimit(RLIMIT_CORE, &NoCores);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "mvx-deputy");
  Deputy(std::move(From), std::move(To), Cache).serve();
}

} // namespace mvx::deputy
