//===- CodeRequests.h - Calls that ask for executable memory ----*- C++ -*-===//
//
// With instruction-set randomization, such a call succeeds, but the memory is
// not executable. So a program that only tries whether it can have such memory
// goes on, and one that jumps there faults before the first instruction.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_CODEREQUESTS_H
#define MVX_MONITOR_TRACE_CODEREQUESTS_H

#include "runtime/monitor/os/Basics.h"
#include "runtime/syscalls/Record.h"

#include <deque>

namespace mvx::monitor {

class Tracee;

/// Those of one address space.
class CodeRequests {
public:
  struct Request : Range {
    bool IsWritable = false;
    /// The top of the caller's stack, which tells who has asked.
    std::string Stack = {};
  };

  static bool isOne(arch::Abi Which, uint64_t Number,
                    const arch::Arguments &Registers);
  /// Injects such a call, with permission to read in place of that to execute.
  int64_t perform(Tracee &Process, uint64_t Number,
                  const arch::Arguments &Registers);

  /// The last that covered Address, unless that was long ago.
  const Request *find(uint64_t Address) const;

private:
  std::deque<Request> Latest;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_CODEREQUESTS_H
