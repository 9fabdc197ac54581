//===- Replicate.cpp - Executing an agreed call, and sharing its results --===//

#include "runtime/monitor/BufferCheck.h"
#include "runtime/monitor/DescriptorHints.h"
#include "runtime/monitor/Guard.h"
#include "runtime/monitor/LockDelegation.h"
#include "runtime/monitor/OwnCalls.h"
#include "runtime/monitor/Relatives.h"
#include "runtime/monitor/Report.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"
#include "runtime/syscalls/Layout.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <cstring>
#include <fcntl.h>
#include <linux/close_range.h>
#include <ranges>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr Remote Unmapped{1};

void Group::execute() {
  const Row *Entry = Leader.Made.Entry;
  if (!Entry || Entry->How == Policy::Refuse ||
      Leader.Made.CallAbi != Leader.Process.abi()) {
    if (Owner->Shared)
      landStores();
    if (Leader.Process.isStillStopped())
      refuse(describeRefusal(Leader));
    return;
  }

  forgetDescriptors();
  reviewProcessors();
  if (Entry->has(Affinity))
    Run.releaseProcessors();

  Pace.noteMeeting(Entry, !Deferred.empty());
  if (Entry->has(Resumes))
    if (std::optional<siginfo_t> Tick = Pace.takeMissedAtReturn())
      Deferred.push_back(*Tick);
  // These calls could make a signal that came before them fatal, or lose it.
  if ((Entry->How == Policy::Exit || Entry->How == Policy::Exec ||
       (Entry->How == Policy::Each && !Entry->has(Resumes))) &&
      canDeliverDeferred()) {
    for (Variant &V : Members)
      V.Process.rewind();
    return deliverDeferred();
  }

  Owner->Common.HasActed |= Entry->How != Policy::Each;
  if (executeShared())
    return;
  if (Entry->How == Policy::Exit)
    return exit();
  if (Entry->How == Policy::Exec)
    return executeProgram();
  if (Entry->How == Policy::Clone)
    return makeChild();
  if (Owner->Shared && LockDelegation::isRequest(Leader.Made)) {
    if (auto Alarm = LockDelegation::compareRequests(Members, *Owner->Shared))
      Run.stop([&] { return *Alarm; });
    if (!Owner->Locks)
      Owner->Locks = std::make_shared<LockDelegation>();
    return visit(Owner->Locks->perform(Members, *Owner->Shared));
  }
  if (Entry->How == Policy::Meet)
    return visit(0);
  if (makeEventTables())
    return;
  if (Entry->How == Policy::Deny)
    return answerAll(-Entry->Error);
  if (aimsAtMonitor(Leader))
    return answerAll(-ESRCH);
  if (auto Index = Leader.Reduced.Oversized) {
    // With a bad pointer in its place, the kernel still chooses the error.
    if (!Leader.Process.fetch(Unmapped, 1).empty())
      return answerAll(-EFAULT);
    changeArgument(*Index, Unmapped.Value);
  }

  if (Leader.namesOwnExecutable(Owner->pid()))
    return onResult(Leader.callOnOriginal());
  if (auto Set = setLimitOfAllVariants(Leader.Process, Leader.Made, Run))
    return onResult(*Set);
  registerEvent();
  rememberQueuedValue();
  CallStart = Clock::now();
  enterCall();
}

void Group::changeArgument(unsigned Index, uint64_t Value) {
  ChangedArgument = Index;
  Leader.Process.setArgument(Index, Value);
}

