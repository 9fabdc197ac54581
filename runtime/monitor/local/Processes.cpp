//===- Processes.cpp - fork, clone, exec and exit -------------------------===//

#include "runtime/monitor/local/Processes.h"
#include "runtime/monitor/local/Dumps.h"
#include "runtime/monitor/local/Turns.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/local/shared/Access.h"
#include "runtime/monitor/os/ExecUse.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/monitor/trace/CodeRequests.h"
#include "runtime/monitor/trace/Waiter.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <sched.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// The call as clone's arguments.
static Arguments asClone(const Variant &V) {
  if (V.Made.Entry->Name == "fork"sv)
    return {SIGCHLD};
  if (V.Made.Entry->Name == "vfork"sv)
    return {CLONE_VM | CLONE_VFORK | SIGCHLD};
  return V.Made.Args;
}

/// A child that suspends its parent and runs in its memory is, to the agent,
/// the same thread going on.
static bool continuesParent(uint64_t Flags) {
  return (Flags & CLONE_VM) && (Flags & CLONE_VFORK);
}

bool hasRoomForChild(const Group &Parent) {
  uint64_t Flags = asClone(Parent.Leader)[0];
  bool NeedsAreas = Flags & CLONE_THREAD ? Parent.Owner->FreeAreas.empty()
                                         : !continuesParent(Flags);
  return !NeedsAreas || ThreadAreas::canBeMade(Parent.Leader.Process.pid());
}

static void startChild(Group &Child, const Family &Parent, uint64_t Flags) {
  if (!Child.Areas) {
    if (!(Flags & (CLONE_VM | CLONE_FILES))) {
      Child.makeFirstAreas();
      // Other threads may have changed the descriptors since.
      if (Parent.Output && Parent.Threads.size() == 1)
        Child.Owner->Output->inherit(*Parent.Output);
    } else if (auto &Free = Child.Owner->FreeAreas; Free.empty()) {
      Child.Areas = std::make_shared<ThreadAreas>(Child.Members, false);
    } else {
      Child.Areas = std::move(Free.back());
      Free.pop_back();
      Child.Areas->clear();
    }
    for (Variant &V : Child.Members) {
      Child.Areas->bind(V);
      V.Process.finish(0);
    }
  }
  for (Variant &V : Child.Members) {
    Child.Agents.tellIds(V);
    Turns(Child).seat(V);
    V.BlockedSignals = V.Process.signalMask();
  }
  SharedAccess(Child).announce();
  Child.setOut();
}

/// Puts the leader's IDs wherever the kernel has stored a follower's.
static void replaceIds(const Variant &Leader, Variant &V, Tracee &Child,
                       pid_t Id) {
  Arguments Args = asClone(V);
  Remote ParentsCopy{Args[2]};
  Remote ChildsCopy{Args[V.Process.arch().ChildIdArgument]};
  Child.setArguments(V.Raw.Registers);
  if (Args[0] & CLONE_PARENT_SETTID)
    V.Process.storeNumber(ParentsCopy, Id, sizeof(pid_t));
  if (Args[0] & CLONE_CHILD_SETTID)
    Child.storeNumber(ChildsCopy, Id, sizeof(pid_t));
  if (Args[0] & CLONE_PIDFD)
    V.Process.write(ParentsCopy,
                    Leader.Process.fetch(Leader.Made.pointer(2), sizeof(int)));
}

static void inheritCode(const Variant &V, Variant &Child, uint64_t Flags) {
  Child.Process.Withheld = V.Process.Withheld;
  if (!(Flags & CLONE_VM)) {
    Child.Process.Withheld =
        std::make_shared<CodeRequests>(*V.Process.Withheld);
    Child.Home->Cache = V.Home->Cache->copy();
  } else if (!continuesParent(Flags)) {
    V.Home->Cache->HasThreads = true;
  }
}

