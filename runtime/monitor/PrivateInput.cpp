//===- PrivateInput.cpp - The monitor's part in agent/Descriptors.h -------===//

#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"

#include <sys/socket.h>

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

static_assert(Peek == MSG_PEEK && Discard == (MSG_TRUNC | MSG_DONTWAIT));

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
    return Private.forgetAll();
  Private.HasLocked |= Entry->has(Locks);
  // A busy program's call is here only for a review, or for a signal.
  if (Entry->isFrequent() && !Entry->has(Trait(Closes | Copies | Alters)))
    return;
  for (unsigned I = 0; I != MaxArguments; ++I)
    if (Entry->Args[I].What == Kind::Fd)
      Private.forget(Leader.Made.Args[I]);
}

/// Takes the input that the leader's agent has only looked at. If there is any,
/// the variants make their call again, and this returns true.
bool Group::takePeekedInput() {
  PrivateDescriptors &Private = privateDescriptors();
  uint32_t Size = Run.Agent.isOn() ? std::exchange(Private.PeekedSize, 0) : 0;
  if (!Size)
    return false;
  Leader.Process.inject("recvfrom", {Private.PeekedFd, 0, Size, Discard});
  Leader.Process.finish(0);
  for (Variant &V : Members)
    V.Process.rewind();
  setOut();
  return true;
}

/// The leader is about to die. Input that is left in a socket would then reset
/// the connection, and the peer would lose output that is still on its way.
void Group::dropPeekedInput() {
  PrivateDescriptors &Private = privateDescriptors();
  if (Run.Agent.isOn() && Private.PeekedSize)
    recv(Leader.Process.borrow(Private.PeekedFd).get(), nullptr,
         std::exchange(Private.PeekedSize, 0), Discard);
}

} // namespace mvx::monitor
