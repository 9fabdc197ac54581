//===- Memories.h - Memory that a deputy shares with variants ---*- C++ -*-===//
//
// A thread's areas, a variant's copy of a shared mapping, or a file that it
// maps.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_MEMORIES_H
#define MVX_DEPUTY_MEMORIES_H

#include "runtime/deputy/Stock.h"
#include "runtime/monitor/os/OwnMapping.h"

namespace mvx::deputy {

class Memories {
public:
  /// Handles the messages for memory and for areas.
  Memories(link::Channel &Monitor, const Hatch &Door, CommonFiles &Common);

  /// Tells the monitor of each follower that has come further.
  void report();
  /// Whether any leader or follower has, since this was last asked.
  bool hasBeenBusy() { return std::exchange(IsBusy, false); }

private:
  struct Memory {
    Descriptor File;
    OwnMapping Contents;
  };

  void make(link::MemoryId Id, uint64_t Size, link::Digest Name);
  Memory &find(link::MemoryId Id);
  char *at(link::MemoryId Id, uint64_t Offset, uint64_t Size);
  template <typename Area> Area &area(link::MemoryId Id) {
    return *reinterpret_cast<Area *>(at(Id, 0, sizeof(Area)));
  }
  agent::Party &follower(link::MemoryId Id) {
    return agent::partyOf(area<mvx_follower_area>(Id));
  }
  void merge(link::MemoryId Id, const std::vector<link::Change> &Changes);
  link::Strings fetch(link::MemoryId Id,
                      const std::vector<link::PageSum> &Known);
  void handleAreas();

  link::Channel &Monitor;
  std::map<link::MemoryId, Memory> All;
  /// What the monitor knows of each follower's area.
  std::map<link::MemoryId, link::Standing> Reported;
  bool IsBusy = false;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_MEMORIES_H
