//===- Sandbox.h - The program's own seccomp filters ------------*- C++ -*-===//
//
// The kernel cannot be given these filters: they would also refuse the calls
// that the monitor injects, and those with which agents wait for each other. So
// the monitor runs them itself. local/Confinement.h sees to it that every call
// which they might refuse comes to it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_SANDBOX_H
#define MVX_MONITOR_TRACE_SANDBOX_H

#include "runtime/monitor/os/Platform.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <memory>

namespace mvx::monitor {

/// One filter, and through it all those that the thread had before.
class Sandbox {
public:
  using Code = std::vector<sock_filter>;

  /// The action for SECCOMP_MODE_STRICT. The kernel's filters have no such one.
  static constexpr uint32_t KillStrictly = SECCOMP_RET_KILL_PROCESS | SIGKILL;

  /// Whether the kernel would accept the filter.
  static bool isValid(const Code &Rules);
  static Code strictMode(arch::Abi Which);

  /// Rules must be valid.
  Sandbox(Code Rules, std::shared_ptr<const Sandbox> Earlier)
      : Rules(std::move(Rules)), Earlier(std::move(Earlier)) {}

  /// The SECCOMP_RET_* value with the highest precedence.
  uint32_t judge(const RawCall &Made) const;
  static bool lets(uint32_t Action);
  /// Whether no arguments can make it refuse this call.
  bool alwaysAllows(arch::Abi Which, uint32_t Number) const;

  /// Whether Other, which may be null, is this one or an earlier one.
  bool includes(const Sandbox *Other) const;
  /// The instructions of all, as the kernel counts them against its limit.
  size_t size() const;

private:
  Code Rules;
  std::shared_ptr<const Sandbox> Earlier;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_SANDBOX_H
