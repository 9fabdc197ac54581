//===- Bytes.h - Structures in untrusted, unaligned bytes -------*- C++ -*-===//

#ifndef MVX_CONTAINER_BYTES_H
#define MVX_CONTAINER_BYTES_H

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace mvx::container {

static_assert(std::endian::native == std::endian::little,
              "structures are copied as they lie in the file");

/// Whether Bytes has Size bytes at Offset. No sum can overflow.
inline bool holds(std::string_view Bytes, uint64_t Offset, uint64_t Size) {
  return Offset <= Bytes.size() && Size <= Bytes.size() - Offset;
}

/// The T at Offset, or zeros if it is not wholly within Bytes.
template <typename T> T load(std::string_view Bytes, uint64_t Offset) {
  T Value{};
  if (holds(Bytes, Offset, sizeof(T)))
    std::memcpy(&Value, Bytes.data() + Offset, sizeof(T));
  return Value;
}

template <typename T>
void store(std::string &Bytes, uint64_t Offset, const T &Value) {
  Bytes.replace(Offset, sizeof(T), reinterpret_cast<const char *>(&Value),
                sizeof(T));
}

template <typename T> void append(std::string &Bytes, const T &Value) {
  Bytes.append(reinterpret_cast<const char *>(&Value), sizeof(T));
}

inline void padTo(std::string &Bytes, uint64_t Alignment) {
  Bytes.append((Alignment - Bytes.size() % Alignment) % Alignment, '\0');
}

} // namespace mvx::container

#endif // MVX_CONTAINER_BYTES_H
