//===- Execution.cpp - The leader's call, from start to end ---------------===//

#include "runtime/monitor/local/Execution.h"
#include "runtime/monitor/local/Guard.h"
#include "runtime/monitor/local/Hardening.h"
#include "runtime/monitor/local/Relatives.h"
#include "runtime/monitor/local/Replication.h"
#include "runtime/monitor/local/Seal.h"
#include "runtime/monitor/local/Turns.h"
#include "runtime/monitor/local/Unsupported.h"
#include "runtime/monitor/local/load/Generators.h"
#include "runtime/monitor/local/shared/Access.h"
#include "runtime/syscalls/Shape.h"

namespace mvx::monitor {

using namespace syscalls;

constexpr Remote Unmapped{1};

void Execution::begin() {
  const Row &Entry = *Leader.Made.Entry;
  if (Entry.How == Handling::Meet)
    return visit(0);
  if (Events.makeTables() || Ioctl.makeRoom())
    return Thread.setOut();
  if (Entry.How == Handling::Deny)
    return answer(failUnsupported(Thread));
  if (Entry.has(Hardens))
    return answer(performHardening(Thread));
  if (aimsAtMonitor(Leader))
    return answer(-ESRCH);
  if (Batches *Output = Thread.Owner->Output.get())
    if (std::optional<int64_t> Error = Output->refusal(Leader))
      return answer(*Error);
  if (auto Index = Leader.Asked.Reduced.Oversized) {
    // With a bad pointer in its place, the kernel still chooses the error.
    if (!Leader.Process.fetch(Unmapped, 1).empty())
      return answer(-EFAULT);
    changeArgument(*Index, Unmapped.Value);
  }

  if (Leader.namesOwnExecutable(Thread.Owner->pid()))
    return onResult(Leader.callOnOriginal());
  if (std::optional<int64_t> Fd = openGeneratorSettings(Leader))
    return onResult(*Fd);
  if (auto Set = setForAllVariants(Leader.Process, Leader.Made, Thread.Run))
    return onResult(*Set);
  if (std::optional<unsigned> Index = Events.prepare(Thread.Areas->spare(0)))
    changeArgument(*Index, Thread.Areas->spare(0).Value);
  Replication(Thread).prepare();
  Start = Clock::now();
  enter();
}

bool Execution::takeOverFromAgent() {
  Handover::Unfinished Left = Thread.Agents.takeOver();
  if (Left.Result) {
    visit(*Left.Result);
  } else if (Left.WasInterrupted) {
    Start = Thread.Agents.lastTime();
    restart();
  }
  return Left.Result || Left.WasInterrupted;
}

void Execution::changeArgument(unsigned Index, uint64_t Value) {
  ChangedArgument = Index;
  Leader.Process.setArgument(Index, Value);
}

void Execution::restart() {
  if (Expiry.learn(Leader, Start))
    return awaitRestart();
  if (Rest.hasBegun())
    Rest.aim(Leader.Process);
  if (auto Index = Leader.Asked.Reduced.Oversized)
    changeArgument(*Index, Unmapped.Value);
  shortenTimeouts();
  enter();
}

void Execution::shortenTimeouts() {
  using namespace std::chrono;
  const Call &Made = Leader.Made;
  nanoseconds Spent = Clock::now() - Start;
  if (int Index = Made.Entry->find(Kind::Milliseconds);
      Index >= 0 && int(Made.Args[Index]) > 0)
    changeArgument(
        Index, std::max<int64_t>(0, int(Made.Args[Index]) -
                                        floor<milliseconds>(Spent).count()));
  int Index = Made.Entry->find(Kind::TimeLimit);
  if (Index < 0 || !Made.Args[Index])
    return;
  const Shape &Time = Shape::get(Made.Entry->Args[Index].Fields, Made.CallAbi);
  std::vector<int64_t> Limit =
      Time.values(Leader.Process.fetch(Made.pointer(Index), Time.size()));
  Limit.resize(2);
  Limit[0] -= floor<seconds>(Spent).count();
  Limit[1] -= (Spent % 1s).count();
  if (Limit[1] < 0)
    Limit = {Limit[0] - 1, Limit[1] + std::nano::den};
  std::string Left;
  for (int64_t Field : Limit[0] < 0 ? std::vector<int64_t>(2) : Limit)
    Left += bytesOf(Field).substr(0, Time.size() / 2);
  Remote Spare = Thread.Areas->spare(0);
  Leader.Process.write(Spare, Left);
  // ipc has the timeout of semtimedop last.
  bool IsInIpc = Made.Entry->number(Made.CallAbi) == NoNumber;
  changeArgument(IsInIpc ? MaxArguments - 1 : Index, Spare.Value);
}

void Execution::enter() {
  if (std::optional<uint64_t> Alias = SharedAccess(Thread).aliasOfTarget())
    changeArgument(0, *Alias);
  Inward.aim();
  if (std::optional<Remote> Copy = Ioctl.prepare())
    changeArgument(SizedIoctl::ArgumentIndex, Copy->Value);
  hideMonitorFromWait(Leader.Process, Leader.Made);
  if (std::optional<int64_t> Placed = Leader.Process.executePlaced())
    return onResult(*Placed);
  Thread.requeueDeferred();
  Thread.releaseLeader();
}

/// The leader has been set back to make its call again.
void Execution::awaitRestart() {
  Thread.Phase = Group::Interrupted;
  Thread.proceed(Leader);
}

/// Returns true if the leader goes on with a call that was woken for nothing.
/// Otherwise Value becomes the result of the whole.
bool Execution::continueTransfer(int64_t &Value) {
  auto WasWokenInVain = [&] {
    SignalSets Sets = Leader.signalSets();
    return !(Sets.deliverable() & Sets.Caught) &&
           (Sets.deliverable() || std::exchange(Thread.MayHaveTrap, false));
  };
  if (Value > 0)
    Thread.MayHaveTrap |= Expiry.noteProgress();
  if (Rest.hasBegun()) {
    bool IsFinished = Rest.count(Leader, Value);
    bool IsCutShort = Value > 0 || Value == -EINTR || isInterruption(Value);
    if (Rest.isComplete() ||
        (!IsFinished && !(IsCutShort && WasWokenInVain()))) {
      Leader.Process.setResult(Value = Rest.total());
      Thread.MayHaveSignal = true;
      return false;
    }
  } else if (!Remainder::isShort(Leader, Value)) {
    return false;
  } else if (!WasWokenInVain() || !Rest.begin(Leader, Value)) {
    Thread.MayHaveSignal = true;
    return false;
  }
  Leader.Process.rewind();
  awaitRestart();
  return true;
}

/// Returns the leader's signals, if the call may have met one.
SignalSets Execution::settleSignals() {
  const Row &Entry = *Leader.Made.Entry;
  bool MayBeSignalled = std::exchange(Thread.MayHaveSignal, false) ||
                        Entry.has(Signals) || Result == -EINTR ||
                        Result == -EPIPE || Result == -EFBIG;
  SignalSets Sets;
  if (MayBeSignalled && !isInterruption(Result))
    Sets = Leader.signalSets();
  // Calls that never restart, such as epoll_wait, must not fail because of an
  // ignored signal, nor because of one that another thread has taken since.
  if (Result == -EINTR && !Entry.has(Closes) &&
      (Sets.deliverable() || std::exchange(Thread.MayHaveTrap, false) ||
       Thread.Owner->Threads.size() > 1)) {
    Result = RestartUnlessHandled;
    Leader.Process.setResult(Result);
    if (!Sets.deliverable())
      Leader.Process.interrupt();
  }
  return Sets;
}

void Execution::onResult(int64_t Value) {
  const Row &Entry = *Leader.Made.Entry;
  Inward.count(Value);
  int64_t Amended = Ioctl.finish(Expiry.amend(Value));
  if (Batches *Output = Thread.Owner->Output.get())
    Amended = Output->amend(Leader, Amended);
  if (Amended != Value)
    Leader.Process.setResult(Value = Amended);
  if (isInterruption(Value) && Turns(Thread).isInAbandonedWait())
    Leader.Process.setResult(Value = 0);
  if (continueTransfer(Value))
    return;
  Result = Entry.has(Resumes) ? 0 : Value;
  if (auto Index = std::exchange(ChangedArgument, std::nullopt))
    Leader.Process.setArgument(*Index, Leader.Raw.Registers[*Index]);
  if (opensPath(Entry) && !isError(Result) && !admitOpened(Leader, Result))
    Leader.Process.finish(Result = -EACCES);
  if (Result == 0)
    hideSeal(Leader);
  if (Entry.How == Handling::Map && !isError(Result))
    Result = Replication(Thread).repeatMapping(Result);
  SignalSets Sets = settleSignals();

  Thread.traceResult(Result);
  SharedAccess(Thread).hideAttachments(Result);
  Events.confirm(Result);
  Replication(Thread).share(Result);
  if (Entry.has(Resumes))
    Thread.Signals.noteReturn(Thread.Agents.unseenProgress(), Clock::now());
  SharedAccess(Thread).landOutputs(Result);

  // Another thread may take a signal that was sent to the whole process. A
  // probe tells, but only after a call that returns to its own instruction.
  bool IsContested = Thread.Owner->Threads.size() > 1;
  if (IsContested && Entry.has(Resumes))
    Sets.Pending = Sets.PendingHere;
  if (isInterruption(Result)) {
    Thread.Phase = Group::Interrupted;
  } else if (Sets.deliverable() & Sets.Caught) {
    Thread.Phase = Group::Completing;
    IsProbing = IsContested && !Entry.has(Resumes);
    if (IsProbing)
      Leader.Process.armProbe();
  } else {
    uint32_t Ticket = Turns(Thread).draw();
    releaseFollowers(nullptr, Ticket);
    Turns(Thread).queue(Leader, Ticket);
  }
  Thread.proceed(Leader);
}

void Execution::answer(int64_t Value) {
  Thread.traceResult(Value);
  SharedAccess(Thread).refresh();
  uint32_t Ticket = Turns(Thread).draw();
  for (Variant &V : Thread.Members) {
    if (V.Process.isInjecting())
      V.Process.finish(Value);
    else
      V.Process.skip(V.resultFor(Value));
    Turns(Thread).queue(V, Ticket);
  }
  Thread.setOut();
}

void Execution::visit(int64_t Value) {
  Thread.Signals.noteMeeting(nullptr);
  Replication(Thread).translateSignalFile(Value);
  if (Thread.Signals.canDeliver()) {
    Thread.Run.Inner.restore(Thread.Members, Value);
    SharedAccess(Thread).refresh();
    for (Variant &V : Thread.Members)
      V.Process.skip(V.resultFor(Value));
    return Thread.setOutOrDeliver();
  }
  if (std::exchange(Thread.MayHaveTrap, false) &&
      Remainder::isShort(Leader, Value) && Rest.begin(Leader, Value)) {
    Start = Leader.Home->HasTimeouts ? Thread.Agents.lastTime() : Clock::now();
    Expiry.noteProgress();
    return restart();
  }
  Thread.Run.Inner.restore(Thread.Members, Value);
  // A blocked signal waits in the kernel, where the program can see it.
  Thread.requeueDeferred();
  answer(Value);
}

void Execution::completeWithSignal(const siginfo_t &Info) {
  Thread.traceSignal(Info.si_signo);
  Thread.Meetings.noteHandler();
  if (std::exchange(IsProbing, false))
    Leader.Process.disarmProbe(Result);
  releaseFollowers(&Info);
}

bool Execution::completeWithoutSignal() {
  releaseFollowers(nullptr);
  if (!std::exchange(IsProbing, false))
    return false;
  Leader.Process.skip(Result);
  Thread.proceed(Leader);
  return true;
}

void Execution::releaseFollowers(const siginfo_t *Signal, uint32_t Ticket) {
  for (Variant &V : Thread.Members) {
    if (V.isLeader())
      continue;
    // The signal is delivered when the process leaves the call.
    if (Signal)
      Thread.Signals.expect(V, *Signal);
    Replication(Thread).finishCall(V, Result);
    Turns(Thread).queue(V, Ticket);
    Thread.proceed(V);
  }
  Expiry = {};
  if (Rest.hasBegun())
    Rest = {};
  Thread.Phase = Group::Gathering;
  Thread.Waiting.noteDeparture(Clock::now());
}

} // namespace mvx::monitor
