//===- Compare.h - Do two records mean the same? ----------------*- C++ -*-===//

#ifndef MVX_SYSCALLS_COMPARE_H
#define MVX_SYSCALLS_COMPARE_H

#include "runtime/syscalls/Record.h"

#include <optional>

namespace mvx::syscalls {

/// The first place at which two records differ.
struct Difference {
  /// An index into both records' items; nothing if the calls themselves differ.
  std::optional<size_t> ItemIndex;
  /// The byte of a text or of data, or the field.
  uint64_t Offset = 0;
};

/// Takes a bounded amount of memory, however long the data is.
std::optional<Difference> compare(const Record &A, const Record &B);

/// Up to Size bytes of a Text or Data item, from Offset on.
std::string excerpt(const Item &Part, uint64_t Offset, size_t Size);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_COMPARE_H
