//===- Lineup.cpp - Where and in which order variants start ---------------===//

#include "runtime/monitor/Lineup.h"

#include <unistd.h>

namespace mvx::monitor {

void sendAway(pid_t Pid) { Pin Moved(Pid, sched_getcpu(), Pin::Elsewhere); }

Lineup::Lineup(Variants &Members) : Members(Members) {
  unsigned Here = sched_getcpu();
  Monitor = Pin(getpid(), Here, Pin::There);
  for (Variant &V : Members)
    Pins.emplace_back(V.Process.pid(), Here, Pin::There);
}

void Lineup::resume(Variant &V, int Signal) {
  Pin &Own = Pins[V.Index];
  if (V.Process.FreeFd || !Own)
    return V.Process.resume(Signal);
  Own = {};
  // The kernel chooses a processor as it wakes the thread.
  Pin Waking;
  if (&V != &Members.back())
    Waking = Pin(V.Process.pid(), sched_getcpu(), Pin::Elsewhere);
  V.Process.resume(Signal);
}

bool Lineup::advance() {
  auto IsLoading = [](const Variant &V) {
    return V.Process.FreeFd && V.State == Variant::Running;
  };
  while (Next == 0 || !IsLoading(Members[Next - 1])) {
    if (Next == Members.size())
      return false;
    resume(Members[Next++], 0);
  }
  return true;
}

void Lineup::disband() {
  Pins.clear();
  for (; Next != Members.size(); ++Next)
    Members[Next].Process.resume();
}

} // namespace mvx::monitor
