//===- Incidents.cpp - What follows an alarm or a failure -----------------===//
//
// By default any incident ends the whole program. An alarm can instead end one
// process, or all followers. The monitor may be anywhere in its work for that
// process then, so it returns to its loop by an exception.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/Dumps.h"
#include "runtime/monitor/local/Solo.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/report/Diagnosis.h"
#include "runtime/monitor/report/Evidence.h"
#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/session/Session.h"

#include <algorithm>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

void Session::holdAll() {
  bool IsForOne = IsServing && Settings.OnAlarm == AlarmAction::Process;
  for (Group &Next : groups())
    if (!IsForOne || (Current && Next.Owner == Current->Owner))
      Next.hold();
  // Output that is held can stay so only if the process may yet go on.
  for (Group &Next : groups())
    if (!Next.IsRetired && Next.Owner->Output &&
        Settings.OnAlarm != AlarmAction::Continue &&
        (!IsForOne || (Current && Next.Owner == Current->Owner)))
      Next.Owner->Output->seal();
}

static void halt(Tracee &Process) {
  if (!Process.isStillStopped()) {
    Process.interrupt();
    Process.wait();
  }
}

static void exitWith(Tracee &Process, uint64_t Spare, int Status) {
  halt(Process);
  if (!Process.end())
    Process.forceExit(Status, Spare);
}

