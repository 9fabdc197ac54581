//===- VariantMemory.h - A variant's memory, as the agent's code sees it -*- C++
//-*-===//
//
// With this the monitor runs the agent's own Codec and EventTable on behalf of
// a variant.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_VARIANTMEMORY_H
#define MVX_MONITOR_LOCAL_FAST_VARIANTMEMORY_H

#include "runtime/monitor/trace/Tracee.h"
#include "runtime/syscalls/Shape.h"

namespace mvx::monitor {

class VariantMemory {
public:
  VariantMemory(syscalls::Memory &Process, Abi Which)
      : Process(Process), Which(Which) {}
  explicit VariantMemory(Tracee &Process)
      : VariantMemory(Process, Process.abi()) {}

  unsigned wordSize() const { return syscalls::wordSize(Which); }
  unsigned eventDataOffset() const {
    return syscalls::Shape::get("@epoll_event", Which).size() -
           sizeof(uint64_t);
  }
  uint64_t load(uint64_t Address, unsigned Size) const {
    return Process.fetchNumber({Address}, Size);
  }
  void store(uint64_t Address, uint64_t Value, unsigned Size) {
    HasFailed |= !Process.storeNumber({Address}, Value, Size);
  }
  void read(uint64_t Address, char *To, size_t Size) {
    HasFailed |= Process.read({Address}, To, Size) != Size;
  }
  void write(uint64_t Address, const char *From, size_t Size) {
    HasFailed |= Process.write({Address}, {From, Size}) != Size;
  }
  bool equals(uint64_t Address, const char *Bytes, size_t Size) const {
    return Process.fetch({Address}, Size) == std::string_view(Bytes, Size);
  }
  uint64_t length(uint64_t Address, size_t Limit) const {
    return std::min(Process.fetch({Address}, Limit).find('\0'), Limit);
  }
  static bool isUsable(uint64_t, uint64_t) { return true; }

  bool HasFailed = false;

private:
  syscalls::Memory &Process;
  Abi Which;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_VARIANTMEMORY_H
