//===- Memory.h - A variant's memory, wherever it is ------------*- C++ -*-===//

#ifndef MVX_ARCH_MEMORY_H
#define MVX_ARCH_MEMORY_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace mvx::arch {

inline constexpr unsigned MaxArguments = 6;
using Arguments = std::array<uint64_t, MaxArguments>;

/// The little-endian number of Size bytes at Offset.
inline uint64_t loadUnsigned(std::string_view Bytes, size_t Offset,
                             unsigned Size) {
  uint64_t Value = 0;
  if (Offset < Bytes.size())
    std::memcpy(&Value, Bytes.data() + Offset,
                std::min<size_t>(Size, Bytes.size() - Offset));
  return Value;
}

inline int64_t loadSigned(std::string_view Bytes, size_t Offset,
                          unsigned Size) {
  unsigned Unused = 64 - 8 * Size;
  return int64_t(loadUnsigned(Bytes, Offset, Size) << Unused) >> Unused;
}

/// The reverse.
inline std::string encode(uint64_t Value, unsigned Size) {
  return {reinterpret_cast<const char *>(&Value), Size};
}

/// An address in a variant, which is never one in the monitor.
struct Remote {
  uint64_t Value = 0;

  explicit operator bool() const { return Value != 0; }
  Remote operator+(uint64_t Offset) const { return {Value + Offset}; }
};

struct Extent {
  Remote Start;
  uint64_t Size = 0;
};

class Memory {
public:
  virtual ~Memory() = default;

  /// Both stop at the first byte that cannot be accessed, and return how many
  /// came before it.
  virtual size_t read(Remote From, char *To, size_t Size) const = 0;
  virtual size_t write(Remote To, std::string_view Bytes) = 0;

  /// The readable start of an extent, whose size the caller has bounded.
  std::string fetch(Remote From, size_t Size) const {
    std::string Bytes(Size, '\0');
    Bytes.resize(read(From, Bytes.data(), Size));
    return Bytes;
  }

  /// The unsigned number of Size bytes at From; 0 if it cannot be read.
  uint64_t fetchNumber(Remote From, unsigned Size) const {
    uint64_t Value = 0;
    return read(From, reinterpret_cast<char *>(&Value), Size) == Size ? Value
                                                                      : 0;
  }

  Arguments fetchArguments(Remote From, unsigned Word) const {
    std::string Bytes = fetch(From, Word * MaxArguments);
    Arguments Values;
    for (unsigned I = 0; I != MaxArguments; ++I)
      Values[I] = loadUnsigned(Bytes, Word * I, Word);
    return Values;
  }

  bool storeNumber(Remote To, uint64_t Value, unsigned Size) {
    return write(To, {reinterpret_cast<const char *>(&Value), Size}) == Size;
  }
};

/// Whether a system call has failed.
constexpr bool isError(int64_t Result) { return Result < 0 && Result > -4096; }

} // namespace mvx::arch

#endif // MVX_ARCH_MEMORY_H
