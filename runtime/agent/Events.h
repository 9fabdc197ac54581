//===- Events.h - epoll's data, which is often an address -------*- C++ -*-===//
//
// The kernel knows only the leader's calls. Where the variants register
// different data, it gets a key in its place, and each variant turns the key
// back into its own data. The tables are private memory, so fork copies them,
// and a leader can make a follower choose only among its own values.
//
// A table has a bucket for each pair of an epoll descriptor and a descriptor
// that was ever registered, which bounds its size. A bucket keeps the last few
// values, because another thread may still be on its way back with an old key.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_EVENTS_H
#define MVX_AGENT_EVENTS_H

#include <stddef.h>
#include <stdint.h>

namespace mvx::agent {

/// On x86, where struct epoll_event is packed.
inline constexpr unsigned EventSize = 12, EventDataOffset = 4;

/// A table is small if any variant has 32-bit words. The lowest bit of its
/// address says so.
inline constexpr uint64_t SmallTable = 1;
constexpr uint32_t bucketCount(bool IsSmall) {
  return IsSmall ? 1 << 17 : 1 << 20;
}
inline constexpr uint32_t BucketSize = 64;

/// Memory has eventDataOffset(), load(Address, Size) and store(Address, Value,
/// Size).
template <typename Memory> class EventTable {
public:
  EventTable(Memory &Own, uint64_t Start) : Own(Own), Start(Start) {}

  static bool isKey(uint64_t Data) { return Data >> 32 == Tag; }

  /// The key for a registration, or 0. Only the monitor may Claim a bucket,
  /// since two threads could want the same one.
  uint64_t choose(uint32_t Epoll, uint32_t Fd, uint64_t Data, bool Claim) {
    uint64_t Pair = uint64_t(Epoll + 1) << 32 | Fd;
    uint32_t Index = Fd + Epoll * 40503;
    for (uint32_t Left = Start ? count() : 0; Left; --Left, ++Index) {
      uint64_t Key = uint64_t(Tag) << 32 | Index % count() * Stride;
      uint64_t Found = Own.load(bucket(Key), 8);
      if (!Found && !Claim)
        break;
      if (!Found)
        Own.store(bucket(Key), Pair, 8);
      if (Found && Found != Pair)
        continue;
      uint32_t Age = uint32_t(Own.load(bucket(Key) + 8, 4)) % Ages;
      return Key +
             (Own.load(place(Key + Age), 8) == Data ? Age : (Age + 1) % Ages);
    }
    return 0;
  }

  void set(uint64_t Key, uint64_t Data) { Own.store(place(Key), Data, 8); }

  /// The kernel has taken the registration.
  void confirm(uint64_t Key) {
    Own.store(bucket(Key) + 8, uint32_t(Key) % Stride, 4);
  }

  /// Replaces the keys in an array of events.
  void translate(uint64_t Events, int64_t Count) {
    for (uint64_t At = Events + Own.eventDataOffset(); Start && Count-- > 0;
         At += Own.eventDataOffset() + 8)
      if (uint64_t Data = Own.load(At, 8); isKey(Data))
        Own.store(At, Own.load(place(Data), 8), 8);
  }

private:
  /// No address, and no likely number, has this as its upper half.
  static constexpr uint32_t Tag = 0xe76d7678;
  /// A bucket is its pair, its latest age, and a value for each age.
  static constexpr uint32_t Ages = 6, Stride = 8;

  uint32_t count() const { return bucketCount(Start & SmallTable); }
  uint64_t bucket(uint64_t Key) const {
    return (Start & ~SmallTable) +
           uint32_t(Key) / Stride % count() * BucketSize;
  }
  uint64_t place(uint64_t Key) const {
    return bucket(Key) + 16 + uint32_t(Key) % Stride % Ages * 8;
  }

  Memory &Own;
  uint64_t Start;
};

} // namespace mvx::agent

#endif // MVX_AGENT_EVENTS_H
