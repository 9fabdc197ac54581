//===- Payload.h - Data that is too long to copy ----------------*- C++ -*-===//
//
// A call can move gigabytes. So records and replies hold their data through
// this interface, which shows no address and says nothing of where the bytes
// are: in a variant on this host, or at the end of a connection.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_PAYLOAD_H
#define MVX_SYSCALLS_PAYLOAD_H

#include "runtime/syscalls/Table.h"

#include <memory>
#include <vector>

namespace mvx::syscalls {

class Payload {
public:
  virtual ~Payload() = default;

  virtual uint64_t size() const = 0;
  /// Like the kernel, it stops at the first byte that cannot be read. Returns
  /// how many came before that.
  virtual size_t read(uint64_t Offset, char *To, size_t Size) const = 0;
};

/// The extents, one after the other, as they are whenever they are read. Source
/// must outlive the result.
std::shared_ptr<const Payload> payloadIn(const Memory &Source,
                                         std::vector<Extent> Extents);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_PAYLOAD_H
