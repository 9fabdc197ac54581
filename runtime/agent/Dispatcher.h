//===- Dispatcher.h - The leader's agent holds and sends output -*- C++ -*-===//
//
// Outbox.h has the idea.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_DISPATCHER_H
#define MVX_AGENT_DISPATCHER_H

#include "runtime/agent/Machine.h"

namespace mvx::agent {

/// What a call would send, in the ring: one run of bytes, or pieces as a Codec
/// writes those of a vector.
struct Payload {
  const char *Start;
  uint32_t Size, Pieces;

  static constexpr uint32_t Heading = 2 * sizeof(long);

  void copyTo(char *To) const {
    if (!Pieces)
      agentCopy(To, Start, Size);
    const char *From = Start + Heading;
    for (uint32_t I = 0; I != Pieces; ++I) {
      uint32_t Part = OwnMemory::load(uintptr_t(From - sizeof(long)), 4);
      agentCopy(To, From, Part);
      To += Part;
      From += Part + Heading;
    }
  }
};

/// One thread's view of its process's outbox.
class Dispatcher {
public:
  Dispatcher(Outbox &Box, const mvx_thread &Thread)
      : Box(Box), Thread(Thread),
        Attention(at<mvx_leader_area>(Thread.leader)->attention) {}

  /// Whether a read returns at once, and with nothing that is held.
  bool canOvertake(uint32_t Fd) {
    Connection &Reader = examine(Fd);
    return !Reader.MayBlock && !Box.mayBeFor(Reader);
  }

  /// Counts a write while the outbox is closed. Returns true if the call should
  /// go to the monitor, which will open it.
  [[gnu::noinline]] bool asksToOpen(uint32_t Fd) {
    if (Box.Policy == Batching::Never)
      return false;
    if (Box.Policy == Batching::Busy) {
      if (++Box.Writes % BusyWrites)
        return false;
      uint32_t Now = inMicroseconds(readClock()), Before = Box.TimeOfCount;
      if (Box.TimeOfCount = Now; Now - Before > BusyPeriod)
        return false;
    }
    return examine(Fd).Room && (Box.IsWanted = true);
  }

  /// Returns false unless the kernel is sure to take all of the bytes.
  [[gnu::noinline]] bool hold(Parcel Label, Payload Data) {
    Connection &Peer = examine(Label.Fd);
    if (!Peer.Room || !lock())
      return false;
    bool IsSure = peek(Box.IsOpen) && Peer.IsOwn && !Peer.Owed &&
                  Box.hasRoomFor(Data.Size) &&
                  (Peer.Parcels || measureRoom(Label.Fd)) &&
                  costOf(Data.Size, Peer.SegmentSize) <= Peer.RoomLeft;
    if (IsSure) {
      Peer.RoomLeft -= costOf(Data.Size, Peer.SegmentSize);
      Data.copyTo(Box.Bytes + Box.End);
      Box.add(Label, Data.Size);
    }
    Box.unlock();
    return IsSure;
  }

  /// Waits until all that is held now has left. Returns false to decline.
  bool drain() {
    uint32_t Count = peek(Box.Held);
    return Box.hasSent(Count) || drainTo(Count);
  }

  /// For a read that has found the end of its input. Another thread may just
  /// have taken the error that it should get.
  long explainEnd(Connection &Peer) {
    if (peek(Box.Lock) && lock())
      Box.unlock();
    return Peer.takeError();
  }

  // For Outbox::sendAgreed.
  bool isAgreed(const Parcel &Next) const {
    for (unsigned I = 1; I < variants(); ++I)
      if (!hasReached(peek(followerOf(Next, I).Progress), Next.Goal))
        return false;
    return true;
  }
  static long send(uint32_t Fd, const char *Bytes, uint32_t Size,
                   uint32_t Flags) {
    return gateCall(CallSend, Fd, Bytes, Size, Flags);
  }

private:
  unsigned variants() const {
    return at<mvx_process>(Thread.process)->variants;
  }

