//===- Session.cpp - All the processes of one run -------------------------===//

#include "runtime/monitor/session/Session.h"
#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/report/Diagnosis.h"
#include "runtime/monitor/session/Aftermath.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <unistd.h>

namespace mvx::monitor {

Session::Session(const Tracee &Root, const Options &Settings,
                 const FastPath &Agent, Descriptor Trace)
    : Surroundings(Agent, Settings.Trace, Settings.Timeout, Settings.Remote),
      Settings(Settings), RootPid(Root.pid()), Output(std::move(Trace)) {
  Uncompared = Logs(Settings.Uncompared);
  OwnCode = Provenance(Settings.TrustedCode);
  MayStayDumpable = Settings.MayStayDumpable;
  Lone.emplace(RootPid, Root);
  detainKilled([this](pid_t Pid) { return ByThread.contains(Pid); });
}

/// Forgets what has ended, and returns the first deadline.
std::optional<Clock::time_point> Session::survey() {
  if (Conductors.remove_if(
          [](const Conductor &Next) { return Next.Thread.IsRetired; })) {
    reviewConsole();
    if (HaveCredentialsChanged)
      noteCredentials();
  }
  if (Conductors.empty() && Lone.empty() && Ending.empty()) {
    // Such a thread's parent was killed as it made it.
    for (auto [Pid, Status] : std::exchange(Unclaimed, {}))
      kill(Pid, SIGKILL);
    Deputies.close();
    closeReport();
  }

  std::optional<Clock::time_point> Due;
  for (Conductor &Next : Conductors)
    if (auto Own = Next.deadline(); Own && (!Due || *Own < *Due))
      Due = Own;
  return Due;
}

void Session::serve() {
  IsServing = true;
  for (;;)
    try {
      serveUntilAlarm();
    } catch (const Survived &) {
      tolerateShortage(false);
    }
}

void Session::serveUntilAlarm() {
  // In a crowd, a survey after each event would cost more than the event. It
  // is put off for this long for each group, and deadlines may be that late.
  constexpr size_t Crowd = 64;
  constexpr std::chrono::microseconds Leeway(10);
  for (Clock::time_point NextSurvey;;) {
    Current = nullptr;
    Executing = 0;
    if (!Unsettled.empty()) {
      settleNext();
      continue;
    }
    bool IsCrowded = Conductors.size() > Crowd;
    noteCrowd(IsCrowded);
    std::optional<Clock::time_point> Due = NextSurvey;
    if (!IsCrowded) {
      Due = survey();
    } else if (Clock::time_point Now = Clock::now(); Now >= NextSurvey) {
      NextSurvey = Now + Conductors.size() * Leeway;
      Due = survey();
    }
    if (std::optional<Event> Next = nextEvent(Due)) {
      dispatch(*Next);
      continue;
    }
    for (Conductor &Next : Conductors) {
      Current = &Next.Thread;
      Next.onDeadline();
    }
  }
}

void Session::dispatch(Event Next) {
  Stop Why(Next.Status);
  if (auto Found = ByThread.find(Next.Pid); Found != ByThread.end()) {
    Current = &Found->second->Thread;
    Found->second->onStatus(Next.Pid, Next.Status);
  } else if (auto Alone = Lone.find(Next.Pid); Alone != Lone.end()) {
    onLoneStop(Alone->second, Alone->second.noteStatus(Next.Status));
    if (Why.Kind == Stop::End || Why.Kind == Stop::Exec ||
        Why.Kind == Stop::Boundary)
      reviewConsole();
  } else if (Why.Kind == Stop::End) {
    Unclaimed.erase(Next.Pid);
    Ending.erase(Next.Pid);
  } else {
    Ending.erase(Next.Pid);
    Unclaimed[Next.Pid] = Next.Status;
  }
}

void Session::claim(pid_t Pid, const Tracee &Parent) {
  std::vector<uint64_t> Process = readStatusLine(Pid, "Tgid");
  if (Process.empty())
    return;
  Lone.emplace(Pid, Tracee(Pid, Process[0], Parent.abi()))
      .first->second.Confinement = Parent.Confinement;
  if (auto Early = Unclaimed.extract(Pid))
    repeatEvent({Pid, Early.mapped()});
}

void Session::onLoneStop(Tracee &Process, Stop Why) {
  switch (Why.Kind) {
  case Stop::End:
    Lone.erase(Process.pid());
    return;
  case Stop::Call:
    return onLoneCall(Process);
  case Stop::Signal:
    return Process.resume(Why.SignalNumber);
  case Stop::Suspended:
    return Process.listen();
  case Stop::Exec:
    if (pid_t Before = Process.otherThread(); Before != Process.pid())
      Lone.erase(Before);
    return onExec(Process, nullptr);
  case Stop::Child:
    claim(Process.otherThread(), Process);
    return Process.resume();
  default:
    return Process.resume();
  }
}

Group &Session::addGroup(const std::shared_ptr<Family> &Owner,
                         Variants Members) {
  Conductor &Added = Conductors.emplace_back(*this, Owner, std::move(Members));
  Owner->Threads.push_back(&Added.Thread);
  for (Variant &V : Added.Thread.Members)
    ByThread[V.Process.pid()] = &Added;
  return Added.Thread;
}

void Session::retire(Group &Ended) {
  Ended.IsRetired = true;
  std::erase(Ended.Owner->Threads, &Ended);
  dismiss(Ended.Leader.Process.pid());
  for (Variant &V : Ended.Members)
    if (auto Found = ByThread.find(V.Process.pid());
        Found != ByThread.end() && &Found->second->Thread == &Ended)
      ByThread.erase(Found);
}

void Session::killFollowers(Group &Thread) {
  for (Variant &V : Thread.Members | std::views::drop(1))
    V.Process.kill();
}

void Session::retire(Family &Ended) {
  // After vfork, the memory is another process's too.
  if (Ended.Shared.use_count() == 1 && !Ended.Threads.empty() &&
      !Ended.IsCondemned)
    Ended.Shared->land(Ended.Threads.front()->Members, true);
  if (Current && Current->Owner.get() == &Ended &&
      !Current->Leader.Process.end())
    Ending.insert(Current->Leader.Process.pid());
  for (Group &Next : groups()) {
    if (Next.Owner.get() != &Ended || Next.IsRetired)
      continue;
    killFollowers(Next);
    retire(Next);
  }
}

/// The first process's standard error comes first: a child's is often a pipe to
/// its parent, which will read no more.
std::vector<Outlet> Session::outlets() {
  std::vector<Outlet> Found;
  Group *Root = nullptr;
  for (Group &Next : groups())
    if (!Root && Next.Owner->pid() == RootPid && Next.isLive())
      Root = &Next;
  for (const Group *Next : {Root, Current})
    if (Next && Next->isLive())
      Found.push_back({&Next->Leader.Process, Next->Owner->Common.ErrorFile});
  if (auto Alone = Lone.find(RootPid); Alone != Lone.end())
    Found.insert(Found.begin(), {&Alone->second, Output.original()});
  if (Found.empty())
    for (const auto &[Pid, Process] : Lone)
      Found.push_back({&Process, Output.original()});
  return Found;
}

void Session::reviewConsole() {
  std::vector<Outlet> All = outlets();
  for (const Group &Next : groups())
    if (Next.isLive())
      All.push_back({&Next.Leader.Process, Next.Owner->Common.ErrorFile});
  for (const auto &[Pid, Process] : Lone)
    All.push_back({&Process, Output.original()});
  Output.review(All);
}

std::vector<pid_t> Session::followersOf(pid_t Id) const {
  std::vector<pid_t> Found;
  for (const Group &Next : groups()) {
    if (Next.IsRetired)
      continue;
    if (Next.Owner->pid() == Id)
      return {Next.Owner->Pids.begin() + 1, Next.Owner->Pids.end()};
    if (Next.Leader.Process.pid() == Id)
      for (const Variant &V : Next.Members)
        if (!V.isLeader() && V.isPresent())
          Found.push_back(V.Process.pid());
  }
  return Found;
}

std::vector<Variant *> Session::leaders() {
  std::vector<Variant *> Found;
  for (Group &Next : groups())
    if (Next.isLive())
      Found.push_back(&Next.Leader);
  return Found;
}

void Session::noteResult(Group &Thread, int64_t Result) {
  const syscalls::Call &Made = Thread.Leader.Made;
  std::optional<FileIdentity> &File = Thread.Owner->Common.ErrorFile;
  if (Made.Entry->has(syscalls::Replaces) && Result == STDERR_FILENO)
    File = Outlet{&Thread.Leader.Process, File}.afterRedirection();
  if (mayCloseOutlet(Made))
    reviewConsole();
}

void Session::relay(const Variant &V, std::string_view Message) {
  Output.print(describeNote(V, Message), outlets());
}

void Session::trace(const std::string &Line) {
  pid_t Pid = Current ? Current->Leader.Process.pid() : RootPid;
  Output.trace(Pid == RootPid ? Line
                              : "[pid " + std::to_string(Pid) + "] " + Line,
               outlets());
}

void Session::noteUnsupported(const std::string &Call, int Error) {
  std::string Name = syscalls::errorName(Error);
  if (recordUnsupported(Call, Name) && IsTracing)
    trace(Call + " = -1 " + Name + " (not supported; shown only once)");
}

void Session::noteCredentials() {
  HaveCredentialsChanged = true;
  Needs Wanted;
  for (const Group &Next : groups())
    if (Next.isLive() && !Wanted.areAll())
      Wanted.add(Next.Leader.Process.pid());
  for (const auto &[Pid, Process] : Lone)
    if (!Wanted.areAll())
      Wanted.add(Pid);
  Wanted.shedOthers(keepReportWritable);
}

} // namespace mvx::monitor
