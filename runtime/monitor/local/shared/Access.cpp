//===- Access.cpp - Shared mappings in one thread's lockstep --------------===//

#include "runtime/monitor/local/shared/Access.h"
#include "runtime/monitor/local/shared/AtomicStops.h"
#include "runtime/syscalls/Buffers.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// The processor time after which variants that do not meet may be polling.
constexpr auto LookInterval = 20ms;

/// The variant makes its call again, without the injected ones.
static void repeatCall(Variant &V) {
  if (V.Process.isInjecting())
    V.Process.finish(0);
  V.Process.rewind();
}

static bool isInjecting(const Variants &Members) {
  return std::ranges::any_of(
      Members, [](const Variant &V) { return V.Process.isInjecting(); });
}

void SharedAccess::callForAttention() {
  if (!Shared)
    return;
  // A thread that wakes from a call must find the pages up to date which
  // another has opened meanwhile.
  bool IsThreaded = !Shared->isEmpty() && Owner.Threads.size() > 1;
  bool IsActive = Shared->isActive();
  for (Group *Next : Owner.Threads)
    if (Next->Areas) {
      bool HasNews = Shared->MayStore && !Next->Areas->leader().orders_barriers;
      Next->Areas->setAttention(MVX_ATTENTION_SHARED, IsActive || HasNews);
      Next->Areas->setAttention(MVX_ATTENTION_MAPPED, IsThreaded);
    }
}

void SharedAccess::announce() {
  if (Shared && Shared->MayStore)
    Thread.Areas->leader().orders_barriers = 1;
  callForAttention();
}

std::optional<Request::KindType> SharedAccess::onFault(Variant &V,
                                                       siginfo_t &Info) {
  if (!Shared || Info.si_signo != SIGSEGV)
    return std::nullopt;
  auto Address = reinterpret_cast<uint64_t>(Info.si_addr);
  std::vector<Piece> Found = Shared->find(V.Index, {Address, Address + 1});
  bool IsAtPage = Info.si_code == SEGV_ACCERR && !Found.empty() &&
                  Found[0].Whole->Access != PROT_NONE;
  if (!IsAtPage &&
      (Info.si_code != SI_KERNEL || !Shared->wiresOf(V).find(V.Process.ip())))
    return std::nullopt;
  undoForcedSignal(V, SIGSEGV);
  if (auto Kind = onAtomicInstruction(Thread, V, IsAtPage); Kind || !IsAtPage)
    return Kind.value_or(Request::None);

  if (!Shared->isActive())
    Shared->NextLook = Clock::now() + LookInterval;
  Shared->detour(V);
  SharedMemory::Opening Outcome = Shared->open(V, Found[0], true);
  V.Process.endDetour();
  callForAttention();
  if (Outcome == SharedMemory::BeyondEnd) {
    Info.si_signo = SIGBUS;
    Info.si_code = BUS_ADRERR;
    // Only the signal stop itself can deliver another signal.
    if (V.Process.signalInfo().si_signo != SIGSEGV)
      return Request::None;
    V.Process.setSignalInfo(Info);
    return std::nullopt;
  }
  if (Outcome == SharedMemory::WasOpen && Shared->faultsAgain(V))
    return std::nullopt;
  return Request::None;
}

bool SharedAccess::openBuffers(Variant &V) {
  if (!Shared)
    return false;
  bool HasAny = false;
  // A new library's atomic instructions must not find a page open.
  if (V.originOf(V.Raw.Ip) == Origin::Loader &&
      V.originOfCall() == Origin::Loader) {
    Shared->wiresOf(V).noteLoading();
    if (Shared->canClose())
      Shared->closeWritable(V);
    else
      Shared->wiresOf(V).set(V);
  }
  std::vector<Extent> Buffers = findBuffers(V.Made, V.Process);
  // Only mincore fills more than a page: a byte for each of its own pages.
  uint64_t Most = V.Made.Entry->Name == "mincore"sv ? V.Raw.Registers[1] : 0;
  for (unsigned I = 0; V.Made.Entry->has(Fills) && I != MaxArguments; ++I)
    Buffers.push_back({{V.Raw.Registers[I]}, PageSize + Most / PageSize});
  for (Extent Buffer : Buffers)
    for (const Piece &Next : Shared->find(
             V.Index, {Buffer.Start.Value, Buffer.Start.Value + Buffer.Size})) {
      HasAny = true;
      if (Next.Whole->Access != PROT_NONE)
        Shared->open(V, Next, false);
    }
  Shared->pin(V, HasAny);
  if (!V.Process.isInjecting())
    return false;
  callForAttention();
  repeatCall(V);
  return true;
}

