//===- Shape.h - The kernel's structures, as strings ------------*- C++ -*-===//
//
// A layout lists a structure's fields, each after an optional repeat count:
//
//     b h i q   integers of 1, 2, 4 and 8 bytes
//     l         a long
//     B H I Q L the same, but unused by the kernel, so that variants may differ
//     c         a cookie of the size of a pointer: a value that the kernel
//               stores and hands back, and that may be an address
//     k         a cookie of 8 bytes, unaligned (epoll's)
//     n         a name of up to 16 bytes that ends at its first NUL
//     x         a byte of padding
//     ~         no field: the two before it are in the opposite order elsewhere
//
// Fields are aligned as the ABI demands, and the gaps are padding. "A|B" is A
// with 64-bit words and B with 32-bit words. struct flock is "hhllI": 32 bytes
// on x86-64, where 20 of them count, and 16 on i386. "@NAME" is one of
// Arch::Structures. A structure that the kernel writes has the same fields in
// every ABI, so that a reply can be given to any.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_SHAPE_H
#define MVX_SYSCALLS_SHAPE_H

#include "runtime/syscalls/Table.h"

#include <optional>
#include <string>
#include <vector>

namespace mvx::syscalls {

class Shape {
public:
  struct Field {
    char Code;
    unsigned Offset;
    unsigned Size;

    bool operator==(const Field &) const = default;
  };

  Shape(std::string_view Text, Abi Which);

  /// The layout for one of the table's strings, which is parsed only once.
  static const Shape &get(const char *Text, Abi Which);

  unsigned size() const { return Size; }
  bool operator==(const Shape &) const = default;

  /// Whether every byte counts, and none is wider than a byte.
  bool isPlainBytes() const { return PlainBytes; }

  /// A bit for each byte that counts, or all ones if all do.
  uint64_t comparedBytes() const;

  const std::optional<Field> &cookie() const { return Cookie; }

  /// The fields that count in an array of these structures, each as 8 bytes.
  /// The result does not depend on the ABI.
  std::vector<int64_t> values(std::string_view Bytes) const;

  /// Appends all fields of an array of these structures to Values, and the
  /// bytes between them to Padding. Only a long is taken to have a sign.
  void unpack(std::string_view Bytes, std::vector<int64_t> &Values,
              std::string &Padding) const;
  /// The reverse, also for what another ABI has unpacked.
  std::string pack(std::span<const int64_t> Values,
                   std::string_view Padding) const;

private:
  void padTo(unsigned End);

  std::vector<Field> All, Compared;
  /// The offsets of the bytes that are in no field.
  std::vector<unsigned> Gaps;
  std::optional<Field> Cookie;
  unsigned Size = 0;
  bool PlainBytes = true;
};

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_SHAPE_H
