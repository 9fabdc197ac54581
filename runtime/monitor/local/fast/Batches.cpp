//===- Batches.cpp - The monitor's part in held output --------------------===//

#include "runtime/monitor/local/fast/Batches.h"
#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <atomic>
#include <linux/close_range.h>
#include <linux/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;
using namespace std::literals;

static_assert(DontWait == MSG_DONTWAIT && NoSignal == MSG_NOSIGNAL &&
              MoreToCome == MSG_MORE && TryAgain == -EAGAIN &&
              NoMemory == -ENOMEM && BrokenPipe == -EPIPE &&
              NoBuffers == -ENOBUFS);
static_assert(
    offsetof(TcpState, SegmentSize) == offsetof(tcp_info, tcpi_snd_mss) &&
    offsetof(TcpState, SegmentsInFlight) == offsetof(tcp_info, tcpi_unacked) &&
    offsetof(TcpState, UnsentBytes) == offsetof(tcp_info, tcpi_notsent_bytes));

/// A parcel that is there at two looks in a row has been left lying.
constexpr auto LookInterval = 500us, RetryInterval = 100us;

static Clock::duration reviewInterval(Batching Policy) {
  return Policy == Batching::Busy ? BusyPeriod * 1us : 1s;
}

static uint32_t readMostUnsent() {
  std::string Text =
      readAll(openToRead("/proc/sys/net/ipv4/tcp_notsent_lowat").get());
  return Text.empty() ? UINT32_MAX : std::strtoul(Text.c_str(), nullptr, 10);
}

Batches::Batches(const Family &Owner, std::shared_ptr<ThreadAreas> First,
                 Batching Policy)
    : Owner(Owner), Areas(std::move(First)), Box(Areas->outbox()),
      Policy(Policy) {
  static const uint32_t MostUnsent = readMostUnsent();
  Box.Policy = Policy;
  Box.MostUnsent = MostUnsent;
}

void Batches::inherit(const Batches &Parent) {
  for (uint32_t Fd = 0; Parent.Box.HighestFd && Parent.Box.find(Fd); ++Fd)
    if (const Connection &Known = Parent.Box.Connections[Fd]; Known.IsOwn) {
      Box.adopt(Fd);
      Box.Connections[Fd].Owed = Known.Owed;
    }
}

//===----------------------------------------------------------------------===//
// Sending.
//===----------------------------------------------------------------------===//

const Group *Batches::writerOf(const Parcel &Next) const {
  auto Found = std::ranges::find(Owner.Threads, Next.Writer, [](Group *Any) {
    return Any->Areas ? Any->Areas->thread(0).Value : 0;
  });
  return Found == Owner.Threads.end() ? nullptr : *Found;
}

bool Batches::isAgreed(const Parcel &Next) const {
  const Group *Writer = writerOf(Next);
  return Writer && std::ranges::all_of(Writer->Members, [&](const Variant &V) {
           return V.isLeader() ||
                  hasReached(
                      std::atomic_ref(Writer->Areas->party(V.Index).Progress),
                      Next.Goal);
         });
}

long Batches::send(uint32_t Fd, const char *Bytes, uint32_t Size,
                   uint32_t Flags) {
  Descriptor Socket = Owner.Threads.front()->Leader.Process.borrow(Fd);
  long Result = ::send(Socket.get(), Bytes, Size,
                       Flags & (MSG_MORE | MSG_DONTWAIT | MSG_NOSIGNAL));
  Result = Result >= 0 ? Result : Socket ? -errno : -ENOBUFS;
  if (Result != -EAGAIN && Result != -ENOMEM && Result != -ENOBUFS) {
    Starved.reset();
    return Result;
  }
  // The host is out of memory for sockets. One peer that does not read must not
  // stop the process for ever, and a reset tells both sides of the loss.
  Starved = Starved.value_or(Clock::now());
  if (Clock::now() - *Starved < 10s)
    return Result;
  Starved.reset();
  sockaddr Nobody = {};
  if (connect(Socket.get(), &Nobody, sizeof(Nobody)) != 0)
    failWithErrno("cannot send the program's output");
  return -EPIPE;
}

/// With the lock.
void Batches::sendAgreed() {
  if (!Owner.Threads.empty())
    Box.sendAgreed(*this);
  MayHold = IsOpen || Box.Sent != Box.Held;
}

