//===- Launch.cpp - Starting the variants and their monitor ---------------===//
//
//     the process that the user started, which becomes the leader
//      `- the monitor, in a session of its own
//          |- follower 1
//          `- follower 2 ...
//
// The monitor is cloned without an exit signal, which hides it from wait().
// All variants share one working directory and root (CLONE_FS), so that their
// loaders find the same files after a chdir that only the leader executed.
//
// Each variant waits on a socket until it is traced. Then it installs the
// filter and executes its program.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Launch.h"
#include "runtime/monitor/Filter.h"
#include "runtime/monitor/Group.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

/// Moves a descriptor out of the way of a standard one that the user closed.
Descriptor aboveStandard(Descriptor File) {
  if (!File || File.get() > STDERR_FILENO)
    return File;
  return Descriptor(fcntl(File.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

std::pair<Descriptor, Descriptor> makeChannel() {
  int Ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, Ends) != 0)
    failWithErrno("cannot create a socket");
  return {aboveStandard(Descriptor(Ends[0])),
          aboveStandard(Descriptor(Ends[1]))};
}

void post(int Channel) { send(Channel, "", 1, MSG_NOSIGNAL); }

/// Exits if the other side has failed, which has then said why.
void await(int Channel) {
  char Byte;
  if (TEMP_FAILURE_RETRY(read(Channel, &Byte, 1)) != 1)
    _exit(FailureStatus);
}

pid_t spawn(int ExitSignal) {
  pid_t Child = syscall(SYS_clone, CLONE_FS | ExitSignal, 0, 0, 0, 0);
  if (Child < 0)
    failWithErrno("cannot create a process");
  return Child;
}

/// Closes every descriptor above the standard ones, except Kept.
void closeAllBut(std::vector<int> Kept) {
  std::ranges::sort(Kept);
  unsigned First = STDERR_FILENO + 1;
  auto CloseUpTo = [&](unsigned Last) {
    if (First > Last || close_range(First, Last, 0) == 0)
      return;
    for (unsigned Limit = getdtablesize(); First <= Last && First < Limit;)
      close(First++);
  };
  for (int Fd : Kept)
    if (Fd > STDERR_FILENO) {
      CloseUpTo(Fd - 1);
      First = Fd + 1;
    }
  CloseUpTo(~0U);
}

/// MSan replaces an unlimited stack limit with this one. Left to itself, it
/// would do so in its own variants only.
void limitStackAsMSanWould(const Program &Source) {
  constexpr rlim_t Size = 32 << 20;
  rlimit Stack = {};
  getrlimit(RLIMIT_STACK, &Stack);
  if (Stack.rlim_cur != RLIM_INFINITY || !Source.Manifest ||
      !std::ranges::count(Source.Manifest->Distribute, "msan"))
    return;
  Stack.rlim_cur = Size;
  setrlimit(RLIMIT_STACK, &Stack);
}

class Starter {
public:
  Starter(const Program &Source, const Options &Settings, char **Argv)
      : Source(Source), Settings(Settings), Argv(Argv), Filter(buildFilter()) {}

  [[noreturn]] void run();

private:
  Descriptor loadImage(unsigned Index) const;
  [[noreturn]] void becomeVariant(unsigned Index, const Descriptor &Image);
  [[noreturn]] void becomeFollower(unsigned Index, int Channel);
  [[noreturn]] void becomeMonitor(pid_t Leader, Descriptor ToLeader,
                                  Descriptor Trace);

  const Program &Source;
  const Options &Settings;
  char **Argv;
  std::vector<sock_filter> Filter;
  sigset_t UsersMask = {};
};

Descriptor Starter::loadImage(unsigned Index) const {
  if (!Source.Manifest)
    return Descriptor();
  return aboveStandard(
      makeMemoryFile(Source.RealPath, Source.Members[Index].Image));
}

void Starter::becomeVariant(unsigned Index, const Descriptor &Image) {
  sock_fprog Rules{static_cast<unsigned short>(Filter.size()), Filter.data()};
  // SPEC_ALLOW leaves the kernel's defences against speculation as they would
  // be without a filter.
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0 ||
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
              SECCOMP_FILTER_FLAG_SPEC_ALLOW, &Rules) != 0)
    failWithErrno("cannot install the seccomp filter");
  if (Image)
    execveat(Image.get(), "", Argv, environ, AT_EMPTY_PATH);
  else
    execve(Source.Members[Index].Path.c_str(), Argv, environ);
  // The monitor has seen the error, and ends this process.
  _exit(FailureStatus);
}

void Starter::becomeFollower(unsigned Index, int Channel) {
  Descriptor Image = loadImage(Index);
  await(Channel);
  // With the standard descriptors taken, no file of its own can get one.
  static_assert(ChannelFd == STDIN_FILENO);
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(Channel, Fd);
  closeAllBut({Image.get()});
  sigprocmask(SIG_SETMASK, &UsersMask, nullptr);
  becomeVariant(Index, Image);
}