/// A process gives up its ports and locks only after its memory, which can take
/// longer than the pause before a restart.
static void awaitEnd(pid_t Pid) {
  Clock::time_point Due = Clock::now() + std::chrono::seconds(10);
  siginfo_t Info;
  while (waitid(P_PID, Pid, &Info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
         Clock::now() < Due)
    if (pid_t Any = waitpid(-1, nullptr, WNOHANG | __WALL); Any > 0)
      ptrace(PTRACE_CONT, Any, 0L, 0L); // It may have stopped as it exits.
    else
      usleep(1000);
}

void Session::stop(const Group &Thread, Blame Why) {
  // As a process ends, another thread than the current one may object.
  for (Group &Next : groups())
    if (&Next == &Thread)
      Current = &Next;
  stop([&] {
    return describeAlarm(Thread.Members, Why, Thread.Waiting.waited());
  });
}

Incident::Consequence Session::consequenceOfAlarm() const {
  bool HasCulprit = Current ? !Current->IsRetired : Lone.contains(Executing);
  if (!IsServing || !HasCulprit ||
      (Settings.OnAlarm != AlarmAction::Process &&
       Settings.OnAlarm != AlarmAction::Continue))
    return Incident::StopsAll;
  // A leader that has met the error itself cannot go on.
  bool CanGoOn =
      Current && Current->Members.size() > 1 &&
      std::ranges::none_of(Current->Owner->Threads, [](const Group *Next) {
        const Variant &Leader = Next->Leader;
        return Leader.IsReporting || Leader.Foreign || Leader.hasFailed() ||
               Leader.ending();
      });
  return Settings.OnAlarm == AlarmAction::Continue && CanGoOn
             ? Incident::GoesOnAlone
             : Incident::EndsProcess;
}

/// If the monitor fails as it gathers the evidence for an alarm, it comes here
/// again, keeps the alarm, and stops all.
Incident Session::investigate(const std::function<Incident()> &Describe) {
  if (Unreported) {
    Unreported->Next = Incident::StopsAll;
    return *std::exchange(Unreported, std::nullopt);
  }
  holdAll();
  Incident &Why = Unreported.emplace(Describe());
  if (Why.isAlarm())
    Why.Next = consequenceOfAlarm();
  if (Current) {
    Why.Pid = Current->Owner->pid();
    Why.Tid = Current->Leader.Process.pid();
  }
  try {
    if (Current && Why.isAlarm()) {
      gatherEvidence(*Current, Why);
      for (std::string &Line :
           dumpVariants(*Current, Why.Next == Incident::GoesOnAlone))
        Why.Notes.push_back(std::move(Line));
    }
  } catch (const std::bad_alloc &) {
    Why.Notes.emplace_back("the monitor has no memory to say more");
  }
  return *std::exchange(Unreported, std::nullopt);
}

void Session::stop(const std::function<Incident()> &Describe) {
  tolerateShortage();
  Incident Why = investigate(Describe);
  if (Why.Next == Incident::StopsAll)
    stopAll(Why);
  Output.print(recordIncident(Why), outlets());
  if (Why.Next == Incident::EndsProcess)
    endCurrentProcess();
  else
    dropAllFollowers();
  throw Survived();
}

void Session::stopAll(const Incident &Why) {
  int Status = Why.status();
  for (Group &Next : groups()) {
    Next.hold();
    if (!Next.IsRetired && Next.Owner->Output)
      Next.Owner->Output->seal();
  }
  for (Group &Next : groups())
    if (!Next.IsRetired)
      killFollowers(Next);
  Deputies.close();
  // Reporting takes two descriptors, and the monitor has no use for these.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  Output.print(recordIncident(Why), outlets());

  // One live thread of each process, and some code that it can spare.
  std::map<pid_t, std::pair<Tracee *, uint64_t>> Processes;
  for (auto &[Pid, Process] : Lone)
    Processes.try_emplace(Process.processId(), &Process, 0);
  for (Group &Next : groups())
    if (Next.isLive())
      Processes.try_emplace(Next.Owner->pid(), &Next.Leader.Process,
                            Next.Leader.Home->Entry);
  // Only a parent outside the program lives to see a status.
  std::set<pid_t> Inner;
  for (auto &[Pid, Thread] : Processes)
    for (uint64_t Parent : readStatusLine(Pid, "PPid"))
      if (Processes.contains(Parent))
        Inner.insert(Pid);
  for (pid_t Pid : Inner) {
    actFor(Pid);
    kill(Pid, SIGKILL);
  }
  for (auto &[Pid, Thread] : Processes)
    if (!Inner.contains(Pid))
      exitWith(*Thread.first, Thread.second, Status);
  dismissAll();
  if (Settings.OnAlarm == AlarmAction::Restart)
    for (auto &[Pid, Thread] : Processes)
      awaitEnd(Pid);
  _exit(Status);
}

bool Session::isOfProgram(pid_t Process) const {
  return std::ranges::any_of(groups(),
                             [&](const Group &Next) {
                               return Next.isLive() &&
                                      Next.Owner->pid() == Process;
                             }) ||
         std::ranges::any_of(Lone, [&](const auto &Next) {
           return Next.second.processId() == Process;
         });
}

/// Its parent sees a crash if it is part of the program, and otherwise the
/// status of an alarm.
void Session::endCurrentProcess() {
  Tracee &Process = Current ? Current->Leader.Process : Lone.at(Executing);
  if (Current) {
    Family &Owner = *Current->Owner;
    Owner.IsCondemned = true;
    Current->endLineup();
    Current->noteFailure();
    if (Owner.Output)
      Owner.Output->seal();
    killFollowers(*Current);
  }
  std::vector<uint64_t> Parent = readStatusLine(Process.processId(), "PPid");
  // In vfork it cannot be interrupted.
  if (Current && Current->Leader.State == Variant::Cloning) {
    Process.kill();
  } else if (Parent.empty() || !isOfProgram(pid_t(Parent[0]))) {
    exitWith(Process, Current ? Current->Leader.Home->Entry : 0, AlarmStatus);
  } else {
    halt(Process);
    forbidCore(Process.pid());
    Process.forceCrash();
  }
  if (Current)
    retire(*Current->Owner);
  else
    Lone.erase(Executing);
}

void Session::dropAllFollowers() {
  Followers.IsRetired = true;
  for (Group &Next : groups()) {
    if (Next.IsRetired)
      continue;
    killFollowers(Next);
    for (const Variant &V : Next.Members | std::views::drop(1)) {
      ByThread.erase(V.Process.pid());
      dismiss(V.Process.pid());
    }
    dropFollowers(Next);
    Unsettled.emplace_back(Next.Leader.Process.pid(), &Next == Current);
  }
}

void Session::settleNext() {
  auto [Pid, HadAlarm] = Unsettled.back();
  Unsettled.pop_back();
  if (auto Found = ByThread.find(Pid); Found != ByThread.end()) {
    Current = &Found->second->Thread;
    Found->second->goOnAlone(HadAlarm);
  }
}

} // namespace mvx::monitor
