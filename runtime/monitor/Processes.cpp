//===- Processes.cpp - fork, clone, exec and exit -------------------------===//
//
// Every variant makes a child of its own, and the children form a new group.
// The program sees only the leader's IDs, so only the leader's children are
// ever waited for. A follower's become children of the monitor instead.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/LayoutPlacer.h"
#include "runtime/monitor/LockDelegation.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Shared.h"
#include "runtime/monitor/Slot.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <cstring>
#include <sched.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// What clone does that the monitor cannot follow.
constexpr uint64_t RefusedFlags =
    CLONE_UNTRACED | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
    CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET;

/// The call as clone's arguments.
static Arguments asClone(const Variant &V) {
  if (V.Made.Entry->Name == "fork"sv)
    return {SIGCHLD};
  if (V.Made.Entry->Name == "vfork"sv)
    return {CLONE_VM | CLONE_VFORK | SIGCHLD};
  return V.Made.Args;
}

void Group::makeChild() {
  uint64_t Flags = asClone(Leader)[0];
  if (Flags & RefusedFlags)
    refuse("the program called clone with flags " + hex(Flags & RefusedFlags) +
           ", which ask for a namespace or an untraced child; the monitor does "
           "not support that");
  bool NeedsSlot = Flags & CLONE_THREAD
                       ? Owner->FreeSlots.empty()
                       : !(Flags & CLONE_VM) || !(Flags & CLONE_VFORK);
  if (NeedsSlot && !Slot::canBeMade(Leader.Process.pid()))
    return answerAll(-EAGAIN);
  if ((Flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
    for (Variant &V : Members)
      V.Process.storeNumber(V.Home->Block + offsetof(mvx_process, ordering), 1,
                            sizeof(uint32_t));

  if (Flags & CLONE_FILES)
    Leader.Process.storeNumber(
        Leader.Home->Block + agent::ProcessStateOffset +
            offsetof(agent::ProcessState, SharesDescriptors),
        1, sizeof(uint32_t));

  Phase = Executing;
  Leader.State = Variant::Running;
  Leader.Process.resumeToResult();
  if (Stop Why = Leader.Process.wait(); Why.Kind != Stop::Child)
    return onStop(Leader, Why);
  Result = Leader.Process.otherThread();
  Phase = Gathering;
  if (Run.Settings.Trace)
    Run.trace(printOutcome(Leader.Made, Leader.Reduced, Result));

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
  std::vector<pid_t> Children;
  for (Variant &V : Members) {
    Stop::KindType Why =
        V.isLeader() ? Stop::Child : V.Process.awaitUninterrupted().Kind;
    if (Why == Stop::Boundary)
      fail(V.name() + " cannot make a process or thread: " +
           std::strerror(-V.Process.result()));
    if (pid_t Child = Why == Stop::Child ? V.Process.otherThread() : 0)
      Children.push_back(Child);
  }
  if (Children.size() == Members.size())
    adoptChildren(Flags, Children);
  else if (!(Flags & CLONE_THREAD))
    for (pid_t Child : Children)
      kill(Child, SIGKILL);

  // After vfork, the rest of the call takes until the child is done.
  Departure = Clock::now();
  for (Variant &V : Members) {
    V.State = Variant::Cloning;
    V.ChildId = Result;
    V.Process.resumeToResult();
  }
}

void Group::leaveClone(Variant &V) {
  V.Process.setArguments(V.Raw.Registers);
  V.Process.setResult(V.ChildId);
  tellIds(V);
  // A child from vfork has used the same agent, with other descriptors.
  if (V.isLeader())
    forgetDescriptors();
  updateSharedAttention();
  proceed(V);
}

void Group::adoptChildren(uint64_t Flags, const std::vector<pid_t> &Children) {
  bool IsThread = Flags & CLONE_THREAD;
  std::shared_ptr<Family> Kin = Owner;
  if (!IsThread) {
    Kin = std::make_shared<Family>();
    Kin->Common = Owner->Common;
    Kin->Pids = Children;
  }

  Variants Young;
  for (Variant &V : Members) {
    Variant &Child = Young.emplace_back(
        V.Index, Tracee(Children[V.Index], Kin->Pids[V.Index], V.Process.abi()),
        IsThread ? V.Home : std::make_shared<Space>(*V.Home), *Kin,
        Run.Followers, Run.Agent);
    if (const std::shared_ptr<Placer> &Places = V.Process.Places)
      Child.Process.Places =
          Flags & CLONE_VM ? Places : std::make_shared<Placer>(*Places);
    Child.Process.wait();
    if (V.isLeader())
      continue;
    Child.Process.setArguments(V.Raw.Registers);
    Arguments Args = asClone(V);
    Remote ParentsCopy{Args[2]};
    Remote ChildsCopy{Args[V.Process.abi() == Abi::I386 ? 4 : 3]};
    if (Flags & CLONE_PARENT_SETTID)
      V.Process.storeNumber(ParentsCopy, Children[0], sizeof(pid_t));
    if (Flags & CLONE_CHILD_SETTID)
      Child.Process.storeNumber(ChildsCopy, Children[0], sizeof(pid_t));
    if (Flags & CLONE_PIDFD)
      V.Process.write(ParentsCopy, Leader.Process.fetch(Leader.Made.pointer(2),
                                                        sizeof(int)));
  }

  Group &Added = Run.addGroup(Kin, std::move(Young));
  Kin->Shared =
      Owner->Shared && !(Flags & CLONE_VM)
          ? std::make_shared<SharedMemory>(*Owner->Shared, Added.Members)
          : Owner->Shared;
  Kin->Locks = Owner->Locks && !(Flags & CLONE_VM)
                   ? Owner->Locks->forChild(Leader.Process.pid(), Added.Leader,
                                            *Kin->Shared)
                   : Owner->Locks;
  // A child that suspends its parent and runs in its memory is, to the agent,
  // the same thread going on.
  bool Continues = (Flags & CLONE_VM) && (Flags & CLONE_VFORK);
  Added.startChild(Continues ? Memory : nullptr);
}

void Group::startChild(std::shared_ptr<Slot> Borrowed) {
  Memory = std::move(Borrowed);
  if (!Memory) {
    if (Owner->FreeSlots.empty()) {
      Memory = std::make_shared<Slot>(Members);
    } else {
      Memory = std::move(Owner->FreeSlots.back());
      Owner->FreeSlots.pop_back();
      Memory->clear();
    }
    for (Variant &V : Members) {
      Memory->bind(V);
      V.Process.finish(0);
    }
  }
  for (Variant &V : Members) {
    tellIds(V);
    V.BlockedSignals = V.Process.signalMask();
  }
  setOut();
}

void Group::executeProgram() {
  pid_t Thread = Leader.Process.pid(), Process = Owner->pid();
  std::string Line = Run.Settings.Trace ? printCall(Leader.Reduced) : "";
  Phase = Executing;
  Leader.State = Variant::Running;
  Leader.Process.resumeToResult();
  // A thread that succeeds takes over its process's ID.
  Event Next = awaitEvent([&](const Event &Any) {
    Stop::KindType Why = Stop(Any.Status).Kind;
    return Any.Pid == Thread ||
           (Any.Pid == Process && (Why == Stop::Exec || Why == Stop::End));
  });
  if (Stop(Next.Status).Kind != Stop::Exec)
    return repeatEvent(Next);

  if (Run.Settings.Trace)
    Run.trace(Line + " = 0");
  Run.retire(*Owner);
  dropEvents(Process);
  Tracee Survivor(Process, Process, Leader.Process.abi());
  Survivor.noteStatus(Next.Status);
  Owner->Common.IgnoredFaults = Leader.Home->Faults.ignored();
  Run.onExec(Survivor, &Owner->Common);
}

void Group::exit() {
  if (Run.Settings.Trace)
    Run.trace(printCall(Leader.Reduced));
  if (Leader.Made.Entry->Name == "exit_group"sv || Owner->Threads.size() == 1)
    return endProcess();
  Phase = Exiting;
  std::erase(Owner->Threads, this);
  for (Variant &V : Members)
    proceed(V);
}

/// The leader has been killed, or all variants are at an exit or a crash. This
/// is called again until the epilogue is over.
void Group::endProcess() {
  endLineup();
  Epilogue &End = Owner->End ? *Owner->End : Owner->End.emplace(*this);
  if (!End.isOver())
    return;
  if (Group *Thread = End.findObjection())
    Thread->raiseAlarm();

  // Somebody waits for the leader, so the others must not be in its way.
  Processors.release();
  std::vector<Pin> Pins;
  for (Variant &V : Members)
    Pins.emplace_back(V.Process.pid(), sched_getcpu(),
                      V.isLeader() ? Pin::There : Pin::Elsewhere);
  Run.retire(*Owner);
  if (!Leader.Process.end())
    Leader.Process.resume(
        Leader.State == Variant::Crashed ? Leader.LastFault->Signal : 0);
}

} // namespace mvx::monitor