bool SharedAccess::concerns(Variant &V) {
  if (!Shared)
    return false;
  std::string_view Name = V.Made.Entry->Name;
  // A loop that polls. With threads, it may turn more often in some variants.
  if (Name == "sched_yield")
    return Owner.Threads.size() == 1 && V.originOfCall() == Origin::Program;

  Targets Aim(V.Made);
  if (V.isLeader() &&
      (Shared->isAlias(Aim.Used) || Shared->isAlias(Aim.Replaced)))
    refuse(V.name() + " called " + callName(V.Asked.Reduced) +
           " on memory that belongs to the monitor");
  if (Shared->find(V.Index, Aim.Used).empty() &&
      Shared->find(V.Index, Aim.Replaced).empty())
    return false;

  // Sanitizers leave this call out, so it cannot be compared. Pages that are
  // closed can only be locked for when they are used.
  if (Name.starts_with("mlock")) {
    V.Raw.Registers[2] = MLOCK_ONFAULT;
    V.Process.finish(V.Process.inject("mlock2", V.Raw.Registers));
    return false;
  }
  // Other processes can only be waited for on the object itself.
  if (Name.starts_with("futex") && V.Made.Entry->How == Handling::Private) {
    V.markFutex();
    if (V.Made.Entry->How != Handling::Once)
      refuse("the program called futex with operation " +
             hex(V.Raw.Registers[1]) +
             " on a shared mapping, which the monitor does not support");
  }
  return true;
}

std::optional<uint64_t> SharedAccess::aliasOfTarget() const {
  if (Shared)
    for (const Piece &Used : Shared->find(0, Targets(Leader.Made).Used))
      return Used.alias() + (Leader.Made.Args[0] - Used.address(0));
  return std::nullopt;
}

/// Rows say nothing of addresses, nor of the arguments of private calls.
void SharedAccess::compareTargets() {
  std::string_view Name = Leader.Made.Entry->Name;
  Targets Ours(Leader.Made);
  std::vector<Piece> Used = Shared->find(0, Ours.Used),
                     Replaced = Shared->find(0, Ours.Replaced);
  bool HasThird = !Used.empty() && Name.starts_with('m');
  for (Variant &V : Members) {
    Targets Theirs(V.Made);
    if (Shared->find(V.Index, Theirs.Used) != Used ||
        Shared->find(V.Index, Theirs.Replaced) != Replaced ||
        (HasThird &&
         uint32_t(V.Made.Args[2]) != uint32_t(Leader.Made.Args[2])) ||
        (Name == "mremap" && uint32_t(V.Made.Args[3] ^ Leader.Made.Args[3])))
      Thread.Run.stop([&] { return describeTargets(Members, *Shared); });
  }
}

/// Whether the thread has no stores under way that only some variants have
/// made.
static bool isQuiet(const Group &Thread) {
  if (Thread.Phase != Group::Gathering)
    return Thread.Phase == Group::Executing &&
           !Thread.Owner->Shared->isPinned(Thread.Leader);
  return std::ranges::all_of(Thread.Members, [](const Variant &V) {
    return V.isRunning() && V.isAsleep();
  });
}

