//===- Outbox.h - Output that waits for agreement ---------------*- C++ -*-===//
//
// A busy server would meet its followers at every reply. Instead the leader
// *holds* a reply that the kernel is sure to take, and goes on:
//
//     leader     read write read write read write | epoll_wait
//                       `--------`---------`------+-> send send send
//     follower      read write read write read write
//
// A parcel leaves once every follower has compared its call. All parcels leave
// in order, and before any thread's next call that may block or have an effect.
//
// Each process has one outbox, which only the leader and the monitor can write.
// Dispatcher.h is the agent's side, and monitor/local/fast/Batches.h the other.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_OUTBOX_H
#define MVX_AGENT_OUTBOX_H

#include <stdint.h>

namespace mvx::agent {

/// When output is held.
enum class Batching : uint32_t { Busy, Always, Never };

/// Busy means this many writes in this many microseconds.
inline constexpr uint32_t BusyWrites = 32, BusyPeriod = 8000;

/// The kernel's numbers, which Batches.cpp checks.
inline constexpr uint32_t DontWait = 0x40, NoSignal = 0x4000,
                          MoreToCome = 0x8000;
inline constexpr long TryAgain = -11, NoMemory = -12, BrokenPipe = -32,
                      NoBuffers = -105;

/// The fields of struct tcp_info that tell whether a write is sure to succeed.
struct TcpState {
  static constexpr uint8_t Established = 1;
  uint8_t State, Unused[15];
  uint32_t SegmentSize, UnusedToo, SegmentsInFlight, Rest[29], UnsentBytes;
};

/// At least what \p Size bytes take of a socket's send buffer.
constexpr uint32_t costOf(uint32_t Size, uint32_t SegmentSize) {
  constexpr uint32_t EachSegment = 1280;
  return Size + (Size / SegmentSize + 1) * EachSegment;
}

/// What is known of a descriptor.
struct Connection {
  /// It is a socket that the program has made or accepted, and not passed on.
  bool IsOwn;
  /// MayBlock, the ports and Room are valid.
  bool IsExamined, MayBlock;
  /// An error that the kernel has told to the sender of a parcel. It tells each
  /// only once, so the program's next call must get this one from us.
  uint8_t Owed;
  uint16_t Port, PeersPort;
  uint16_t Parcels, SegmentSize;
  /// How much of its send buffer we dare to fill, and what its parcels leave.
  uint32_t Room, RoomLeft;

  void reset(bool IsNowOwn) {
    IsOwn = IsNowOwn;
    IsExamined = false;
    Owed = 0;
  }

  /// Returns the error as a call's result, or 0.
  long takeError() {
    return -long(__atomic_exchange_n(&Owed, 0, __ATOMIC_RELAXED));
  }
};

struct Parcel {
  /// The leader's mvx_thread that made the call.
  alignas(8) uint64_t Writer;
  /// The progress by which its followers agree.
  uint32_t Goal;
  uint32_t Fd, Flags;
  /// Its bytes start where those of the parcel before end.
  uint32_t End;
};

struct Outbox {
  static constexpr uint32_t MostParcels = 128, LargestParcel = 32 << 10,
                            MostBytes = 188 << 10, MostConnections = 16 << 10;

  // Only the monitor writes these.
  Batching Policy;
  /// It is watching, and sends what the program leaves lying. Nothing is held
  /// otherwise.
  uint32_t IsOpen;
  /// The process's threads no longer have one table of descriptors to
  /// themselves.
  uint32_t IsBarred;
  /// The host's default for TCP_NOTSENT_LOWAT.
  uint32_t MostUnsent;

  /// The agent would like it to be open.
  uint32_t IsWanted;
  /// While it is not: how many writes could have been held, and when that was
  /// last a multiple of BusyWrites.
  uint32_t Writes, TimeOfCount;
  /// No higher descriptor was ever the program's own, and 0 never counts.
  uint32_t HighestFd;

