//===- AddressSpace.h - The mappings of a guest's process -------*- C++ -*-===//
//
// The host's own list would show the emulator and the stub. So the deputy keeps
// one of the variant's mappings alone, and makes all of its calls that change
// them. In code that comes from a file, it turns each `svc` into a trap.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_GUEST_ADDRESSSPACE_H
#define MVX_DEPUTY_GUEST_ADDRESSSPACE_H

#include "runtime/deputy/guest/Core.h"

#include <ranges>

namespace mvx::deputy {

/// As Memory, it allows what the variant itself could do.
class AddressSpace final : public arch::Memory {
public:
  explicit AddressSpace(std::shared_ptr<Body> Real);
  /// That of a child process, whose first thread is Caller.
  AddressSpace(const AddressSpace &Parent, Core &Caller);

  size_t read(arch::Remote From, char *To, size_t Size) const override;
  size_t write(arch::Remote To, std::string_view Bytes) override;
  void patch(uint64_t At, std::string Code);

  /// Each performs the call of its name. An anonymous mapping may have a Name.
  int64_t mmap(Core &Caller, arch::Arguments Args, std::string Name = "");
  int64_t munmap(Core &Caller, const arch::Arguments &Args);
  int64_t mprotect(Core &Caller, const arch::Arguments &Args);
  int64_t mremap(Core &Caller, const arch::Arguments &Args);
  int64_t madvise(Core &Caller, const arch::Arguments &Args);
  int64_t brk(Core &Caller, const arch::Arguments &Args);

  /// Where the mapping with this name starts, or 0.
  uint64_t find(std::string_view Name) const;
  /// As /proc/PID/maps.
  std::string describe(bool HasCounts) const;

  /// From the start of the heap to the program break.
  Range Heap;

private:
  struct Area {
    uint64_t End;
    int Access;
    bool IsShared;
    uint64_t Offset = 0, Inode = 0;
    std::string Name = {};
    /// MADV_DONTFORK or MADV_WIPEONFORK, which qemu does not know.
    int Advice = 0;
  };
  using Areas = std::map<uint64_t, Area>;

  Areas::const_iterator around(uint64_t Address) const;
  size_t countUsable(uint64_t From, size_t Size, int Access) const;
  /// Splits those that reach beyond the range, and returns those within.
  std::ranges::subrange<Areas::iterator> isolate(uint64_t Start, uint64_t Size);
  void forget(uint64_t Start, uint64_t Size);
  uint64_t findRoom(uint64_t Size) const;
  void trapCalls(const std::string &File, uint64_t Start, const Area &Mapped);

  std::shared_ptr<Body> Real;
  Areas All;
  /// New mappings go below this, which is random.
  uint64_t Ceiling;
};

using monitor::roundToPages;

/// A random page among Spread bytes from Start.
uint64_t randomPage(uint64_t Start, uint64_t Spread);

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_ADDRESSSPACE_H