/// A difference is final when each other thread is quiet, or has been in step
/// since it appeared.
bool SharedAccess::isFinal(const Dispute &Found) {
  if (Shared->Doubt != Found) {
    Shared->Doubt = Found;
    Shared->Suspects = {Owner.Threads.begin(), Owner.Threads.end()};
  }
  Shared->Suspects.erase(&Thread);
  bool AllQuiet = true, AllCleared = true;
  for (const Group *Other : Owner.Threads)
    if (Other != &Thread) {
      AllCleared &= !Shared->Suspects.contains(Other);
      AllQuiet = AllQuiet && isQuiet(*Other);
    }
  if (Owner.Threads.size() == 1 || AllCleared)
    return true;
  if (!AllQuiet)
    return false;
  // A thread may have finished its stores, and fallen asleep, only just now.
  return Shared->findDispute(Members) == Found;
}

void SharedAccess::raiseAlarmIf(const std::optional<Dispute> &Found) {
  if (Found)
    Thread.Run.stop([&] { return describeDispute(Members, *Found); });
}

void SharedAccess::land() {
  if (!Shared)
    return;
  Shared->NextLook = Clock::now() + LookInterval;
  Shared->TimesAtLook.clear();
  if (!Shared->isActive())
    return;
  if (std::optional<Dispute> Found = Shared->findDispute(Members); !Found)
    Shared->Doubt.reset();
  else if (isFinal(*Found))
    raiseAlarmIf(Found);
  Shared->land(Members);
}

/// A call that only meets may ask for an atomic operation or a lock.
SharedAccess::Service SharedAccess::serveMeeting() {
  if (Range Operand = Targets(Leader.Made).Used; Operand.End) {
    std::vector<Piece> Used = Shared->find(0, Operand);
    return {Answer, Used.empty() ? 0 : meetForAtomic(Thread, Used[0])};
  }
  callForAttention();
  if (!LockDelegation::isRequest(Leader.Made))
    return {NotShared};
  if (auto Alarm = LockDelegation::compareRequests(Members, *Shared))
    Thread.Run.stop([&] { return *Alarm; });
  if (!Owner.Locks)
    Owner.Locks = std::make_shared<LockDelegation>();
  return {Visit, Owner.Locks->perform(Members, *Shared)};
}

SharedAccess::Service SharedAccess::serve() {
  const Row &Entry = *Leader.Made.Entry;
  std::string_view Name = Entry.Name;
  if (Shared) {
    compareTargets();
    // After a truncation, pages beyond the end must fault again.
    Targets Aim(Leader.Made);
    if (Shared->isActive() && Shared->canClose() &&
        (Name.find("truncate") != Name.npos ||
         Shared->isIdle(Owner.Output && Owner.Output->hasBeenBusy()) ||
         Entry.How == Handling::Clone))
      Shared->close(Members);
    land();
    raiseAlarmIf(Shared->findDispute(Members, Shared->find(0, Aim.Replaced)));
    if (Entry.How == Handling::Meet && !isInjecting(Members))
      return serveMeeting();
  }

  MemoryCall Performed(Members, Owner.Shared);
  MemoryCall::Outcome Outcome =
      Entry.How == Handling::Meet ? MemoryCall::NotShared : Performed.perform();
  if (!Shared && Outcome == MemoryCall::NotShared)
    return {NotShared};
  if (Name == "sched_yield")
    Outcome = MemoryCall::Done;
  // Another thread has removed the region meanwhile.
  if (Outcome == MemoryCall::NotShared && Entry.How == Handling::Private &&
      Shared->find(0, Targets(Leader.Made).Used).empty())
    Outcome = MemoryCall::Repeat;
  if (Outcome == MemoryCall::NotShared && !isInjecting(Members)) {
    callForAttention();
    return {NotShared};
  }

  if (!Performed.Unsupported.empty())
    Thread.Run.noteUnsupported(Performed.Unsupported, -Performed.resultFor(0));
  else if (Outcome == MemoryCall::Done)
    Thread.traceResult(Performed.resultFor(0));
  for (Variant &V : Members)
    if (Outcome != MemoryCall::Done)
      repeatCall(V);
    else if (V.Process.isInjecting())
      V.Process.finish(Performed.resultFor(V.Index));
    else
      V.Process.skip(Performed.resultFor(V.Index));
  refresh();
  return {Done};
}

