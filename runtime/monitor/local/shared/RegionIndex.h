//===- RegionIndex.h - A process's shared mappings, by address --*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_SHARED_REGIONINDEX_H
#define MVX_MONITOR_LOCAL_SHARED_REGIONINDEX_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/local/shared/Mirror.h"

namespace mvx::monitor {

/// One mapping, in all variants.
struct Region {
  std::vector<uint64_t> Starts;
  uint64_t Size = 0, Offset = 0;
  int Access = 0;
  FileIdentity Identity;
  std::string Name;
  std::shared_ptr<SharedObject> Object;
  std::shared_ptr<Mirror> Copies;
  /// Where the leader has the object itself, read-only, for futex and msync.
  uint64_t Alias = 0;
  bool IsSegment = false, SkipsChildren = false;

  struct OpenPage {
    /// A bit for each variant that can reach it.
    uint32_t Reach = 0;
    /// How many pages were opened with it.
    uint32_t Block = 0;
  };
  /// By offset.
  std::map<uint64_t, OpenPage> Open;

  Range offsets() const { return {Offset, Offset + Size}; }
  uint64_t addressOf(unsigned Variant, uint64_t At) const {
    return Starts[Variant] + (At - Offset);
  }
};

/// The part of a region that a range of addresses covers.
struct Piece {
  Region *Whole;
  Range Offsets;

  uint64_t size() const { return Offsets.End - Offsets.Start; }
  uint64_t address(unsigned Variant) const {
    return Whole->addressOf(Variant, Offsets.Start);
  }
  uint64_t alias() const {
    return Whole->Alias + (Offsets.Start - Whole->Offset);
  }
  bool operator==(const Piece &Other) const {
    return Whole == Other.Whole && Offsets.Start == Other.Offsets.Start &&
           Offsets.End == Other.Offsets.End;
  }
};

/// Owns the regions, and keeps each variant's mvx_process::shared up to date.
class RegionIndex {
public:
  explicit RegionIndex(size_t Count) : ByStart(Count) {}
  /// That of a child process, which has the same regions.
  RegionIndex(const RegionIndex &Parent);
  RegionIndex &operator=(const RegionIndex &) = delete;

  bool isEmpty() const { return Owned.empty(); }
  std::vector<Piece> find(unsigned Variant, Range Addresses) const;
  bool isAlias(Range Addresses) const;
  std::vector<Region *> regionsOf(FileIdentity Object) const;

  Region &add(Variants &Members, Region Added);
  void shrink(Variants &Members, Region &Whole, uint64_t Size);
  void remove(Variants &Members, Region &Gone);
  void dropFollowers() { ByStart.resize(1); }

private:
  using Addresses = std::map<uint64_t, Region *>;

  void enter(Region &Added);
  void publish(Variants &Members, size_t Cell, const Region *Entry);

  struct Entry {
    Region Mapping;
    /// Its place in mvx_process::shared.
    size_t Cell;
  };
  /// By the leader's address.
  std::map<uint64_t, Entry> Owned;
  std::vector<Addresses> ByStart;
  Addresses ByAlias;
  std::multimap<FileIdentity, Region *> ByObject;
  /// How many regions each cell stands for. Only the last has more than one.
  std::vector<size_t> Users;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_REGIONINDEX_H