void Group::restartCall() {
  using namespace std::chrono;
  const Call &Made = Leader.Made;
  // A signal that is pending, even an ignored one, makes these start again.
  if (Made.Entry->How == Policy::Clone)
    return makeChild();
  if (Made.Entry->How == Policy::Exec)
    return executeProgram();
  if (Expiry.learn(Leader, CallStart))
    return awaitRestart();
  if (Rest.hasBegun())
    Rest.aim(Leader.Process);
  nanoseconds Spent = Clock::now() - CallStart;
  if (Leader.Reduced.Oversized)
    changeArgument(*Leader.Reduced.Oversized, Unmapped.Value);
  if (int Index = Made.Entry->find(Kind::Milliseconds);
      Index >= 0 && int(Made.Args[Index]) > 0)
    changeArgument(
        Index, std::max<int64_t>(0, int(Made.Args[Index]) -
                                        floor<milliseconds>(Spent).count()));
  if (int Index = Made.Entry->find(Kind::TimeLimit);
      Index >= 0 && Made.Args[Index]) {
    const Layout &Time =
        Layout::get(Made.Entry->Args[Index].Layout, Made.CallAbi);
    std::vector<int64_t> Limit =
        Time.values(Leader.Process.fetch(Made.pointer(Index), Time.size()));
    Limit.resize(2);
    Limit[0] -= floor<seconds>(Spent).count();
    Limit[1] -= (Spent % 1s).count();
    if (Limit[1] < 0)
      Limit = {Limit[0] - 1, Limit[1] + std::nano::den};
    std::string Left;
    for (int64_t Field : Limit[0] < 0 ? std::vector<int64_t>(2) : Limit)
      Left.append(reinterpret_cast<char *>(&Field), Time.size() / 2);
    Leader.Process.write(Memory->spare(0), Left);
    // i386's ipc has the timeout of semtimedop last.
    bool IsInIpc = Made.Entry->number(Made.CallAbi) == NoNumber;
    changeArgument(IsInIpc ? MaxArguments - 1 : Index, Memory->spare(0).Value);
  }
  enterCall();
}

/// The leader has been set back to make its call again.
void Group::awaitRestart() {
  Phase = Interrupted;
  proceed(Leader);
}

/// Returns true if the leader goes on with a call that was woken for nothing.
/// Otherwise Value becomes the result of the whole.
bool Group::continueTransfer(int64_t &Value) {
  auto WasWokenInVain = [&] {
    SignalSets Sets = Leader.Home->Faults.setsOf(Leader);
    return !(Sets.deliverable() & Sets.Caught) &&
           (Sets.deliverable() || std::exchange(MayHaveTrap, false));
  };
  if (Value > 0)
    MayHaveTrap |= Expiry.noteProgress();
  if (Rest.hasBegun()) {
    bool IsFinished = Rest.count(Leader, Value);
    bool IsCutShort = Value > 0 || Value == -EINTR || isInterruption(Value);
    if (Rest.isComplete() ||
        (!IsFinished && !(IsCutShort && WasWokenInVain()))) {
      Leader.Process.setResult(Value = Rest.total());
      MayHaveSignal = true;
      return false;
    }
  } else if (!Remainder::isShort(Leader, Value)) {
    return false;
  } else if (!WasWokenInVain() || !Rest.begin(Leader, Value)) {
    MayHaveSignal = true;
    return false;
  }
  Leader.Process.rewind();
  awaitRestart();
  return true;
}

void Group::answerAll(int64_t Value) {
  refreshShared();
  if (Run.Settings.Trace)
    Run.trace(printOutcome(Leader.Made, Leader.Reduced, Value));
  Departure = Clock::now();
  for (Variant &V : Members) {
    V.Process.skip(Value);
    proceed(V);
  }
}

void Group::enterCall() {
  useAlias();
  hideMonitorFromWait(Leader.Process, Leader.Made);
  if (std::optional<int64_t> Placed = Leader.Process.executePlaced())
    return onResult(*Placed);
  requeueDeferred();
  Phase = Executing;
  Leader.State = Variant::Running;
  Leader.Process.resumeToResult();
}

