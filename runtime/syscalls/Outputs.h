//===- Outputs.h - What a call wrote into its caller's memory ---*- C++ -*-===//

#ifndef MVX_SYSCALLS_OUTPUTS_H
#define MVX_SYSCALLS_OUTPUTS_H

#include "runtime/syscalls/Record.h"

#include <optional>

namespace mvx::syscalls {

/// Results by which the kernel says that a signal interrupted a call. They
/// become EINTR or a restart, and no program sees them.
inline constexpr int64_t RestartUnlessHandled = -514;
constexpr bool isInterruption(int64_t Result) {
  return Result == -512 || Result == -513 || Result == RestartUnlessHandled ||
         Result == -516;
}

constexpr bool isError(int64_t Result) { return Result < 0 && Result > -4096; }

/// What a call has returned and written.
struct Reply {
  int64_t Result;
  Call Executed;
  const Memory *Source;
};

inline Reply gatherReply(const Call &Executed, const Memory &Source,
                         int64_t Result) {
  return {Result, Executed, &Source};
}

/// Gives a variant that did not execute a call all that the kernel wrote for
/// one that did. The two calls' records must be equal. Returns the index of an
/// argument whose memory the receiver could not take.
std::optional<unsigned> deliver(const Reply &Answer, const Call &Skipped,
                                Memory &To);

} // namespace mvx::syscalls

#endif // MVX_SYSCALLS_OUTPUTS_H
