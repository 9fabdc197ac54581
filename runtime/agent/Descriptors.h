//===- Descriptors.h - Input that nobody else can notice --------*- C++ -*-===//
//
// Taking input has an effect outside, so strict lockstep waits before it. But
// nobody can tell that a folder, a regular file or a device such as
// /dev/urandom is read or closed, if the process has opened it itself, to read,
// holds no lock, and shares the descriptor with no other thread or process.
//
// The leader's agent notes such descriptors as it opens them. The monitor
// forgets each that it sees in a call, and all at a call that can pass them on.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_DESCRIPTORS_H
#define MVX_AGENT_DESCRIPTORS_H

#include <stdint.h>

namespace mvx::agent {

/// Has no room for high numbers, which it therefore never contains.
class DescriptorSet {
public:
  static constexpr bool hasRoomFor(uint32_t Fd) { return Fd < Limit; }

  bool contains(uint32_t Fd) const {
    return hasRoomFor(Fd) && (Bits[Fd / 32] >> Fd % 32 & 1);
  }

  void set(uint32_t Fd, bool IsMember) {
    if (contains(Fd) != IsMember && hasRoomFor(Fd))
      Bits[Fd / 32] ^= 1U << Fd % 32;
  }

  void clear() {
    // The agent has no memset.
    for (volatile uint32_t &Word : Bits)
      Word = 0;
  }

private:
  static constexpr uint32_t Limit = 4096;
  uint32_t Bits[Limit / 32];
};

struct PrivateDescriptors {
  DescriptorSet Files;
  /// These are among them if they are of the right type. Most programs soon ask
  /// for that themselves.
  DescriptorSet Candidates;
  /// Closing any file may release a lock of the process.
  uint32_t HasLocked;

  /// A call is about to change what it means to read or close Fd. Copies of a
  /// file are not known, so all files go with one.
  void forget(uint32_t Fd) {
    if (Files.contains(Fd) || Candidates.contains(Fd))
      forgetFiles();
  }

  void setFile(uint32_t Fd, bool IsPrivate) {
    Files.set(Fd, IsPrivate);
    Candidates.set(Fd, false);
  }

  void forgetFiles() {
    Files.clear();
    Candidates.clear();
  }
};

} // namespace mvx::agent

#endif // MVX_AGENT_DESCRIPTORS_H