static void adoptChildren(Group &Parent, uint64_t Flags,
                          const std::vector<pid_t> &Children) {
  bool IsThread = Flags & CLONE_THREAD, SharesMemory = Flags & CLONE_VM;
  const Family &Owner = *Parent.Owner;
  std::shared_ptr<Family> Kin = Parent.Owner;
  if (!IsThread) {
    Kin = std::make_shared<Family>();
    Kin->Common = Owner.Common;
    Kin->Pids = Children;
  }

  Variants Young;
  for (Variant &V : Parent.Members) {
    Variant &Child =
        Young.emplace_back(V.Index,
                           Tracee(Children[V.Index], Kin->Pids[V.Index],
                                  V.Process.abi(), V.Process.platform()),
                           IsThread ? V.Home : std::make_shared<Space>(*V.Home),
                           *Kin, Parent.Run.Followers, Parent.Run.Agent);
    if (const auto &Places = V.Process.Places)
      Child.Process.Places = SharesMemory ? Places : Places->copy();
    Child.Process.Confinement = V.Process.Confinement;
    if (V.Home->Cache)
      inheritCode(V, Child, Flags);
    dropPredecessor(Child.Process.pid());
    Child.Process.wait();
    Child.HidesSeal = V.HidesSeal;
    if (V.Substitute)
      Child.Substitute = StandIn::makeFor(Child.Process);
    if (Child.Process.isInjecting())
      Child.Process.finish(0);
    if (!V.isLeader())
      replaceIds(Parent.Leader, V, Child.Process, Children[0]);
  }

  Group &Added = Parent.Run.addGroup(Kin, std::move(Young));
  Kin->Shared =
      Owner.Shared && !SharesMemory
          ? std::make_shared<SharedMemory>(*Owner.Shared, Added.Members)
          : Owner.Shared;
  Kin->Locks = Owner.Locks && !SharesMemory
                   ? Owner.Locks->forChild(Parent.Leader.Process.pid(),
                                           Added.Leader, *Kin->Shared)
                   : Owner.Locks;
  if (continuesParent(Flags)) {
    Added.Areas = Parent.Areas;
    for (Variant &V : Parent.Members)
      Turns(Parent).unseat(V);
  }
  startChild(Added, Owner, Flags);
}

/// Returns the children of all that still live, with the leader's first.
static std::vector<pid_t> cloneFollowers(Variants &Members, uint64_t Flags,
                                         pid_t Leaders) {
  for (Variant &V : Members) {
    if (V.isLeader())
      continue;
    Arguments Changed = asClone(V);
    Changed[0] &= ~uint64_t(CLONE_PIDFD);
    if (!(Flags & CLONE_THREAD))
      Changed[0] |= CLONE_PARENT;
    V.Process.setNumber(findRow("clone")->number(V.Process.abi()));
    V.Process.setArguments(Changed);
    V.Process.resumeToResult();
  }
  std::vector<pid_t> Children(Leaders != 0, Leaders);
  for (Variant &V : Members | std::views::drop(1)) {
    Stop::KindType Why = V.Process.awaitUninterrupted().Kind;
    if (Why == Stop::Boundary)
      fail(V.name() + " cannot make a process or thread: " +
           std::strerror(-V.Process.result()));
    if (pid_t Child = Why == Stop::Child ? V.Process.otherThread() : 0)
      Children.push_back(Child);
  }
  return Children;
}

std::optional<Stop> makeChild(Group &Parent) {
  Tracee &Leader = Parent.Leader.Process;
  uint64_t Flags = asClone(Parent.Leader)[0];
  if ((Flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
    for (Variant &V : Parent.Members)
      V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, ordering), 1,
                            sizeof(uint32_t));
  if (Flags & CLONE_THREAD)
    Turns(Parent).begin();
  if (Flags & CLONE_FILES)
    Parent.Leader.tellAgent(offsetof(agent::ProcessState, SharesDescriptors));

  Parent.releaseLeader();
  if (Stop Why = Leader.wait(); Why.Kind != Stop::Child)
    return Why;
  pid_t Id = Leader.otherThread();
  Parent.Phase = Group::Gathering;
  Parent.traceResult(Id);
  std::vector<pid_t> Children = cloneFollowers(Parent.Members, Flags, Id);
  if (Children.size() == Parent.Members.size())
    adoptChildren(Parent, Flags, Children);
  else if (!(Flags & CLONE_THREAD))
    for (pid_t Child : Children)
      kill(Child, SIGKILL);

  // After vfork, the rest of the call takes until the child is done.
  Parent.Waiting.noteDeparture(Clock::now());
  for (Variant &V : Parent.Members) {
    V.enter(Variant::Cloning);
    V.ChildId = Id;
    V.Process.resumeToResult();
  }
  return std::nullopt;
}

void leaveClone(Group &Parent, Variant &V) {
  V.Process.setArguments(V.Raw.Registers);
  V.Process.setResult(V.ChildId);
  Parent.Agents.tellIds(V);
  Turns(Parent).seat(V);
  Turns(Parent).noteStop(V);
  // A child from vfork has used the same agent, with other descriptors.
  if (V.isLeader())
    Parent.Agents.forgetDescriptors();
  SharedAccess(Parent).callForAttention();
  Parent.proceed(V);
}

/// A variant can open a library alone, so that counts only if all have.
static bool usesExec(const Group &Thread) {
  if (std::ranges::all_of(Thread.Members, [](const Variant &V) {
        return V.Home->LibraryUsesExec;
      }))
    return true;
  std::optional<bool> &Known = Thread.Leader.Source.UsesExec;
  if (MappedFile Keeper; !Known)
    if (std::string_view File = Thread.Leader.executable(Keeper); !File.empty())
      Known = executableUsesExec(File);
  return Known.value_or(false);
}