bool Batches::flush() {
  if (!MayHold || IsSealed || !Box.tryLock())
    return !MayHold;
  sendAgreed();
  bool IsEmpty = Box.Sent == Box.Held;
  Box.unlock();
  return IsEmpty;
}

void Batches::seal() {
  close();
  if (!MayHold || std::exchange(IsSealed, true))
    return;
  // A leader that was killed or stopped may keep the lock.
  for (auto Due = Clock::now() + 100ms; !Box.tryLock(); usleep(100))
    if (Clock::now() > Due)
      return;
  sendAgreed();
}

/// Another thread's write could be held for what the descriptor was before, or
/// until the process may no longer send it.
static bool changesDescriptors(const Variant &Leader) {
  const Row *Entry = Leader.Made.Entry;
  return Entry &&
         (Entry->has(Trait(Replaces | ClosesRange | Hardens)) ||
          Entry->How == Handling::Exec || Entry->How == Handling::Exit);
}

/// Whether the call may overtake what is left of the first Count parcels.
///
/// If a write had to come before it, the followers would have passed that on
/// their way here. So one that is not agreed is no earlier than the call. Its
/// follower may even need a lock of the C library that the caller holds, as in
/// fork.
bool Batches::areConcurrent(const Variant &Leader, uint32_t Count) const {
  const Connection *Peer = connectionOf(Leader.Made);
  if (!Leader.isAt(Request::Call) || changesDescriptors(Leader) ||
      (Peer && Peer->Parcels))
    return false;
  for (uint32_t Left = std::min(Count - Box.Sent, Outbox::MostParcels); Left;
       --Left)
    if (isAgreed(Box.parcel(Count - Left)))
      return false;
  return true;
}

bool Batches::clearWayFor(Group &Thread) {
  if (!Thread.Delayed)
    foresee(Thread.Leader);
  if (MayHold && !IsSealed) {
    Delay &Wait = Thread.Delayed ? *Thread.Delayed : Thread.Delayed.emplace();
    Wait.NextTry = Clock::now() + RetryInterval;
    if (!Box.tryLock())
      return false;
    Wait.Parcels = Wait.Parcels.value_or(Box.Held);
    sendAgreed();
    // This thread's followers have come as far as they can.
    const Parcel &Next = Box.parcel(Box.Sent);
    bool IsClear = Box.hasSent(*Wait.Parcels) ||
                   areConcurrent(Thread.Leader, *Wait.Parcels) ||
                   (writerOf(Next) == &Thread && !isAgreed(Next));
    Box.unlock();
    if (!IsClear)
      return false;
  }
  Thread.Delayed.reset();
  openIfWanted(Thread.Leader);
  return true;
}

//===----------------------------------------------------------------------===//
// Opening and closing.
//===----------------------------------------------------------------------===//

/// Whether threads would have different descriptors, or processes the same.
static bool splitsDescriptors(const Call &Made) {
  std::string_view Name = Made.Entry->Name;
  if (Name == "clone")
    return !(Made.Args[0] & CLONE_FILES) != !(Made.Args[0] & CLONE_THREAD);
  return (Name == "unshare" && (Made.Args[0] & CLONE_FILES)) ||
         (Made.Entry->has(ClosesRange) && (Made.Args[2] & CLOSE_RANGE_UNSHARE));
}

static bool mayPassDescriptors(const Variant &Leader) {
  const Argument &Arg = Leader.Made.Entry->Args[1];
  MessageHeader Header;
  return Arg.isInput() && (Arg.What == Kind::Messages ||
                           (Arg.What == Kind::Message &&
                            Header.read(Leader.Process, Leader.Made.CallAbi,
                                        Leader.Made.pointer(1)) &&
                            Header.Control.Size));
}

void Batches::forgetAll() {
  for (uint32_t Fd = 0; Box.HighestFd && Box.find(Fd); ++Fd)
    Box.Connections[Fd].IsOwn = false;
}

void Batches::foresee(const Variant &Leader) {
  const Call &Made = Leader.Made;
  if (!Leader.isAt(Request::Call) || !Made.Entry)
    return;
  if (splitsDescriptors(Made)) {
    Box.Policy = Policy = Batching::Never;
    Box.IsBarred = true;
  }
  if (Box.IsBarred || changesDescriptors(Leader))
    close();
  if (mayPassDescriptors(Leader))
    forgetAll();
  if (Connection *Peer = connectionOf(Made); Peer && Made.Entry->has(Closes))
    Peer->reset(false);
}

