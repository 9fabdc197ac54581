//===- Supervisor.cpp - Starting a program again after an alarm -----------===//
//
//     the process that the user started, which stays as it was
//      |- the witness
//      `- this run's leader
//          `- its monitor, which has a socket to the supervisor
//
// The supervisor stands in for the leader: it passes signals on, stops when the
// leader stops, and ends as the leader ends. If the leader ends and the monitor
// does not, the program has become a daemon, and the supervisor becomes one
// too. Alarms come through the socket, since a program can exit with 86 itself.
//
// The leader stays in the user's process group, so that pipelines share the
// terminal as usual. A signal to that group must not reach it twice, but looks
// no different from one to the supervisor alone. The witness tells them apart:
// it is in the group too, and nobody else has a reason to signal it.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/session/Supervisor.h"

#include "runtime/monitor/report/Console.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

namespace mvx::monitor {

std::optional<Seconds> Backoff::next(Seconds Lasted) {
  Level -= static_cast<unsigned>(std::min<double>(Level, Lasted / Recovery));
  if (Level == MaxRestarts)
    return std::nullopt;
  return FirstPause * (1U << Level++);
}

namespace {

Descriptor own(int Fd) {
  Descriptor Made = aboveStandard(Descriptor(Fd));
  if (!Made)
    failWithErrno("cannot create a descriptor");
  return Made;
}

std::pair<Descriptor, Descriptor> makeSockets() {
  int Ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Ends) != 0)
    failWithErrno("cannot create a socket");
  return {own(Ends[0]), own(Ends[1])};
}

pid_t forkOrFail() {
  pid_t Child = fork();
  if (Child < 0)
    failWithErrno("cannot create a process");
  return Child;
}

/// The descriptors that a program would inherit.
std::vector<int> inheritedDescriptors() {
  std::vector<int> Found;
  DIR *Folder = opendir("/proc/self/fd");
  if (!Folder)
    failWithErrno("cannot read /proc/self/fd");
  while (const dirent *Entry = readdir(Folder)) {
    int Fd = static_cast<int>(std::strtol(Entry->d_name, nullptr, 10));
    if (Entry->d_name[0] != '.' && fcntl(Fd, F_GETFD) == 0)
      Found.push_back(Fd);
  }
  closedir(Folder);
  return Found;
}

/// Whether someone may be waiting for every holder of Fd to close it.
bool hasPeer(int Fd) {
  struct stat Status;
  sockaddr_storage Peer;
  socklen_t Size = sizeof(Peer);
  return (fstat(Fd, &Status) == 0 && S_ISFIFO(Status.st_mode)) ||
         getpeername(Fd, reinterpret_cast<sockaddr *>(&Peer), &Size) == 0;
}

sigset_t only(int Signal) {
  sigset_t Set;
  sigemptyset(&Set);
  sigaddset(&Set, Signal);
  return Set;
}

/// Takes a signal's default action.
void suffer(int Signal) {
  sigset_t Set = only(Signal);
  sighandler_t Usual = signal(Signal, SIG_DFL);
  kill(getpid(), Signal);
  sigprocmask(SIG_UNBLOCK, &Set, nullptr);
  sigprocmask(SIG_BLOCK, &Set, nullptr);
  signal(Signal, Usual);
}

[[noreturn]] void endAs(int Status) {
  if (WIFSIGNALED(Status)) {
    // The program's core file must not be overwritten.
    prctl(PR_SET_DUMPABLE, 0);
    suffer(WTERMSIG(Status));
  }
  _exit(WEXITSTATUS(Status));
}

bool isIgnored(int Signal) {
  struct sigaction Action;
  return sigaction(Signal, nullptr, &Action) == 0 &&
         Action.sa_handler == SIG_IGN;
}

bool isStopSignal(int Signal) {
  return Signal == SIGTSTP || Signal == SIGTTIN || Signal == SIGTTOU;
}