  static Party &followerOf(const Parcel &Next, unsigned Index) {
    return partyOf(
        *at<mvx_follower_area>(at<mvx_thread>(Next.Writer)->followers[Index]));
  }

  /// After an alarm, the monitor keeps the lock.
  bool lock() {
    while (!Box.tryLock()) {
      if (peek(Attention))
        return false;
      agentOwnCall(CallYield, nullptr, 0, 0, nullptr);
    }
    return true;
  }

  template <typename T>
  static bool getOption(uint32_t Fd, int Level, int Name, T &Value) {
    uint32_t Size = sizeof(Value);
    return gateCall(CallGetOption, Fd, Level, Name, &Value, &Size) == 0 &&
           Size == sizeof(Value);
  }

  static uint16_t portBy(long Call, uint32_t Fd) {
    uint16_t FamilyAndPort[2] = {};
    uint32_t Size = sizeof(FamilyAndPort);
    gateCall(Call, Fd, FamilyAndPort, &Size);
    return FamilyAndPort[1];
  }

  Connection &examine(uint32_t Fd) {
    Connection &Peer = Box.Connections[Fd];
    if (!Peer.IsExamined)
      learn(Fd, Peer);
    return Peer;
  }

  [[gnu::noinline]] void learn(uint32_t Fd, Connection &Peer) const {
    constexpr int GetFlags = 3, NonBlocking = 04000;
    constexpr int Socket = 1, SendBuffer = 7, Tcp = 6, MostUnsent = 25;
    uint32_t Buffer = 0, Limit = 0;
    bool IsTcp = getOption(Fd, Tcp, MostUnsent, Limit) &&
                 getOption(Fd, Socket, SendBuffer, Buffer);
    Limit = Limit ? Limit : Box.MostUnsent;
    // Half is a margin for other writers, and for segments that get smaller.
    Peer.Room = IsTcp ? (Limit < Buffer ? Limit : Buffer) / 2 : 0;
    Peer.MayBlock = !(gateCall(CallControl, Fd, GetFlags) & NonBlocking);
    Peer.Port = portBy(CallOwnName, Fd);
    Peer.PeersPort = portBy(CallPeersName, Fd);
    Peer.IsExamined = true;
  }

  /// Returns false if either side has begun to close the connection.
  bool measureRoom(uint32_t Fd) {
    constexpr int Tcp = 6, Information = 11;
    constexpr uint32_t FarTooMuch = 1 << 24;
    Connection &Peer = Box.Connections[Fd];
    TcpState Now;
    if (!getOption(Fd, Tcp, Information, Now) ||
        Now.State != TcpState::Established || !uint16_t(Now.SegmentSize) ||
        Now.UnsentBytes > FarTooMuch)
      return false;
    Peer.SegmentSize = Now.SegmentSize;
    uint64_t Used =
        costOf(Now.UnsentBytes, Peer.SegmentSize) +
        uint64_t(Now.SegmentsInFlight) * costOf(Peer.SegmentSize, UINT32_MAX);
    Peer.RoomLeft = Used < Peer.Room ? Peer.Room - Used : 0;
    return true;
  }

  [[gnu::noinline]] bool drainTo(uint32_t Count) {
    while (lock()) {
      bool HasMemory = Box.sendAgreed(*this), IsDone = Box.hasSent(Count);
      Parcel Next = Box.parcel(Box.Sent);
      Box.unlock();
      if (IsDone || !HasMemory)
        return IsDone;
      // Its followers wake only those who sleep in its writer's name.
      Party &Writer =
          partyOf(*at<mvx_leader_area>(at<mvx_thread>(Next.Writer)->leader));
      for (unsigned I = 1; I < variants(); ++I)
        if (!await(Writer, followerOf(Next, I), Next.Goal, Patience::Bounded,
                   Attention))
          return false;
    }
    return false;
  }

  Outbox &Box;
  const mvx_thread &Thread;
  const uint32_t &Attention;
};

} // namespace mvx::agent

#endif // MVX_AGENT_DISPATCHER_H