void Batches::openIfWanted(const Variant &Leader) {
  if (!Box.IsWanted || !Leader.isAt(Request::Call) ||
      !connectionOf(Leader.Made))
    return;
  Box.IsWanted = 0;
  if (IsOpen || IsSealed || Policy == Batching::Never ||
      std::ranges::any_of(Owner.Threads, [&](const Group *Thread) {
        return (Thread->Phase != Group::Gathering || Thread->Delayed) &&
               changesDescriptors(Thread->Leader);
      }))
    return;
  // Before Linux 6.9, descriptors can be copied only from a main thread.
  const Tracee &Main = Owner.Threads.front()->Leader.Process;
  if (!hostAllows("pidfd_getfd") || Main.pid() != Owner.pid() ||
      isVeiled(Main.pid()) ||
      !std::ranges::all_of(Owner.Threads,
                           [](const Group *Thread) {
                             return mayHoldOutput(Thread->Leader.Process);
                           }) ||
      !Main.borrow(Leader.Made.Args[0])) {
    Box.Policy = Policy = Batching::Never;
    return;
  }
  HeldAtLook = HeldAtReview = Box.Held;
  NextLook = Clock::now() + LookInterval;
  NextReview = Clock::now() + reviewInterval(Policy);
  std::atomic_ref(Box.IsOpen) = IsOpen = MayHold = true;
}

void Batches::close() { std::atomic_ref(Box.IsOpen) = IsOpen = false; }

std::optional<Clock::time_point> Batches::deadline() const {
  return MayHold && !IsSealed ? std::optional(NextLook) : std::nullopt;
}

void Batches::look() {
  Clock::time_point Now = Clock::now();
  if (!deadline() || Now < NextLook)
    return;
  uint32_t Held = std::atomic_ref(Box.Held);
  if (Now >= NextReview) {
    if (Held - HeldAtReview < (Policy == Batching::Busy ? BusyWrites / 2 : 1))
      close();
    HeldAtReview = Held;
    NextReview = Now + reviewInterval(Policy);
  }
  if (!Box.hasSent(std::exchange(HeldAtLook, Held)) || !IsOpen)
    flush();
  NextLook = Now + LookInterval;
}

//===----------------------------------------------------------------------===//
// What the agent would note of the calls that the monitor executes.
//===----------------------------------------------------------------------===//

Connection *Batches::connectionOf(const Call &Made) const {
  return Box.HighestFd && Made.Entry && Made.Entry->Args[0].What == Kind::Fd
             ? Box.find(Made.Args[0])
             : nullptr;
}

std::optional<int64_t> Batches::refusal(const Variant &Leader) {
  Connection *Peer = connectionOf(Leader.Made);
  if (Peer && Peer->Owed && Leader.Made.Entry->has(Sends))
    return Peer->takeError();
  return std::nullopt;
}

int64_t Batches::amend(Variant &Leader, int64_t Result) {
  const Call &Made = Leader.Made;
  const Row &Entry = *Made.Entry;
  if (isError(Result) && Result != -EINPROGRESS)
    return Result;
  if (Entry.has(MakesSocket))
    Box.adopt(Result);
  if (Entry.has(ClosesRange) && !(Made.Args[2] & CLOSE_RANGE_CLOEXEC))
    for (uint32_t Fd = Made.Args[0];
         Fd <= uint32_t(Made.Args[1]) && Box.find(Fd); ++Fd)
      Box.Connections[Fd].reset(false);
  Connection *Peer = connectionOf(Made);
  if (Connection *Copy = Box.HighestFd ? Box.find(Result) : nullptr;
      Copy && Copy != Peer && Entry.has(Replaces))
    Copy->reset(false);
  if (!Peer)
    return Result;

  // Whatever else a call does to a socket, such as connecting it, is rare.
  Peer->IsExamined &= Entry.has(Trait(Sends | Input));
  if (Peer->Owed && Entry.has(Trait(Copies | Replaces)) &&
      Result != int(Made.Args[0])) {
    Box.adopt(Result);
    if (Connection *Copy = Box.find(Result))
      Copy->Owed = Peer->Owed;
  }
  if (Peer->Owed && Entry.Name == "getsockopt"sv &&
      Made.Args[1] == SOL_SOCKET && Made.Args[2] == SO_ERROR)
    Leader.Process.storeNumber(Made.pointer(3), -Peer->takeError(), 1);
  return Result == 0 && findSource(Entry) == 0 ? Peer->takeError() : Result;
}

} // namespace mvx::monitor
