//===- Tripwires.h - Stopping at atomic instructions ------------*- C++ -*-===//
//
// An atomic instruction faults on a closed page, but would pass unseen on an
// open one. So before a variant can store to any shared page, the first byte of
// each such instruction becomes `hlt`, which faults too.
//
// Most of them work on private memory, such as a reference count. Then the
// thread runs a copy of the instruction. A wire that keeps being tripped so is
// taken out, and the pages are closed, until the variant touches one again.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_TRIPWIRES_H
#define MVX_MONITOR_LOCAL_SHARED_TRIPWIRES_H

#include "runtime/monitor/local/shared/AtomicSearch.h"

namespace mvx::monitor {

/// Those of one process of one variant. V is a stopped thread of it.
class Tripwires {
public:
  struct Wire {
    Atomic Instruction;
    /// Whether the ordering code may bracket it, and then always does.
    bool MayBeOurs = false;
    bool IsSet = false;
    /// How often it was tripped for nothing since it was set.
    unsigned Misses = 0;
    /// Where its copy was put.
    uint64_t Copy = 0;
  };

  /// Room is executable, and is for copies of instructions.
  explicit Tripwires(Range Room) : Room(Room), Free(Room.Start) {}

  /// The loader has been at work, so the next set() looks for libraries again.
  void noteLoading() { HasSearched = false; }
  void set(Variant &V);

  Wire *find(uint64_t Address);
  /// The same for an instruction that has faulted, which the search may have
  /// missed.
  Wire *learn(Variant &V, uint64_t Address);

  /// Takes it out until the next set(), or for good.
  void lift(Variant &V, uint64_t Address);
  void remove(Variant &V, uint64_t Address);
  /// V has faulted at an instruction or its copy. Makes it trip the wire when
  /// it tries again, although the instruction may be bracketed.
  void keepFaulted(Variant &V);
  /// Makes the thread go on with a copy of the instruction.
  void bypass(Variant &V, uint64_t Address);

private:
  void search(Variant &V);

  std::map<uint64_t, Wire> Wires;
  std::vector<uint64_t> Lifted;
  std::vector<Module> Searched;
  bool HasSearched = false;
  Range Room;
  uint64_t Free;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_TRIPWIRES_H
