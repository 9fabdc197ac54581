//===- OwnMapping.h - Memory that is unmapped with its owner ----*- C++ -*-===//

#ifndef MVX_MONITOR_OS_OWNMAPPING_H
#define MVX_MONITOR_OS_OWNMAPPING_H

#include <cstdint>
#include <sys/mman.h>
#include <utility>

namespace mvx::monitor {

class OwnMapping {
public:
  /// Start may be MAP_FAILED.
  OwnMapping(void *Start, uint64_t Size)
      : Start(Start == MAP_FAILED ? nullptr : static_cast<char *>(Start)),
        Size(Size) {}
  OwnMapping(OwnMapping &&Other) noexcept
      : Start(std::exchange(Other.Start, nullptr)), Size(Other.Size) {}
  OwnMapping &operator=(OwnMapping &&Other) noexcept {
    std::swap(Start, Other.Start);
    std::swap(Size, Other.Size);
    return *this;
  }
  ~OwnMapping() {
    if (Start)
      munmap(Start, Size);
  }

  /// Maps a file shared, or anonymous memory if Fd is -1.
  static OwnMapping share(int Fd, uint64_t Offset, uint64_t Size, int Access) {
    int Flags = MAP_SHARED | (Fd < 0 ? MAP_ANONYMOUS | MAP_NORESERVE : 0);
    return {mmap(nullptr, Size, Access, Flags, Fd, Offset), Size};
  }

  explicit operator bool() const { return Start; }
  char *at(uint64_t Offset) const { return Start + Offset; }
  uint64_t size() const { return Size; }

private:
  char *Start;
  uint64_t Size;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_OWNMAPPING_H
