//===- Group.cpp - Classifying calls, and meeting to compare them ---------===//

#include "runtime/monitor/BufferCheck.h"
#include "runtime/monitor/Hooks.h"
#include "runtime/monitor/Loading.h"
#include "runtime/monitor/LockDelegation.h"
#include "runtime/monitor/OwnCalls.h"
#include "runtime/monitor/Report.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/monitor/TimeLimit.h"
#include "runtime/support/PrivateCall.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// How often a wait for a late variant is looked at.
constexpr auto CheckInterval = 100ms;
constexpr size_t MaxMessageSize = 256 << 10;

void Group::setOut() {
  announceSharing();
  Departure = Clock::now();
  updateAttention();
  for (Variant &V : Members)
    proceed(V);
  checkForDeaths();
}

void Group::releaseProcessors() {
  endLineup();
  Processors.release();
}

void Group::hold() {
  if (Memory && !IsRetired)
    Memory->setAttention(MVX_ATTENTION_WAITING, true);
}

void Group::updateAttention() {
  Memory->setAttention(MVX_ATTENTION_SIGNAL, !Deferred.empty());
  updateSharedAttention();
}

void Group::onStatus(pid_t Pid, int Status) {
  for (Variant &V : Members)
    if (V.Process.pid() == Pid)
      onStop(V, V.Process.noteStatus(Status));
  if (Starting)
    Starting->advance();
  checkForDeaths();
}

void Group::onStop(Variant &V, Stop Why) {
  if (Owner->End && V.isLeader())
    return;
  if (V.State == Variant::BeforeExec || V.State == Variant::AtExec)
    return stepToExec(V, Why);
  // Loaders make calls and read the time stamp counter. All else that can
  // happen concerns every variant.
  if (Starting && Starting->isHoldingBack() && Why.Kind != Stop::Call &&
      (Why.Kind != Stop::Signal || Why.SignalNumber != SIGSEGV))
    endLineup();
  switch (Why.Kind) {
  case Stop::End:
    return;
  case Stop::Call:
    return onCall(V);
  case Stop::Boundary:
    if (V.State == Variant::Cloning)
      return leaveClone(V);
    return onResult(V.Process.result());
  case Stop::Signal:
    return onSignal(V, Why.SignalNumber);
  case Stop::Suspended:
    return V.isLeader() ? onSuspended() : onTrap(V);
  case Stop::Trap:
    return onTrap(V);
  case Stop::Exec:
  case Stop::Child:
    fail("lost track of " + V.name());
  }
}

void Group::checkForDeaths() {
  auto HasEnded = [](const Variant &V) { return V.Process.end().has_value(); };
  if (IsRetired)
    return;
  if (Phase == Exiting) {
    if (std::ranges::all_of(Members, HasEnded)) {
      Owner->FreeSlots.push_back(Memory);
      Run.retire(*this);
    }
    return;
  }
  auto Dead = std::ranges::find_if(Members, HasEnded);
  if (Dead == Members.end() || Owner->End)
    return;
  // The host's seccomp filter kills each variant at the same call.
  if (Dead->Process.end()->SignalNumber == SIGSYS && !HasEnded(Leader) &&
      Waited < 1s)
    return;
  haltLeader();
  // The leader's parent learns from the kernel how it ended.
  if (HasEnded(Leader))
    endProcess();
  else
    onFollowersDeath(*Dead);
}

void Group::onFollowersDeath(const Variant &V) {
  if (Owner->IsFailing || !hasReachedTimeLimit(V.Process.processId()))
    raiseAlarm();
  Run.print(
      describeNote(V, "reached the limit on processor time (see ulimit -t)\n"));
  Leader.Process.kill();
  Leader.Process.wait();
  endProcess();
}

void Group::proceed(Variant &V, int Signal) {
  if (V.hasArrived())
    setAway(V, false);
  tellStandAside(V);
  V.State = Variant::Running;
  if (Starting)
    Starting->resume(V, Signal);
  else
    V.Process.resume(Signal);
}