/// Makes waitpid return by Due. Arming a timer for each call would be slow, so
/// one that expires too early stays.
class Alarm {
public:
  Alarm() {
    struct sigaction Action = {};
    Action.sa_handler = [](int) { Rang = 1; };
    sigaction(SIGALRM, &Action, nullptr);
    sigset_t Only;
    sigemptyset(&Only);
    sigaddset(&Only, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &Only, nullptr);
  }

  void ringBy(Clock::time_point Due) {
    if (Armed && *Armed <= Due)
      return;
    Armed = Due;
    long Delay = std::max<long>(
        1, std::chrono::ceil<std::chrono::microseconds>(Due - Clock::now())
               .count());
    // It repeats, in case it first rings just before waitpid.
    itimerval Timer{{0, 10'000}, {Delay / 1'000'000, Delay % 1'000'000}};
    setitimer(ITIMER_REAL, &Timer, nullptr);
  }

  bool hasRung() {
    if (!Rang)
      return false;
    itimerval Off = {};
    setitimer(ITIMER_REAL, &Off, nullptr);
    Rang = 0;
    Armed.reset();
    return true;
  }

private:
  static inline volatile sig_atomic_t Rang = 0;
  std::optional<Clock::time_point> Armed;
};

[[noreturn]] void serve(Group &Processes) {
  Alarm Timer;
  for (;;) {
    if (auto Due = Processes.deadline())
      Timer.ringBy(*Due);
    int Status;
    if (pid_t Pid = waitpid(-1, &Status, __WALL); Pid > 0)
      Processes.onStatus(Pid, Status);
    else if (errno != EINTR)
      failWithErrno("cannot wait for the variants");
    if (Timer.hasRung())
      Processes.onDeadline();
  }
}

void Starter::becomeMonitor(pid_t Leader, Descriptor ToLeader,
                            Descriptor Trace) {
  setsid();
  closeAllBut({ToLeader.get(), Trace.get()});
  // The standard descriptors are replaced below, so none may be left free for
  // something that the monitor needs.
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(Fd, F_GETFD) < 0)
      open("/", O_PATH);
  await(ToLeader.get());

  Variants Members;
  Members.emplace_back(0, Leader, Descriptor(), Source);
  // Tracing has tied the leader's life to the monitor's, but it should end
  // with the proper status.
  setFailureHandler([&](const std::string &Text) {
    writeAll(STDERR_FILENO, Text);
    ToLeader = Descriptor();
    Tracee &Process = Members.front().Process;
    while (Process.wait().Kind != Stop::End)
      Process.resume();
    _exit(FailureStatus);
  });
  for (unsigned Index = 1; Index != Source.Members.size(); ++Index) {
    auto [Ours, Theirs] = makeChannel();
    pid_t Follower = spawn(SIGCHLD);
    if (Follower == 0) {
      setFailureHandler(nullptr);
      closeAllBut({Theirs.get()});
      becomeFollower(Index, Theirs.get());
    }
    int Channel = Ours.get();
    Members.emplace_back(Index, Follower, std::move(Ours), Source);
    post(Channel);
  }

  Console Output(Members.front().Process, std::move(Trace));
  Group Processes(Members, Output, Settings);
  post(ToLeader.get());
  ToLeader = Descriptor();
  setFailureHandler(
      [&](const std::string &Text) { Processes.stop(FailureStatus, Text); });

  // When the program starts, the monitor holds nothing of it.
  Descriptor Nothing = aboveStandard(Descriptor(open("/", O_PATH | O_CLOEXEC)));
  for (int Fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(Nothing.get(), Fd);
  if (unshare(CLONE_FS) == 0)
    fchdir(Nothing.get());
  prctl(PR_SET_NAME, "mvx-monitor");
  prctl(PR_SET_DUMPABLE, 0);
  signal(SIGCHLD, SIG_DFL);
  Processes.start();
  serve(Processes);
}

void Starter::run() {
  Descriptor Trace;
  if (!Settings.TraceFile.empty()) {
    Trace = aboveStandard(Descriptor(
        open(Settings.TraceFile.c_str(),
             O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666)));
    if (!Trace)
      failWithErrno("cannot write " + syscalls::escape(Settings.TraceFile));
  }
  auto [ToMonitor, ToLeader] = makeChannel();
  pid_t Leader = getpid();

  // The monitor never unblocks them: it must outlive a signal to everyone.
  sigset_t All;
  sigfillset(&All);
  sigprocmask(SIG_SETMASK, &All, &UsersMask);
  pid_t Monitor = spawn(0);
  if (Monitor == 0) {
    ToMonitor = Descriptor();
    becomeMonitor(Leader, std::move(ToLeader), std::move(Trace));
  }
  ToLeader = Descriptor();
  // Yama lets a process trace its parent only if the parent says so.
  prctl(PR_SET_PTRACER, Monitor);
  post(ToMonitor.get());
  Descriptor Image = loadImage(0);
  await(ToMonitor.get());
  sigprocmask(SIG_SETMASK, &UsersMask, nullptr);
  becomeVariant(0, Image);
}

} // namespace

void launch(const Program &Source, const Options &Settings, char **Argv) {
  limitStackAsMSanWould(Source);
  Starter(Source, Settings, Argv).run();
}

} // namespace mvx::monitor