void Group::onResult(int64_t Value) {
  const Row &Entry = *Leader.Made.Entry;
  if (int64_t Amended = Expiry.amend(Value); Amended != Value)
    Leader.Process.setResult(Value = Amended);
  if (continueTransfer(Value))
    return;
  Result = Entry.has(Resumes) ? 0 : Value;
  if (auto Index = std::exchange(ChangedArgument, std::nullopt))
    Leader.Process.setArgument(*Index, Leader.Raw.Registers[*Index]);

  if (opensPath(Entry) && !isError(Result) && !admitOpened(Leader, Result))
    Leader.Process.finish(Result = -EACCES);

  bool MayBeSignalled = std::exchange(MayHaveSignal, false) ||
                        Entry.has(Signals) || Result == -EINTR ||
                        Result == -EPIPE || Result == -EFBIG;
  SignalSets Sets;
  if (MayBeSignalled && !isInterruption(Result))
    Sets = Leader.Home->Faults.setsOf(Leader);
  // A traced process is woken even by signals that it ignores. Calls that never
  // restart, such as epoll_wait, must not fail because of those, nor because of
  // one that another thread has taken since.
  bool IsContested = Owner->Threads.size() > 1;
  if (Result == -EINTR && !Entry.has(Closes) &&
      (Sets.deliverable() || std::exchange(MayHaveTrap, false) ||
       IsContested)) {
    Result = RestartUnlessHandled;
    Leader.Process.setResult(Result);
    if (!Sets.deliverable())
      Leader.Process.interrupt();
  }

  if (Run.Settings.Trace)
    Run.trace(printOutcome(Leader.Made, Leader.Reduced, Result));
  noteEffects();
  hideAttachments();
  forgetClosedFiles();
  if (mayCloseOutlet(Leader.Made))
    Run.reviewConsole();
  for (Variant &V : Members)
    if (!V.isLeader() && Entry.How == Policy::Once)
      replicateOutputs(V);
  if (Entry.has(Signals) && Entry.How == Policy::Each)
    Leader.BlockedSignals = Leader.Process.signalMask();
  if (Entry.has(Resumes)) {
    Pace.noteReturn(Members, unseenProgress());
    if (Pace.isBehind())
      DeferredUntil = Clock::now() + SignalPace::CatchUpInterval;
  }
  translateSignalFile(Result);
  confirmEvent();
  for (Variant &V : Members) {
    translateEvents(V, Result);
    markOutputsInitialized(V, Result);
  }
  refreshShared();

  // Another thread may take a signal that was sent to the whole process. A
  // probe tells, but only after a call that returns to its own instruction.
  if (IsContested && Entry.has(Resumes))
    Sets.Pending = Sets.PendingHere;
  if (isInterruption(Result)) {
    Phase = Interrupted;
  } else if (Sets.deliverable() & Sets.Caught) {
    Phase = Completing;
    IsProbing = IsContested && !Entry.has(Resumes);
    if (IsProbing)
      Leader.Process.armProbe();
  } else {
    releaseFollowers(nullptr);
  }
  proceed(Leader);
}

void Group::noteEffects() {
  const Row &Entry = *Leader.Made.Entry;
  const Arguments &Args = Leader.Made.Args;
  MayInventName = Entry.has(Entropy) ||
                  (Entry.has(Creates) && Result == -EEXIST) ||
                  (Entry.has(Resumes) && WasInventingName);
  WasInventingName &= !Entry.has(Creates) || isError(Result);
  if (isError(Result))
    return;
  rememberTimerValue();
  hintAtNewDescriptors(Leader);
  if (Entry.has(Replaces) && Args[1] == STDERR_FILENO)
    Owner->Common.ErrorFile =
        Outlet{&Leader.Process, Owner->Common.ErrorFile}.afterRedirection();
  if (opensView(Leader))
    Leader.Home->Views[Result] = Result;
}

/// A number that the program has closed or replaced is no variant's own.
void Group::forgetClosedFiles() {
  const Row &Entry = *Leader.Made.Entry;
  const Arguments &Args = Leader.Made.Args;
  bool IsRange = Entry.has(ClosesRange) && !(Args[2] & CLOSE_RANGE_CLOEXEC);
  if (!Entry.has(Closes) &&
      ((!Entry.has(Replaces) && !IsRange) || isError(Result)))
    return;
  uint32_t First = Args[Entry.has(Replaces) ? 1 : 0];
  uint32_t Last = IsRange ? Args[1] : First;
  auto IsClosed = [&](const auto &File) {
    return uint32_t(File.first) >= First && uint32_t(File.first) <= Last;
  };
  std::erase_if(Leader.Home->OwnFiles, [&](const auto &File) {
    return IsClosed(File) || IsClosed(std::pair(File.second.Contents, 0));
  });
  for (Variant &V : Members)
    std::erase_if(V.Home->Views, IsClosed);
}

