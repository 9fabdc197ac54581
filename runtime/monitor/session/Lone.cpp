//===- Lone.cpp - The calls of a program that runs alone ------------------===//
//
// Nothing is compared, but a few calls concern the monitor or the variants.
// compileLane() in Filter.cpp must stop each of them.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Relatives.h"
#include "runtime/monitor/session/Session.h"
#include "runtime/monitor/trace/Lane.h"

namespace mvx::monitor {

void Session::onLoneCall(Tracee &Process) {
  if (enforceFilters(Process))
    return;
  RawCall Raw = Process.call();
  syscalls::Call Made =
      syscalls::decode(Raw.CallAbi, Raw.Number, Raw.Registers, Process);
  if (!Made.Entry)
    return Process.resume();
  if (mayCloseOutlet(Made))
    return Process.resumeToResult();
  if (Raw.CallAbi == Process.abi()) {
    if (hideMonitorFromWait(Process, Made) || steerLibcToLane(Process, Made))
      return Process.resumeToResult();
    setForAllVariants(Process, Made, *this);
  }
  Process.resume();
}

} // namespace mvx::monitor
