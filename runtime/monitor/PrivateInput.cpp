//===- PrivateInput.cpp - The monitor's part in agent/Descriptors.h -------===//

#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

PrivateDescriptors &Group::privateDescriptors() const {
  return partyOf(Memory->leader()).Private;
}

/// The agent does not learn what a call of the monitor's does to a descriptor.
void Group::forgetDescriptors() {
  if (!Run.Agent.isOn())
    return;
  PrivateDescriptors &Private = privateDescriptors();
  const Row *Entry = Leader.Made.Entry;
  if (!Entry || Entry->How == Policy::Clone || Entry->has(ClosesRange) ||
      Entry->find(Kind::Message) >= 0 || Entry->find(Kind::Messages) >= 0)
    return Private.forgetFiles();
  Private.HasLocked |= Entry->has(Locks);
  // A busy program's call is here only for a review, or for a signal.
  if (Entry->isFrequent() && !Entry->has(Trait(Closes | Copies | Alters)))
    return;
  for (unsigned I = 0; I != MaxArguments; ++I)
    if (Entry->Args[I].What == Kind::Fd)
      Private.forget(Leader.Made.Args[I]);
}

} // namespace mvx::monitor
