//===- Remainder.h - The rest of a transfer that was cut short --*- C++ -*-===//
//
// Only a handler makes a blocking write, sendfile, recv with MSG_WAITALL or
// getrandom return early. But a traced thread is also woken by signals that it
// ignores, such as SIGCHLD, and by the monitor. The leader then makes its call
// again for what is left, one buffer at a time, and the program sees the sum.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_REMAINDER_H
#define MVX_MONITOR_LOCAL_REMAINDER_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// The buffers of a call that reads or writes a run of bytes, in order.
std::vector<syscalls::Extent> dataOf(const Variant &V);
/// Their size, as far as one call can move it.
uint64_t sizeOfData(const Variant &V);
/// The readable part of their first Size bytes.
std::string fetchData(const Variant &V, uint64_t Size);
/// Fills them from their start. Returns false if Bytes do not go in.
bool storeData(Variant &V, std::string_view Bytes);

/// For one call of the leader's.
class Remainder {
public:
  /// Whether the call has moved some bytes, but fewer than it was asked to.
  static bool isShort(const Variant &Leader, int64_t Result);

  /// The call is short because it was woken. Returns false if it would not
  /// have waited for more anyway.
  bool begin(Variant &Leader, int64_t Result);
  bool hasBegun() const { return Done != 0; }
  int64_t total() const { return Done; }

  /// Changes the call that the leader is at into one for the next buffer.
  void aim(Tracee &Leader) const;
  /// Undoes that at its Boundary, and counts its Result. Returns true if that
  /// buffer is finished.
  bool count(Variant &Leader, int64_t Result);
  bool isComplete() const { return Left.empty(); }

private:
  void advance(uint64_t Size);

  const syscalls::Row *Piecewise = nullptr;
  syscalls::Arguments Given = {};
  uint64_t Flags = 0;
  std::deque<syscalls::Extent> Left;
  int64_t Done = 0;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_REMAINDER_H