void SharedAccess::refresh() {
  if (!Shared)
    return;
  Shared->refresh();
  Shared->NextLook = Clock::now() + LookInterval;
  announce();
}

namespace {
/// The leader's memory, in which a write only marks what is shared.
struct Marker final : Memory {
  Marker(const Tracee &Process, SharedMemory &Shared)
      : Process(Process), Shared(Shared) {}

  size_t read(Remote From, char *To, size_t Size) const override {
    return Process.read(From, To, Size);
  }
  size_t write(Remote To, std::string_view Bytes) override {
    for (auto [Whole, Offsets] :
         Shared.find(0, {To.Value, To.Value + Bytes.size()}))
      Whole->Copies->markStored(Offsets);
    return Bytes.size();
  }

  const Tracee &Process;
  SharedMemory &Shared;
};
} // namespace

void SharedAccess::landOutputs(int64_t Result) {
  if (Shared && Shared->isPinned(Leader) &&
      Leader.Made.Entry->How == Handling::Once) {
    Marker Outputs(Leader.Process, *Shared);
    deliver(Leader.reply(Result), Leader.Made, Outputs);
    Shared->land(Members);
  }
  refresh();
}

void SharedAccess::hideAttachments(int64_t Result) {
  const Call &Made = Leader.Made;
  int Command = Made.Args[1] & 0xff;
  if (Made.Entry->Name != "shmctl"sv || isError(Result) ||
      (Command != IPC_STAT && Command != SHM_STAT && Command != SHM_STAT_ANY))
    return;
  int Id = Command == IPC_STAT ? Made.Args[0] : Result;
  unsigned Word = wordSize(Made.CallAbi);
  Remote Count = Made.pointer(2) + archOf(Made.CallAbi).AttachCountOffset;
  Remote Last{Count.Value - sizeof(pid_t)};
  Tracee &Process = Leader.Process;
  Process.storeNumber(Count,
                      Process.fetchNumber(Count, Word) -
                          SharedMemory::countAttachments({-1, Id}),
                      Word);
  if (pid_t(Process.fetchNumber(Last, sizeof(pid_t))) == getpid())
    Process.storeNumber(Last, Owner.pid(), sizeof(pid_t));
}

std::optional<Clock::time_point> SharedAccess::deadline() const {
  if (!Shared || !Shared->isActive() || Thread.Phase != Group::Gathering ||
      Thread.IsSuspended || Owner.IsFailing ||
      std::ranges::any_of(Members,
                          [](const Variant &V) { return !V.isRunning(); }))
    return std::nullopt;
  return Shared->NextLook;
}

/// Lets variants that poll without a call see other processes, and be seen. It
/// goes by processor time: a variant that was merely kept waiting could be
/// about to read what the others have read already.
void SharedAccess::look() {
  if (auto Due = deadline(); !Due || Clock::now() < *Due)
    return;
  std::vector<Seconds> Times;
  Times.reserve(Members.size());
  for (const Variant &V : Members)
    Times.push_back(V.Process.processorTime());
  if (Shared->TimesAtLook.empty())
    Shared->TimesAtLook = Times;
  Shared->NextLook = Clock::now() + LookInterval;
  Seconds Least = Seconds::max();
  for (const Variant &V : Members)
    Least = std::min(Least, Times[V.Index] - Shared->TimesAtLook[V.Index]);
  if (Least < LookInterval) {
    if (isSleeping(Leader.Process.pid()))
      Shared->NextLook += 10 * LookInterval;
    return;
  }
  Shared->TimesAtLook = Times;
  exchangeIfEqual();
}

void SharedAccess::exchangeIfEqual() {
  if (!Shared || Owner.IsFailing || !Shared->areAlike(Members) ||
      (Owner.Output && !Owner.Output->flush()))
    return;
  Shared->land(Members);
  Shared->refresh();
}

} // namespace mvx::monitor