/// The kernel would close the new program even to ptrace, before the monitor
/// could give it a stand-in.
static void refuseIfVeiled(const Variant &Leader) {
  pid_t Caller = Leader.Process.pid();
  if (!Leader.Substitute && !isVeiled(Caller))
    return;
  // Without such a file, the call just fails.
  if (const std::string *Path = Leader.Asked.Reduced.text(0);
      Path &&
      !identify(procPath(Caller, Path->starts_with('/') ? "root" : "cwd/") +
                *Path))
    return;
  if (std::optional<Credentials> Now = Credentials::of(Caller);
      Now &&
      (Now->Users[0] != Now->Users[1] || Now->Groups[0] != Now->Groups[1]))
    refuse("the program called "s + Leader.Made.Entry->Name + VeilAdvice);
}

void executeProgram(Group &Thread) {
  refuseIfVeiled(Thread.Leader);
  Thread.Owner->Common.UsesExec = usesExec(Thread);
  Thread.Owner->Common.HidSeal = Thread.Leader.HidesSeal;
  Variant &Leader = Thread.Leader;
  Surroundings &Run = Thread.Run;
  pid_t Caller = Leader.Process.pid(), Process = Thread.Owner->pid();
  std::string Line = Run.IsTracing ? printCall(Leader.Asked.Reduced) : "";
  Thread.releaseLeader();
  // A thread that succeeds takes over its process's ID.
  Event Next = awaitEvent([&](const Event &Any) {
    Stop::KindType Why = Stop(Any.Status).Kind;
    return Any.Pid == Caller ||
           (Any.Pid == Process && (Why == Stop::Exec || Why == Stop::End));
  });
  if (Stop(Next.Status).Kind != Stop::Exec)
    return repeatEvent(Next);

  if (Run.IsTracing)
    Run.trace(Line + " = 0");
  Run.retire(*Thread.Owner);
  dropEvents(Process);
  Tracee Survivor(Process, Process, Leader.Process.abi());
  Survivor.noteStatus(Next.Status);
  Survivor.Confinement = Leader.Process.Confinement;
  Thread.Owner->Common.IgnoredFaults = Leader.Home->Faults.ignored();
  Run.onExec(Survivor, &Thread.Owner->Common);
}

void exitThread(Group &Thread) {
  std::vector<Group *> &Threads = Thread.Owner->Threads;
  if (Thread.Run.IsTracing)
    Thread.Run.trace(printCall(Thread.Leader.Asked.Reduced));
  if (Thread.Leader.Made.Entry->Name == "exit_group"sv || Threads.size() == 1)
    return endProcess(Thread);
  retireThread(Thread);
}

void retireThread(Group &Thread) {
  for (Variant &V : Thread.Members)
    V.Substitute.reset();
  Thread.Phase = Group::Exiting;
  std::erase(Thread.Owner->Threads, &Thread);
  Thread.setOut();
}

void reapThread(Group &Thread) {
  if (std::ranges::any_of(Thread.Members,
                          [](const Variant &V) { return !V.ending(); }))
    return;
  if (Thread.Areas != Thread.Owner->TurnAreas)
    Thread.Owner->FreeAreas.push_back(Thread.Areas);
  Thread.Run.retire(Thread);
}

void endProcess(Group &Thread) {
  Family &Owner = *Thread.Owner;
  Thread.endLineup();
  Epilogue &End = Owner.End ? *Owner.End : Owner.End.emplace(Thread);
  if (!End.isOver())
    return;
  if (Group *Objector = End.findObjection())
    Objector->raiseAlarm();
  if (Owner.Output)
    Owner.Output->seal();
  // Other differences may be a matter of how far each variant has come.
  if (Owner.Shared)
    SharedAccess(Thread).raiseAlarmIf(
        Owner.Shared->findDispute(Thread.Members, true));

  for (const Variant &V : Thread.Members)
    if (Thread.Run.IsTracing && V.Home->Cache)
      for (const std::string &Line : describeFetched(V))
        Thread.Run.trace(Line);
  // Somebody waits for the leader, so the others must not be in its way.
  std::vector<Pin> Pins;
  for (Variant &V : Thread.Members)
    Pins.emplace_back(V.Process.pid(), sched_getcpu(),
                      V.isLeader() ? Pin::There : Pin::Elsewhere);
  if (Thread.Leader.isAt(Request::Crashed))
    withholdCore(Thread);
  Thread.Run.retire(Owner);
  Thread.Leader.Substitute.reset();
  if (Variant &Leader = Thread.Leader; !Leader.ending())
    Leader.Process.resume(
        Leader.isAt(Request::Crashed) ? Leader.Asked.Fatal.Signal : 0);
}

} // namespace mvx::monitor
