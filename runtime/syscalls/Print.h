//===- Print.h - Calls in words ---------------------------------*- C++ -*-===//
//
// Every byte that comes from a program is escaped, so that a report cannot be
// made to drive a terminal or to forge a line of a log.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SYSCALLS_PRINT_H
#define MVX_SYSCALLS_PRINT_H

#include "runtime/syscalls/Outputs.h"

namespace mvx::syscalls {

/// Bytes with all but printable ASCII as C escapes.
std::string escape(std::string_view Bytes);

/// The same in double quotes.
std::string quote(std::string_view Bytes);

std::string hex(uint64_t Value);

/// "SIGINT", or "signal 40".
std::string signalName(int Signal);

/// "write", "ioctl(TCGETS)" or "number 999".
std::string callName(const Record &Made);

/// The same with the numbers that choose what it does, for a call whose row has
/// no name for that: "ioctl(0x1234)", "ptrace" or "system call 999".
std::string requestName(const Record &Made);

/// "ENOSYS", or the number.
std::string errorName(int Error);

/// An item, with the bytes or fields around Offset if it is long.
std::string printItem(const Record &Made, const Item &Part, uint64_t Offset);

/// Such as: write(1, "hi\n", 3)
std::string printCall(const Record &Made);

/// The same after the call was executed, with what it read and returned.
std::string printOutcome(const Record &Reduced, const Reply &Answer);

/// Why a call ends the program. IsForeign says that it came through another
/// architecture's interface.
std::string describeRefusal(const Record &Made, bool IsForeign);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_PRINT_H