/// What each variant has at Offset in the structure behind an argument.
static std::vector<uint64_t> valuesOf(const Variants &Members, unsigned Index,
                                      unsigned Offset, unsigned Size) {
  std::vector<uint64_t> Values;
  for (const Variant &V : Members)
    Values.push_back(
        V.Process.fetchNumber(V.Made.pointer(Index) + Offset, Size));
  return Values;
}

/// This precedes the call, since the signal's receiver may reach the monitor
/// before its sender returns.
void Group::rememberQueuedValue() {
  const Call &Made = Leader.Made;
  for (unsigned I = 0; I != MaxArguments; ++I) {
    const Argument &Arg = Made.Entry->Args[I];
    if (!Arg.isPointer() || !Arg.isInput() || !Made.Args[I] ||
        Arg.What == Kind::Notification)
      continue;
    if (auto Cookie = Layout::get(Arg.Layout, Made.CallAbi).cookie();
        Cookie && Cookie->Code == 'c')
      Owner->Common.SignalValues.rememberQueued(
          valuesOf(Members, I, Cookie->Offset, Cookie->Size));
  }
}

void Group::rememberTimerValue() {
  const Call &Made = Leader.Made;
  if (int Index = Made.Entry->find(Kind::Notification);
      Index >= 0 && Made.Args[Index])
    Owner->Common.SignalValues.rememberTimer(
        Leader.Process.fetchNumber(Made.pointer(Index + 1), 4),
        valuesOf(Members, Index, 0, wordSize(Made.CallAbi)));
}

void Group::replicateOutputs(Variant &V) {
  if (auto Index =
          copyOutputs(Leader.Made, Leader.Process, V.Made, V.Process, Result);
      Index && Leader.Process.isStillStopped() && V.Process.isStillStopped())
    Run.stop([&] { return describeBadOutput(V, *Index); });
  if (isError(Result))
    return;

  for (unsigned I = 0; I != MaxArguments; ++I) {
    const Argument &Arg = V.Made.Entry->Args[I];
    if (Arg.What != Kind::Buffer || Arg.isInput() || !V.Made.Args[I])
      continue;
    const Layout &Element = Layout::get(Arg.Layout, V.Made.CallAbi);
    if (!Element.cookie() || Element.cookie()->Code != 'c')
      continue;
    auto [Code, Offset, Size] = *Element.cookie();
    Remote Info = V.Made.pointer(I);
    uint64_t Ours = V.Process.fetchNumber(Info + Offset, Size);
    uint64_t Theirs = Owner->Common.SignalValues.translate(
        V.Process.fetchNumber(Info + offsetof(siginfo_t, si_code), sizeof(int)),
        Ours, V.Index);
    if (Theirs != Ours)
      V.Process.storeNumber(Info + Offset, Theirs, Size);
  }
}

/// All have the leader's results. If these are Size bytes from a signalfd, each
/// follower gets its own values.
void Group::translateSignalFile(int64_t Size) {
  const Row &Entry = *Leader.Made.Entry;
  if (Size <= 0 || Size % sizeof(signalfd_siginfo) != 0 ||
      Entry.Args[0].What != Kind::Fd || Entry.Args[1].Flow != Direction::Out ||
      !isSignalFile(Leader, Leader.Made.Args[0]))
    return;
  for (Variant &V : Members | std::views::drop(1)) {
    std::vector<Extent> Parts = dataOf(V);
    std::vector<signalfd_siginfo> Records(Size / sizeof(signalfd_siginfo));
    auto ForEachPart = [&](auto Move) {
      std::span Left(reinterpret_cast<char *>(Records.data()), Size);
      for (Extent Part : Parts) {
        size_t Length = std::min(Part.Size, Left.size());
        Move(Part.Start, Left.data(), Length);
        Left = Left.subspan(Length);
      }
    };
    ForEachPart([&](Remote At, char *Bytes, size_t Length) {
      V.Process.read(At, Bytes, Length);
    });
    for (signalfd_siginfo &Info : Records)
      if (uint64_t Own = Owner->Common.SignalValues.translate(
              Info.ssi_code, Info.ssi_ptr, V.Index);
          Own != Info.ssi_ptr) {
        Info.ssi_ptr = Own;
        Info.ssi_int = int32_t(Own);
      }
    ForEachPart([&](Remote At, char *Bytes, size_t Length) {
      V.Process.write(At, {Bytes, Length});
    });
  }
}

