//===- Waiter.cpp - Statuses of all tracees, in the order wanted ----------===//

#include "runtime/monitor/trace/Waiter.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/os/TimeLimit.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <deque>
#include <set>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

/// Makes waitpid return by Due. Arming a timer for each call would be slow, so
/// one that expires too early stays.
class Timer {
public:
  Timer() {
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
    itimerval Value{{0, std::clamp(Delay, 500L, 10'000L)},
                    {Delay / 1'000'000, Delay % 1'000'000}};
    setitimer(ITIMER_REAL, &Value, nullptr);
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

std::deque<Event> &kept() {
  static std::deque<Event> Events;
  return Events;
}

/// Looks at each event before taking it, which costs a call.
std::optional<Event> receiveUnderTimeLimit(int Flags) {
  for (Event Next;;) {
    siginfo_t Info = {};
    if (waitid(P_ALL, 0, &Info, WEXITED | WNOWAIT | __WALL | Flags) != 0 ||
        Info.si_pid == 0)
      return std::nullopt;
    if (Info.si_code == CLD_KILLED)
      noteTimeUsed(Info.si_pid);
    // A stop is gone again if the thread has been killed since.
    Next.Pid = waitpid(Info.si_pid, &Next.Status, __WALL | WNOHANG);
    if (Next.Pid > 0)
      return Next;
  }
}

std::function<bool(pid_t)> ShouldDetain;
std::set<pid_t> Detained;
bool IsCrowded;

Timer &bell() {
  static Timer Bell;
  return Bell;
}

std::optional<Event> receiveNear(int Flags, pid_t From) {
  if (hasTimeLimit())
    return receiveUnderTimeLimit(Flags);
  Event Next;
  Next.Pid = waitpid(From, &Next.Status, __WALL | Flags);
  return Next.Pid > 0 ? std::optional(Next) : std::nullopt;
}

std::function<bool(int, bool)> AwaitFar;
std::deque<Event> FarEvents;

std::optional<Event> receiveAny(int Flags, pid_t From) {
  if (!AwaitFar)
    return receiveNear(Flags, From);
  static const Descriptor News = [] {
    sigset_t Only;
    sigemptyset(&Only);
    sigaddset(&Only, SIGCHLD);
    return Descriptor(signalfd(-1, &Only, SFD_NONBLOCK | SFD_CLOEXEC));
  }();
  for (bool MayBlock = false;; MayBlock = true) {
    if (FarEvents.empty() && !AwaitFar(News.get(), MayBlock)) {
      errno = EINTR;
      return std::nullopt;
    }
    if (!FarEvents.empty()) {
      Event Next = FarEvents.front();
      FarEvents.pop_front();
      return Next;
    }
    signalfd_siginfo Info;
    std::ignore = read(News.get(), &Info, sizeof(Info));
    errno = 0;
    if (auto Next = receiveNear(WNOHANG, -1); Next || errno || Flags)
      return Next;
  }
}

std::optional<Event> receive(int Flags = 0, pid_t From = -1) {
  for (;;) {
    std::optional<Event> Next = receiveAny(Flags, From);
    if (Next && !WIFSTOPPED(Next->Status))
      forgetIdentity(Next->Pid);
    if (!Next || Next->Status >> 16 != PTRACE_EVENT_EXIT)
      return Next;
    unsigned long Status = 0;
    ptrace(PTRACE_GETEVENTMSG, Next->Pid, 0L, &Status);
    if (WIFSIGNALED(Status) && ShouldDetain && ShouldDetain(Next->Pid)) {
      Detained.insert(Next->Pid);
      return Event{Next->Pid, int(Status)};
    }
    ptrace(PTRACE_CONT, Next->Pid, 0L, 0L);
  }
}

} // namespace

void detainKilled(std::function<bool(pid_t)> IsWanted) {
  ShouldDetain = std::move(IsWanted);
}

void dismiss(pid_t Pid) {
  if (Detained.erase(Pid))
    ptrace(PTRACE_CONT, Pid, 0L, 0L);
}

void dismissAll() {
  while (!Detained.empty())
    dismiss(*Detained.begin());
}

Event awaitEvent(const std::function<bool(const Event &)> &IsWanted) {
  if (auto Found = std::ranges::find_if(kept(), IsWanted);
      Found != kept().end()) {
    Event Next = *Found;
    kept().erase(Found);
    return Next;
  }
  // The kernel may skip a main thread's last stop, and reports its end only
  // after the other threads'.
  Clock::time_point Due = Clock::now() + std::chrono::seconds(2);
  for (;;) {
    if (!Detained.empty()) {
      bell().ringBy(Due);
      if (Clock::now() >= Due)
        dismissAll();
    }
    std::optional<Event> Next = receive();
    if (!Next && errno != EINTR)
      failWithErrno("cannot wait for a variant");
    if (Next && IsWanted(*Next))
      return *Next;
    if (Next)
      kept().push_back(*Next);
  }
}

void noteCrowd(bool Is) { IsCrowded = Is; }

Event awaitEventOf(pid_t Pid) {
  auto IsWanted = [&](const Event &Next) { return Next.Pid == Pid; };
  // A thread's end may have to wait until others have been seen to.
  if (IsCrowded && std::ranges::none_of(kept(), IsWanted)) {
    bell().ringBy(Clock::now() + std::chrono::milliseconds(20));
    if (std::optional<Event> Next = receive(0, Pid))
      kept().push_back(*Next);
  }
  return awaitEvent(IsWanted);
}

std::optional<Event> nextEvent(std::optional<Clock::time_point> Due) {
  Timer &Bell = bell();
  static unsigned Served = 0;
  // waitpid prefers some tracees to others, and busy ones could starve the
  // rest. So now and then, all that are ready get a turn.
  constexpr unsigned Turns = 32;
  if (kept().empty() && ++Served % Turns == 0)
    while (std::optional<Event> Next = receive(WNOHANG))
      kept().push_back(*Next);

  if (Due)
    Bell.ringBy(*Due);
  if (Bell.hasRung())
    return std::nullopt;
  if (!kept().empty()) {
    Event Next = kept().front();
    kept().pop_front();
    return Next;
  }
  std::optional<Event> Next = receive();
  if (!Next && errno == ECHILD)
    _exit(0);
  if (!Next && errno != EINTR)
    failWithErrno("cannot wait for the variants");
  return Next;
}

void shareWaiting(std::function<bool(int Fd, bool MayBlock)> Await) {
  AwaitFar = std::move(Await);
}

void addEvent(Event Next) { FarEvents.push_back(Next); }

void repeatEvent(Event Again) { kept().push_front(Again); }

void dropEvents(pid_t Pid) {
  std::erase_if(kept(), [&](const Event &Next) { return Next.Pid == Pid; });
}

void dropPredecessor(pid_t Pid) {
  // A thread whose end is kept has been reaped.
  std::erase_if(kept(), [&](const Event &Next) {
    return Next.Pid == Pid && !WIFSTOPPED(Next.Status) && getpgid(Pid) >= 0;
  });
}

} // namespace mvx::monitor
