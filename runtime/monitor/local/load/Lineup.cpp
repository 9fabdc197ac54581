//===- Lineup.cpp - Where and in which order variants start ---------------===//

#include "runtime/monitor/local/load/Lineup.h"

#include <unistd.h>

namespace mvx::monitor {

void sendAway(pid_t Pid) { Pin Moved(Pid, sched_getcpu(), Pin::Elsewhere); }

bool involvesProcessors(const Variant &V) {
  using namespace syscalls;
  const Row &Entry = *V.Made.Entry;
  const std::string *Path =
      Entry.has(Opens) ? V.Asked.Reduced.text(Entry.find(Kind::Path)) : nullptr;
  return Entry.How == Handling::Clone || Entry.How == Handling::Exec ||
         (Path && Path->ends_with("status"));
}

Lineup::Lineup(Variants &Members, std::function<void(Variant &)> SetUp)
    : Members(Members), SetUp(std::move(SetUp)),
      Monitor(getpid(), sched_getcpu(), Pin::There), Pins(Members.size()) {
  // This processor looks idle whenever the monitor waits, and would fetch them.
  for (Variant &V : Members)
    if (!V.isLeader())
      Pins[V.Index] = Pin(V.Process.pid(), sched_getcpu(), Pin::Elsewhere);
}

void Lineup::bring(Variant &V) {
  Pins[V.Index] = {};
  Pins[V.Index] = Pin(V.Process.pid(), sched_getcpu(), Pin::There);
}

void Lineup::resume(Variant &V, int Signal) {
  if (!V.Process.FreeFd && V.Index == Moved && &V != &Members.back()) {
    Pins[Moved] = {};
    Pins[Moved++] = Pin(V.Process.pid(), sched_getcpu(), Pin::Elsewhere);
  }
  V.Process.resume(Signal);
}

/// A turn that takes longer is not held up by stops.
constexpr std::chrono::milliseconds LongestTurn(15);

void Lineup::prolong() { Until = Clock::now() + LongestTurn; }

void Lineup::advance() {
  auto IsLoading = [](const Variant &V) {
    return V.Process.FreeFd && V.isRunning();
  };
  while (isHoldingBack() && (!Next || !IsLoading(Members[Next - 1]))) {
    Until = Clock::now() + LongestTurn;
    SetUp(Members[Next]);
    resume(Members[Next++], 0);
  }
}

void Lineup::disband() {
  for (; isHoldingBack(); ++Next) {
    SetUp(Members[Next]);
    Pins[Next] = {};
    Members[Next].Process.resume();
  }
}

} // namespace mvx::monitor
