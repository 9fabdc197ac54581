//===- FastPath.h - Putting the agent into variants -------------*- C++ -*-===//
//
// The monitor maps the agent (runtime/agent) into each variant as the kernel
// maps a vDSO, with the table's frequent rows as its rules. So no program has
// to be linked for it.
//
// The leader's filter lets those rows through at one instruction of the agent,
// the gate. A filter outlives exec, so the gate has one address for the whole
// run. Followers have no gate.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAST_FASTPATH_H
#define MVX_MONITOR_LOCAL_FAST_FASTPATH_H

#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/trace/Filter.h"

namespace mvx::monitor {

/// Which calls wait until all variants agree on them, and who compares.
enum class Lockstep { Strict, Selective, Isolated };

/// Whether the agents let one thread run at a time: see agent/Turns.h.
enum class Threading { Turns, Parallel };

class FastPath {
public:
  FastPath(Lockstep Mode, bool IsTracing, const Program &First,
           Threading Threads = Threading::Turns,
           agent::Batching Policy = agent::Batching::Busy);

  bool isOn() const { return IsOn; }
  bool offersTurns() const { return Threads == Threading::Turns; }
  agent::Batching batching() const { return Policy; }
  uint64_t gate(Abi Which) const { return GateEnds[unsigned(Which)]; }
  /// Null unless it is on.
  const Gates *gates() const { return IsOn ? &GateEnds : nullptr; }

  const agent::Landmarks &landmarks(Abi Which) const;
  const agent::RuleIndex &rules(Abi Which) const;
  /// Null if there is no such rule.
  const agent::Rule *rule(Abi Which, unsigned Number) const;

  /// Injects calls into a variant that has entered a new program. Without room
  /// for the agent, it makes all its calls through the monitor.
  void install(Variant &V) const;

private:
  /// The agent with its rules, for a variant whose leader has the second ABI.
  const std::string &imageFor(Abi Which, Abi Leaders) const;

  bool IsOn;
  Lockstep Mode;
  Threading Threads;
  agent::Batching Policy;
  std::array<uint64_t, arch::Abis.size()> Addresses = {};
  Gates GateEnds = {};
  /// Each is made when it is first needed.
  mutable std::string Images[arch::AllAbis.size()][arch::AllAbis.size()];
};

/// The rules for one ABI, as they follow the agent's code. If the leader has
/// another, they decline the calls whose bytes differ from the leader's.
std::string compileRules(Abi Which, Lockstep Mode, Abi Leaders);

/// Leads the calls of the C library in File, which is loaded Bias above its own
/// addresses, through V's agent, if they are in the part that is Mapped.
/// Injects calls.
void redirectCallSites(Variant &V, const Descriptor &File, uint64_t Bias,
                       Range Mapped);

/// Says that calls like the leader's do not reach its agent, and why.
std::string describeMiss(const Variant &Leader);

/// Finds the call sites of the C library that most programs load, in advance.
void studyUsualLibc(const FastPath &Agent);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAST_FASTPATH_H