  /// Guards all below, except that a call may read or reset its own Connection.
  uint32_t Lock;
  /// These count parcels, and wrap round.
  uint32_t Held, Sent;
  /// The bytes that have not left.
  uint32_t Start, End, Unused;
  Parcel Parcels[MostParcels];
  char Bytes[MostBytes];
  Connection Connections[MostConnections];

  bool tryLock() { return !__atomic_exchange_n(&Lock, 1, __ATOMIC_ACQUIRE); }
  void unlock() { __atomic_store_n(&Lock, 0, __ATOMIC_RELEASE); }

  /// Whether the first \p Count parcels have left.
  bool hasSent(uint32_t Count) const {
    return int32_t(__atomic_load_n(&Sent, __ATOMIC_ACQUIRE) - Count) >= 0;
  }
  Parcel &parcel(uint32_t Number) { return Parcels[Number % MostParcels]; }

  /// Null unless the descriptor may be the program's own.
  Connection *find(uint32_t Fd) {
    return Fd <= HighestFd && Fd < MostConnections ? &Connections[Fd] : nullptr;
  }

  void adopt(uint32_t Fd) {
    if (!Fd || Fd >= MostConnections)
      return;
    Connections[Fd].reset(true);
    for (uint32_t Seen;
         (Seen = __atomic_load_n(&HighestFd, __ATOMIC_RELAXED)) < Fd;)
      __sync_bool_compare_and_swap(&HighestFd, Seen, Fd);
  }

  /// Whether a parcel may be on its way to \p Reader, since the process has
  /// connected to itself.
  bool mayBeFor(const Connection &Reader) {
    for (uint32_t Next = __atomic_load_n(&Sent, __ATOMIC_RELAXED); Next != Held;
         ++Next)
      if (const Connection &Writer = Connections[parcel(Next).Fd];
          Writer.PeersPort == Reader.Port && Writer.Port == Reader.PeersPort)
        return true;
    return false;
  }

  bool hasRoomFor(uint32_t Size) const {
    return Held - Sent < MostParcels && Size <= MostBytes - End;
  }

  /// The caller has put \p Size bytes at End.
  void add(Parcel Next, uint32_t Size) {
    Next.End = End += Size;
    parcel(Held) = Next;
    ++Connections[Next.Fd].Parcels;
    __atomic_store_n(&Held, Held + 1, __ATOMIC_RELEASE);
  }

  /// Sends parcels until one is not agreed. Returns false if the kernel has no
  /// memory for one. It stays within the outbox whatever that contains.
  ///
  /// Host has isAgreed(Parcel), and send(Fd, Bytes, Size, Flags).
  template <typename Host> bool sendAgreed(Host &Own) {
    for (uint32_t Left = MostParcels;
         Left && Sent != Held && Own.isAgreed(parcel(Sent)); --Left) {
      uint32_t Last = Sent, From = Start;
      while (Last + 1 != Held && Last - Sent < MostParcels &&
             parcel(Last + 1).Fd == parcel(Last).Fd &&
             Own.isAgreed(parcel(Last + 1)))
        ++Last;
      Parcel Run = parcel(Last);
      Connection &Peer = Connections[Run.Fd % MostConnections];
      while (From < Run.End && Run.End <= MostBytes) {
        long Result = Own.send(Run.Fd, Bytes + From, Run.End - From,
                               Run.Flags | DontWait | NoSignal);
        if (Result == TryAgain || Result == NoMemory || Result == NoBuffers)
          return false;
        // The kernel repeats that one.
        if (Result < 0 && Result != BrokenPipe && Peer.IsExamined)
          Peer.Owed = -Result;
        Start = From = Result > 0 ? From + Result : Run.End;
      }
      Peer.Parcels -= Last + 1 - Sent;
      if (Last + 1 == Held)
        Start = End = 0;
      __atomic_store_n(&Sent, Last + 1, __ATOMIC_RELEASE);
    }
    return true;
  }
};

inline constexpr uint32_t OutboxSize = 512 << 10;
static_assert(sizeof(Outbox) <= OutboxSize && sizeof(Connection) == 20 &&
              sizeof(Parcel) == 24);

} // namespace mvx::agent

#endif // MVX_AGENT_OUTBOX_H