void Group::onCall(Variant &V) {
  if (V.isLeader() && Phase == Interrupted) {
    // No handler ran, so the kernel restarts the call that all agreed on.
    uint64_t Number = V.Process.call().Number;
    if (Number != V.Raw.Number && V.Process.isStillStopped() &&
        int(Number) != findRow("restart_syscall")->number(V.Process.abi()))
      fail("lost track of " + callName(V.Reduced) + " after a signal");
    return restartCall();
  }
  if (V.isLeader() && Phase == Completing) {
    releaseFollowers(nullptr);
    if (std::exchange(IsProbing, false)) {
      V.Process.skip(Result);
      return proceed(V);
    }
  }

  V.readCall(Leader.Process.pid());
  if (V.Made.Entry && V.Made.Entry->has(Affinity))
    Run.releaseProcessors();

  bool MayPass = V.Made.Entry && V.Made.CallAbi == V.Process.abi();
  if (V.Process.FreeFd) {
    if (!MayPass || !V.Made.Entry->has(Alone) ||
        V.originOfCall() != Origin::Loader || concernsShared(V) ||
        !passesAlone(V)) {
      endFreeReading(V);
      V.Process.finishAndRepeat();
    }
    return proceed(V);
  }
  if (MayPass && Owner->Locks && Owner->Locks->claimCall(V))
    return arrive(V, Variant::AtCall);
  if (MayPass && !V.IsReporting && divertBadCall(V)) {
    startReport(V);
    return proceed(V);
  }
  if (MayPass && (openBuffers(V) || (!concernsShared(V) && passesAlone(V))))
    return proceed(V);
  if (V.Made.Entry && V.Made.Entry->How == Policy::Exec &&
      !Owner->Common.HasActed && V.originOfCall() == Origin::Runtime)
    return restartProgram(V);
  if (V.IsReporting)
    return failCallOfHook(V) ? proceed(V) : arrive(V, Variant::Reported);
  relayMessage(V);
  arrive(V, Variant::AtCall);
}

bool Group::passesAlone(Variant &V) {
  const Row &Entry = *V.Made.Entry;
  // One of V's own waits goes on, after an interruption that ran no handler.
  if (Entry.Name == "restart_syscall"sv)
    return true;
  switch (Entry.How) {
  case Policy::Private:
    V.Home->Faults.performAction(V);
    return true;
  case Policy::Absent:
    V.Process.skip(-ENOSYS);
    return true;
  case Policy::Identity:
    if (Entry.Args[0].What == Kind::None) {
      V.Process.skip(Entry.Name == "getpid"sv ? Owner->pid()
                                              : Leader.Process.pid());
    } else {
      V.Process.execute();
      V.Process.setResult(Leader.Process.pid());
    }
    return true;
  default:
    break;
  }
  if (V.Source.Manifest && V.Source.Manifest->Training &&
      V.Raw.Registers[5] == MVX_PRIVATE_CALL_MARK &&
      Entry.How == Policy::Once && Entry.Args[5].What == Kind::None)
    return true;

  Origin From = V.originOfCall();
  if (From == Origin::Runtime && takeMessage(V))
    return true;
  if (V.IsReporting && From == Origin::Program && Entry.has(ViaLibc))
    From = Origin::Runtime;
  std::string Line = Run.Settings.Trace ? printCall(V.Reduced) : "";
  if (!performOwnCall(V, From, Leader.Process.pid()))
    return false;
  // A follower's loader may have yet to open the leader's /proc/self/fd/N.
  if (V.isLeader() && Entry.has(Opens))
    privateDescriptors().forgetFiles();
  if (Run.Settings.Trace)
    Run.trace("[variant " + std::to_string(V.Index) +
              (From == Origin::Loader    ? ", loader] "
               : From == Origin::Runtime ? ", sanitizer] "
                                         : "] ") +
              Line);
  return true;
}

/// Keeps what a sanitizer prints, instead of letting it write.
bool Group::takeMessage(Variant &V) {
  if (V.Made.Entry->Name != "write"sv ||
      V.Home->OwnFiles.contains(V.Made.Args[0]))
    return false;
  uint64_t Size = V.Made.Args[2];
  V.Message += V.Process.fetch(
      V.Made.pointer(1), std::min(Size, MaxMessageSize - V.Message.size()));
  V.Process.skip(std::min(Size, MaxTransfer));
  if (!V.IsReporting && isErrorReport(V.Message))
    startReport(V);
  if (V.Message.size() == MaxMessageSize && V.IsReporting)
    raiseAlarm();
  if (V.Message.size() == MaxMessageSize)
    relayMessage(V);
  return true;
}

void Group::startReport(Variant &V) {
  V.IsReporting = true;
  V.Process.storeNumber(Memory->thread(V.Index) + offsetof(mvx_thread, alone),
                        1, sizeof(uint32_t));
  noteFailure();
}

/// Passes on what a sanitizer printed without finding an error.
void Group::relayMessage(Variant &V) {
  if (!V.Message.empty())
    Run.print(describeNote(V, std::exchange(V.Message, "")));
}