bool isInForeground() {
  Descriptor Terminal(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return Terminal && tcgetpgrp(Terminal.get()) == getpgrp();
}

/// A process that only collects signals. All must be blocked.
class Witness {
public:
  Witness() {
    auto [Ours, Theirs] = makeSockets();
    Pid = forkOrFail();
    if (Pid == 0) {
      Ours = Descriptor();
      testify(Theirs.get());
    }
    Socket = std::move(Ours);
  }

  /// The kernel signals a group's newest members first, so the witness has its
  /// copy by now.
  bool hasSeen(const signalfd_siginfo &Info) const {
    // It cannot answer while it is stopped.
    if (siginfo_t Stop = {};
        waitid(P_PID, Pid, &Stop, WSTOPPED | WNOHANG) == 0 && Stop.si_pid)
      kill(Pid, SIGCONT);
    pid_t Sender;
    return send(Socket.get(), &Info.ssi_signo, sizeof(int), MSG_NOSIGNAL) > 0 &&
           recv(Socket.get(), &Sender, sizeof(Sender), MSG_WAITALL) > 0 &&
           Sender == pid_t(Info.ssi_pid);
  }

  void dismiss() {
    if (Socket && kill(Pid, SIGKILL) == 0)
      waitpid(Pid, nullptr, 0);
    Socket = Descriptor();
  }

private:
  [[noreturn]] static void testify(int Socket) {
    prctl(PR_SET_NAME, "mvx-witness");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int Fd : inheritedDescriptors())
      close(Fd);
    for (int Signal; recv(Socket, &Signal, sizeof(int), MSG_WAITALL) > 0;) {
      sigset_t Set = only(Signal);
      siginfo_t Info;
      timespec Now = {};
      pid_t Sender = sigtimedwait(&Set, &Info, &Now) > 0 ? Info.si_pid : -1;
      send(Socket, &Sender, sizeof(Sender), MSG_NOSIGNAL);
    }
    _exit(0);
  }

  pid_t Pid;
  Descriptor Socket;
};

class Supervisor {
public:
  Supervisor(ReportFile &Report, const sigset_t &All)
      : Report(Report),
        Signals(own(signalfd(-1, &All, SFD_CLOEXEC | SFD_NONBLOCK))) {}

  /// Returns in each run's child, with its socket.
  int run();

private:
  void followRun();
  void awaitEvent(int Milliseconds);
  void onSignal(const signalfd_siginfo &Info);
  void onLeadersStatus(int Status);
  void readIncidents();
  void goToBackground();
  void pauseOrEnd(Seconds Lasted);
  void writeReport() const;

  ReportFile &Report;
  Witness Other;
  Descriptor Signals;
  Backoff Pace;
  bool InBackground = false, AskedToSuspend = false;
  /// The signal with which the user has asked the program to end, or 0.
  int AskedToEnd = 0;

  // The current run. Leader is 0 once that process has ended.
  pid_t Leader = 0;
  int LeadersStatus = 0;
  Descriptor ToMonitor;
  std::string Received;
  bool HadIncident = false, HadAlarm = false;
};

