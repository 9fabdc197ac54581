//===- PostedCall.h - A call in the ring, as if a variant were at it -*- C++
//-*-//
//
// The ring has a call's bytes in its leader's ABI, without their addresses.
// This lays them out again in memory of its own, so that the table can reduce
// them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_POSTEDCALL_H
#define MVX_MONITOR_LOCAL_FAST_POSTEDCALL_H

#include "runtime/agent/Protocol.h"
#include "runtime/syscalls/Outputs.h"

namespace mvx::monitor {

/// Its records and replies refer to it.
class PostedCall final : public syscalls::Memory {
public:
  /// Bytes is all of the ring from the call's start. No size is trusted.
  PostedCall(const agent::Rule &Applies, syscalls::Abi Which,
             const agent::Entry &Posted, std::string_view Bytes);

  size_t read(syscalls::Remote From, char *To, size_t Size) const override;
  size_t write(syscalls::Remote To, std::string_view Bytes) override;

  /// For one that is done.
  syscalls::Reply reply();

  syscalls::Call Made;

private:
  uint64_t add(std::string_view Contents, uint64_t Size);
  uint64_t addVector(std::string_view Input, uint64_t &Count, bool IsRead);
  uint64_t addOperand(unsigned Index);

  const agent::Rule &Applies;
  agent::Entry Posted;
  std::string_view Bytes;
  unsigned Word;
  syscalls::Arguments Registers;
  std::string Space;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_POSTEDCALL_H