bool Group::anyIsReporting() const {
  return std::ranges::any_of(Members, &Variant::IsReporting);
}

/// What follows is an alarm or the end of the process, and its other threads
/// must not act in the meantime.
void Group::noteFailure() {
  Owner->IsFailing = true;
  for (Group *Thread : Owner->Threads)
    Thread->hold();
}

bool Group::anyHasArrived() const {
  return std::ranges::any_of(Members, &Variant::hasArrived);
}

void Group::arrive(Variant &V, Variant::StateKind State) {
  if (!anyHasArrived() && Waited == 0s) {
    LastCheck = Clock::now();
    ProgressAtCheck = followersProgress();
    Lead = LastCheck - std::clamp(agentsTime(), Departure, LastCheck);
  }
  V.State = State;
  if (State >= Variant::Crashed)
    noteFailure();
  setAway(V, true);
  MayInventName |= V.isLeader() && agentGaveEntropy();
  catchUp();
  if (std::ranges::all_of(Members, &Variant::hasArrived))
    meet();
}

bool Group::agree() const {
  return std::all_of(Members.begin() + 1, Members.end(),
                     [&](const Variant &V) { return isInStep(Leader, V); });
}

void Group::meet() {
  if (passFences() || Owner->End)
    return;
  if (anyIsReporting())
    raiseAlarm();
  if (Owner->IsFailing && !hasFailed())
    return;
  if (Owner->Locks && Owner->Locks->serveLeader(Members))
    return proceed(Leader);
  if (!agree() && !(Owner->Locks && Owner->Locks->isAwaited(Members))) {
    // A thread that has just been killed has no call and no memory to compare.
    if (reconcile() || !std::ranges::all_of(Members, [](const Variant &V) {
          return V.Process.isStillStopped();
        }))
      return;
    if (!agree())
      raiseAlarm();
  }
  Waited = 0s;
  if (Leader.State == Variant::Crashed) {
    if (Owner->Shared)
      landStores();
    return endProcess();
  }
  for (Variant &V : Members) {
    V.LastFault.reset();
    setAway(V, false);
  }
  if (Leader.State == Variant::AtCounter)
    readCounter();
  else if (Leader.State == Variant::AtAtomic)
    executeAtomic();
  else if (!resumeAgentsCall())
    execute();
}

/// Whether V may be the only variant to make its call.
bool Group::isExtra(const Variant &V) const {
  return V.State == Variant::AtCall && V.Made.Entry &&
         V.Made.CallAbi == V.Process.abi() &&
         (V.Made.Entry->has(Incidental) || (MayInventName && isLibcEntropy(V)));
}

/// glibc's temporary names depend on an address. So they differ, and now and
/// then one variant rejects its first number and asks for another. Incidental
/// calls are extras of the same kind. Returns true if some variants were sent
/// on.
bool Group::reconcile() {
  auto IsExtra = [&](const Variant &V) { return isExtra(V); };
  size_t Count = std::ranges::count_if(Members, IsExtra);
  if (Count != 0 && Count != Members.size()) {
    for (Variant &V : Members)
      if (IsExtra(V))
        proceed(V);
    return true;
  }
  for (Variant &V : Members)
    if (MayInventName && !V.isLeader())
      adoptLeadersName(V);
  return false;
}

void Group::adoptLeadersName(Variant &V) {
  const Row *Entry = Leader.Made.Entry;
  if (Leader.State != Variant::AtCall || V.State != Variant::AtCall || !Entry ||
      V.Made.Entry != Entry || !Entry->has(Creates))
    return;
  if (int Flags = Entry->find(Kind::OpenFlags);
      Flags >= 0 && (~Leader.Made.Args[Flags] & (O_CREAT | O_EXCL)))
    return;
  int Index = Entry->find(Kind::Path);
  const std::string *Ours = Leader.Reduced.text(Index);
  const std::string *Theirs = V.Reduced.text(Index);
  if (!Ours || !Theirs || Ours->size() != Theirs->size())
    return;
  // They may differ in one run of letters and digits, which was "XXXXXX".
  size_t At = std::ranges::mismatch(*Ours, *Theirs).in1 - Ours->begin();
  auto IsInvented = [](unsigned char Byte) { return std::isalnum(Byte); };
  while (IsInvented((*Ours)[At]) && IsInvented((*Theirs)[At]))
    ++At;
  if (Ours->substr(At) != Theirs->substr(At))
    return;
  V.Process.write(V.Made.pointer(Index), *Ours);
  V.Reduced = reduce(V.Made, V.Process);
}