int Supervisor::run() {
  for (;;) {
    auto [Ours, Theirs] = makeSockets();
    Clock::time_point Start = Clock::now();
    Leader = forkOrFail();
    if (Leader == 0)
      return fcntl(Theirs.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    Theirs = Descriptor();
    ToMonitor = std::move(Ours);
    HadIncident = HadAlarm = false;
    followRun();
    if (!HadAlarm || AskedToEnd) {
      Other.dismiss();
      endAs(HadAlarm ? W_EXITCODE(AlarmStatus, 0) : LeadersStatus);
    }
    pauseOrEnd(Clock::now() - Start);
  }
}

void Supervisor::followRun() {
  while (Leader || ToMonitor) {
    awaitEvent(-1);
    if (!Leader && ToMonitor)
      readIncidents();
    if (!Leader && ToMonitor && !HadIncident && !InBackground)
      goToBackground();
  }
}

void Supervisor::awaitEvent(int Milliseconds) {
  pollfd Sources[] = {{Signals.get(), POLLIN, 0}, {ToMonitor.get(), POLLIN, 0}};
  poll(Sources, std::size(Sources), Milliseconds);
  if (Sources[1].revents)
    readIncidents();
  for (signalfd_siginfo Info; read(Signals.get(), &Info, sizeof(Info)) > 0;)
    onSignal(Info);
  if (int Status; Leader && waitpid(Leader, &Status, WNOHANG | WUNTRACED) > 0)
    onLeadersStatus(Status);
}

void Supervisor::onSignal(const signalfd_siginfo &Info) {
  int Signal = static_cast<int>(Info.ssi_signo);
  if ((Signal == SIGCHLD && Info.ssi_code > 0) ||
      pid_t(Info.ssi_pid) == getpid())
    return;
  bool WasForGroup = Other.hasSeen(Info);
  bool IsHangup = Signal == SIGHUP && Info.ssi_code == SI_KERNEL;
  if ((Signal == SIGTERM || Signal == SIGINT || Signal == SIGQUIT ||
       IsHangup) &&
      !isIgnored(Signal))
    AskedToEnd = Signal;
  if (isStopSignal(Signal) || Signal == SIGCONT)
    AskedToSuspend = Signal != SIGCONT && !isIgnored(Signal);

  if (!Leader) {
    if (std::exchange(AskedToSuspend, false))
      suffer(Signal);
  } else if (WasForGroup && getpgid(Leader) == getpgrp()) {
    return;
  } else if (Info.ssi_code == SI_QUEUE) {
    sigqueue(Leader, Signal, std::bit_cast<sigval>(Info.ssi_ptr));
  } else {
    kill(Leader, Signal);
  }
}

void Supervisor::onLeadersStatus(int Status) {
  if (!WIFSTOPPED(Status)) {
    Leader = 0;
    LeadersStatus = Status;
    return;
  }
  // Whoever stops the leader alone will also continue it alone.
  sigset_t Pending;
  sigpending(&Pending);
  if (!sigismember(&Pending, SIGCONT) && (AskedToSuspend || isInForeground()))
    suffer(WSTOPSIG(Status));
}

void Supervisor::readIncidents() {
  char Chunk[4096];
  ssize_t Size;
  while ((Size = recv(ToMonitor.get(), Chunk, sizeof(Chunk), MSG_DONTWAIT)) > 0)
    Received.append(Chunk, Size);
  bool IsOver = Size == 0 || errno != EAGAIN;
  for (size_t End; (End = Received.find('\n')) != std::string::npos;
       Received.erase(0, End + 1)) {
    if (Received[0] == UnsupportedMark) {
      size_t Space = Received.find(' ');
      Report.addUnsupported(Received.substr(Space + 1, End - Space - 1),
                            Received.substr(1, Space - 1));
      writeReport();
      continue;
    }
    HadIncident = true;
    HadAlarm |= Received[0] == AlarmMark;
    Report.add(Received[0] == AlarmMark, Received.substr(1, End - 1));
    writeReport();
  }
  if (IsOver) {
    ToMonitor = Descriptor();
    Received.clear();
  }
}

void Supervisor::goToBackground() {
  Other.dismiss();
  if (forkOrFail() != 0)
    endAs(LeadersStatus);
  InBackground = true;
  setsid();
  Descriptor Null = own(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (int Fd : inheritedDescriptors())
    if (hasPeer(Fd))
      dup2(Null.get(), Fd);
}

void Supervisor::pauseOrEnd(Seconds Lasted) {
  std::optional<Seconds> Pause = Pace.next(Lasted);
  if (!Pause) {
    Report.noteGivingUp();
    writeReport();
    constexpr std::string_view Text = "mvx: too many alarms; giving up\n";
    if (!writeAll(STDERR_FILENO, Text) || InBackground)
      sendToSystemLog(Text);
    Other.dismiss();
    _exit(AlarmStatus);
  }
  dprintf(STDERR_FILENO, "mvx: restarting in %.1f seconds\n", Pause->count());
  for (auto Due = Clock::now() + *Pause; !AskedToEnd && Clock::now() < Due;)
    awaitEvent(std::max<int>(
        0, std::chrono::ceil<std::chrono::milliseconds>(Due - Clock::now())
               .count()));
  if (AskedToEnd) {
    Other.dismiss();
    endAs(W_EXITCODE(0, AskedToEnd));
  }
  Report.noteRestart();
  writeReport();
}

void Supervisor::writeReport() const {
  if (auto Problem = Report.write())
    dprintf(STDERR_FILENO, "mvx: error: %s\n", Problem->c_str());
}

} // namespace

int supervise(ReportFile &Report) {
  sigset_t All, UsersMask;
  sigfillset(&All);
  sigprocmask(SIG_SETMASK, &All, &UsersMask);
  sighandler_t UsersAction = signal(SIGCHLD, SIG_DFL);
  std::string Activated = std::to_string(getpid());
  int Socket = Supervisor(Report, All).run();
  // The sockets that a service manager has passed are for the program.
  if (const char *For = std::getenv("LISTEN_PID"); For && For == Activated)
    setenv("LISTEN_PID", std::to_string(getpid()).c_str(), 1);
  signal(SIGCHLD, UsersAction);
  sigprocmask(SIG_SETMASK, &UsersMask, nullptr);
  return Socket;
}

} // namespace mvx::monitor