int64_t Group::mapInFollower(Variant &V) {
  constexpr unsigned FdIndex = 4, OffsetIndex = 5;
  Arguments Args = V.Made.Args;
  Descriptor File = (Args[3] & MAP_TYPE) == MAP_PRIVATE
                        ? Leader.Process.borrowFor(Args[FdIndex], O_RDONLY)
                        : Leader.Process.borrow(Args[FdIndex]);
  int64_t Mapped = File ? V.receive(File) : -errno;
  if (!isError(Mapped)) {
    Args[FdIndex] = Mapped;
    if (V.Made.Entry->has(Packed)) {
      Args[OffsetIndex] /= PageSize;
      Mapped = V.Process.inject("mmap2", Args);
    } else {
      Mapped = V.Process.inject(V.Raw.Number, Args);
    }
    V.Process.inject("close", {Args[FdIndex]});
  }
  if (isError(Mapped) && Leader.Process.isStillStopped() &&
      V.Process.isStillStopped())
    fail("cannot repeat " + printCall(V.Reduced) + " in " + V.name() + ": " +
         std::strerror(-Mapped));
  return Mapped;
}

/// A follower's loader must find the same files as the leader's.
void Group::shareFolder(Variant &V) {
  Descriptor Folder(
      open(procPath(Leader.Process.pid(), "cwd").c_str(), O_PATH | O_CLOEXEC));
  uint64_t Fd = Folder ? V.receive(Folder) : -1;
  V.Process.inject("fchdir", {Fd});
  V.Process.inject("close", {Fd});
}

void Group::releaseFollowers(const siginfo_t *Signal) {
  const Row &Entry = *Leader.Made.Entry;
  bool Succeeded = !isError(Result);
  for (Variant &V : Members) {
    if (V.isLeader())
      continue;
    Tracee &Process = V.Process;
    // The signal is delivered when the process leaves the call.
    if (Signal)
      expect(V, *Signal);

    if (Succeeded && Entry.Args[1].Length == Count::Capabilities &&
        Entry.How == Policy::Each) {
      // The header may name the caller, by the leader's ID.
      Remote Id = V.Made.pointer(0) + sizeof(uint32_t);
      std::string Named = Process.fetch(Id, sizeof(pid_t));
      Process.storeNumber(Id, 0, sizeof(pid_t));
      Process.execute();
      Process.write(Id, Named);
    } else if (Succeeded && Entry.How == Policy::Each) {
      // It executes the call as it stands.
      foreseeSignalMask(V);
    } else if (Succeeded && Entry.How == Policy::Map) {
      Process.finish(mapInFollower(V));
    } else if (Succeeded && Entry.has(ChangesFolder)) {
      shareFolder(V);
      Process.finish(Result);
    } else if (Succeeded && opensView(Leader)) {
      V.Home->Views[Result] = Process.execute();
      Process.setResult(Result);
    } else if (isInterruption(Result)) {
      // Leave it as the leader was left, so that the kernel makes the same
      // choice between EINTR and a restart, under the same mask.
      if (Remote Mask = waitMask(V.Made, Process))
        Process.inject("rt_sigsuspend", {Mask.Value, sizeof(uint64_t)});
      else
        Process.inject("getpid", {});
      Process.finish(Result);
    } else {
      Process.skip(Result);
    }
    proceed(V);
  }
  Expiry = {};
  if (Rest.hasBegun())
    Rest = {};
  Phase = Gathering;
  Departure = Clock::now();
}

} // namespace mvx::monitor