std::optional<Clock::time_point> Group::deadline() const {
  if (Owner->End)
    return Owner->End->deadline();
  std::optional<Clock::time_point> First;
  for (auto Due : {lockstepDeadline(), sharedDeadline(), processorsDeadline()})
    if (Due && (!First || *Due < *First))
      First = Due;
  return First;
}

std::optional<Clock::time_point> Group::processorsDeadline() const {
  return Starting ? Starting->deadline() : Processors.deadline();
}

std::optional<Clock::time_point> Group::lockstepDeadline() const {
  if (Phase == Executing && !IsRetired)
    return Expiry.deadline();
  if (Phase != Gathering || Suspended || IsRetired)
    return std::nullopt;
  if (anyHasArrived())
    return LastCheck + CheckInterval;
  if (!Deferred.empty() || Pace.isBehind())
    return DeferredUntil;
  return std::nullopt;
}

void Group::onDeadline() {
  if (Owner->End) {
    if (!IsRetired && &Owner->End->Closer == this)
      endProcess();
    return;
  }
  lookAtShared();
  Clock::time_point Now = Clock::now();
  if (auto Due = processorsDeadline(); Due && Now >= *Due)
    releaseProcessors();
  if (auto Due = lockstepDeadline(); !Due || Now < *Due)
    return;

  if (Phase == Executing)
    Expiry.expire(Leader.Process);
  else if (anyHasArrived())
    onLongWait(Now);
  else
    onSignalOverdue();
  checkForDeaths();
}

bool Group::hasFailed() const {
  return std::ranges::any_of(
      Members, [](const Variant &V) { return V.State >= Variant::Crashed; });
}

/// After an error in one variant, the others get time to crash alike, or to say
/// more: one that lacks the failing check runs on, and reports only what that
/// leads to. It is processor time, since the machine may be busy.
bool Group::hasWaitedAfterError() {
  if (!hasFailed())
    return false;
  Seconds Patience = 1s + (anyIsReporting() ? 2 : 10) * Lead;
  bool AllHadTime = true;
  for (Variant &V : Members) {
    Seconds Used = V.Process.processorTime();
    if (!V.TimeAtError)
      V.TimeAtError = Used;
    AllHadTime &= V.hasArrived() || Used - *V.TimeAtError >= Patience ||
                  (Waited >= Patience && isSleeping(V.Process.pid()));
  }
  return AllHadTime || Waited >= 30 * Patience;
}

void Group::onLongWait(Clock::time_point Now) {
  // Time in which the monitor itself could not run, because the machine or the
  // container was frozen, is not held against a variant.
  Waited += std::min<Seconds>(Now - LastCheck, 5 * CheckInterval);
  LastCheck = Now;
  if (catchUp())
    Waited = 0s;
  // A follower that is working through the calls in the ring is on its way.
  if (uint32_t Progress = followersProgress();
      !agent::hasReached(ProgressAtCheck, Progress) && !Owner->IsFailing) {
    ProgressAtCheck = Progress;
    Waited = 0s;
  }

  Seconds Timeout = Run.Settings.Timeout.value_or(30s + 30 * Lead);
  if (Owner->IsFailing && !hasFailed() && !anyIsReporting())
    return;
  if ((Timeout != 0s && Waited >= Timeout) || hasWaitedAfterError())
    raiseAlarm();

  // A stopped thread gets no signals, and does not join in the suspension of
  // its process, but Ctrl-C and Ctrl-Z must work.
  if (Leader.hasArrived() && Leader.State < Variant::Crashed) {
    SignalSets Sets = readSignalSets(Leader.Process.pid());
    if ((Sets.deliverable() & ~Sets.Caught) ||
        std::ranges::any_of(Owner->Threads, &Group::Suspended)) {
      if (Leader.State == Variant::AtCall)
        Leader.Process.rewind();
      proceed(Leader);
    }
  }
}

void Group::killFollowers() {
  for (Variant &V : Members)
    if (!V.isLeader())
      V.Process.kill();
}

void Group::haltLeader() {
  // In vfork it cannot be interrupted.
  if (Leader.Process.isStillStopped() || Leader.State == Variant::Cloning)
    return;
  Leader.Process.interrupt();
  Leader.Process.wait();
}

void Group::raiseAlarm() {
  Run.holdAll();
  haltLeader();
  for (Variant &V : Members)
    if (!V.Process.isStillStopped() && !V.Process.end())
      V.Process.interrupt();
  Run.stop([&] { return describeAlarm(Members, Waited); });
}

} // namespace mvx::monitor
