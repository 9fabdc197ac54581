//===- Seal.h - Closing a process that stays dumpable -----------*- C++ -*-===//
//
// Without CAP_SYS_PTRACE, the monitor must keep a process dumpable to reach it.
// That would open a daemon that has dropped root to all processes of its new
// user. But the kernel also keeps out any process that lacks one of the
// target's permitted capabilities. So every thread keeps one, the *seal*, which
// the monitor has too: see sealCapability().
//
// Once the program has given that capability up, the seal is *hidden*: it is
// neither effective nor inheritable, capget omits it, and capset cannot raise
// it. At an exec the kernel drops it, unless the thread is root.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SEAL_H
#define MVX_MONITOR_LOCAL_SEAL_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// One call of a variant that changes its IDs or capabilities.
class SealedChange {
public:
  explicit SealedChange(Variant &V);

  /// Injects the call, and returns its result. V may then have more
  /// capabilities than it should, until trim().
  int64_t perform();
  /// The monitor must be able to reach V's memory again.
  void trim();

private:
  int64_t performCapset();

  Variant &V;
  /// 0 if V has none.
  uint32_t Seal = 0;
  bool WasRoot = false;
  /// The kernel has been told to leave V its capabilities, but not by V.
  bool KeepsAll = false;
};

/// A process whose seal was hidden is at the start of a new program. If it
/// still has the seal, this hides it and returns true, or takes it from a
/// helper.
bool hideSealAgain(Tracee &Process, bool HasVariants);

/// Whether processes of V's user are kept out, unless they have the seal too.
/// All of root's have.
bool isSealed(const Variant &V);

/// The leader's call has succeeded. If it is capget, corrects what it says.
void hideSeal(Variant &Leader);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SEAL_H
