//===- Mirror.h - The variants' copies of an object -------------*- C++ -*-===//
//
// Each variant works on a copy, and the monitor merges three ways, byte by
// byte, with the snapshot from which the copies started:
//
//     snapshot    a b c d
//     variant 0   a X c P
//     variant 1   a X c Q
//     object      a b Y d     another process has stored Y
//
// land() writes X to the object, and fetch() finds Y for the variants. P and Q
// are a difference, which goes nowhere. Other threads may use the copies all
// the while, so no access is to less than a whole word.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_MIRROR_H
#define MVX_MONITOR_LOCAL_SHARED_MIRROR_H

#include "runtime/abi/agent.h"
#include "runtime/monitor/local/shared/SharedObject.h"
#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/remote/FarPages.h"

#include <array>
#include <map>
#include <memory>

namespace mvx::monitor {

class Mirror {
public:
  /// Whether a value is an address in a variant. To judge a word, it is asked
  /// for each variant in order.
  using AddressTest = std::function<bool(unsigned Variant, uint64_t Value)>;

  struct Difference {
    uint64_t Offset = 0;
    /// Each variant's word around it.
    std::vector<uint64_t> Words;

    bool operator==(const Difference &) const = default;
  };

  /// A word on its way to the object.
  struct Store : SharedObject::Store {
    unsigned Layer;
  };

  /// One that another process has changed.
  struct Update {
    uint64_t Offset, Mask, Old, New;
    unsigned Layer, Layers;
  };

  /// How to land.
  struct Landing {
    AddressTest IsAddress;
    /// The process is ending, and where the variants differ the leader counts.
    bool IsFinal = false;
    /// Then: a variant's address for what the leader has at Value, or 0.
    std::function<uint64_t(unsigned Variant, uint64_t Value)> Translate = {};
    /// Stores that are to follow all others: see land().
    std::vector<std::pair<const Mirror *, Store>> Last = {};
    size_t Changed = 0, Unchanged = 0;

    void finish();
  };

  /// Of the object, for messages.
  std::string Name;
  /// Offsets in the object, of which each of Copies holds all.
  Range Span;
  std::vector<OwnMapping> Copies;
  /// For each variant whose copy is really a deputy's.
  std::array<std::unique_ptr<FarPages>, MVX_MAX_VARIANTS> Far;
  /// Between them, they contain every offset that is in use.
  std::vector<std::shared_ptr<SharedObject>> Objects;
  unsigned PointerSize = 8;
  /// The offsets that atomic operations are using. Only commit() touches them.
  std::vector<Range> Held;
  /// The latest volatile store, with which a run of them may have begun.
  std::optional<Range> Volatile;
  /// Whether the pages are in use. If not, land() forgets them.
  bool IsOpen = true;

  size_t pageCount() const { return Pages.size(); }
  bool has(uint64_t Page) const { return Pages.contains(Page); }
  char *copyAt(unsigned Variant, uint64_t Offset) const {
    if (Far[Variant])
      Far[Variant]->touch(Offset - Span.Start);
    return Copies[Variant].at(Offset - Span.Start);
  }
  /// Takes a snapshot of a page, unless there is one. Fails beyond the end of
  /// the file.
  bool load(uint64_t Page);
  /// Takes over the pages of a mirror whose span lies within this one's.
  void absorb(Mirror &Other);
  /// Keeps only the leader's copy, and its layer of the objects.
  void dropFollowers();
  /// Forgets pages, or those of them in which nothing waits to land.
  void drop(Range Offsets, bool OnlyClean);

  /// Makes these bytes land even if they equal the snapshot's.
  void markStored(Range Offsets);
  bool hasStores(unsigned Variant) const;
  /// With OnlyAddresses, just an address of each variant's own in a file.
  std::optional<Difference> findDifference(const AddressTest &IsAddress,
                                           Range Offsets,
                                           bool OnlyAddresses = false) const;
  /// Lands what the variants agree on. Fails if the file has no room.
  void land(Landing &How);

  /// Brings the snapshots up to date, and returns what each copy needs for
  /// that. IsCutShort is set if a page has been cut off the file.
  std::vector<Update> fetch(bool &IsCutShort);
  void apply(unsigned Variant, const std::vector<Update> &Updates);

  /// Lands an atomic operation's stores, unless another process has changed the
  /// operand since the snapshot. Then the copies lose them.
  bool commit(Range Operand, const AddressTest &IsAddress);

private:
  static constexpr size_t WordSize = 8, PageWords = PageSize / WordSize;
  using Words = std::array<uint64_t, PageWords>;
  using Values = std::array<uint64_t, MVX_MAX_VARIANTS>;

  /// Takes no memory while it is all zero, as in a new file.
  class Snapshot {
  public:
    const Words &words() const { return Own ? *Own : Zeros; }
    void assign(const Words &Now);
    void merge(uint64_t Offset, uint64_t Mask, uint64_t Value);
    uint64_t at(uint64_t Offset) const {
      return words()[Offset % PageSize / WordSize];
    }

  private:
    static constexpr Words Zeros = {};
    std::unique_ptr<Words> Own;
  };
  /// One for each of the object's layers.
  using Snapshots = std::vector<Snapshot>;

  /// The bits of a word that some variant has changed, and those of them on
  /// which the variants differ.
  struct Verdict {
    Values Now;
    uint64_t Changed = 0, Different = 0;
  };

  const SharedObject *objectAt(uint64_t Offset) const;
  uint64_t heldBits(uint64_t Offset) const;
  bool isClean(unsigned Variant, uint64_t Page, const Snapshots &Before) const;
  bool isClean(uint64_t Page, const Snapshots &Before) const;
  bool allHave(uint64_t Page, const void *Bytes) const;
  Verdict judge(uint64_t Offset, uint64_t Wanted, const Snapshots &Before,
                const AddressTest &IsAddress) const;
  uint64_t widen(uint64_t Offset, uint64_t Changed) const;
  bool areOwnAddresses(const Values &Now, const AddressTest &IsAddress) const;
  void followLeader(uint64_t Offset, const Snapshots &Before,
                    const Landing &How, Verdict &Word) const;
  using Stores = std::vector<SharedObject::Store>;
  bool collect(uint64_t Page, const Snapshots &Before, const Landing &How,
               std::vector<Stores> &ByLayer) const;
  bool landPage(uint64_t Page, Range Offsets, Landing &How);
  void write(unsigned Layer, std::span<const SharedObject::Store> Some) const;
  void write(const Store &One) const;
  void fill(unsigned Variant, uint64_t Page, const void *Bytes);
  void release(Range Offsets);
  void setCopy(unsigned Variant, uint64_t Offset, uint64_t Mask,
               uint64_t Value);
  bool isCurrent(Range Operand);
  void discard(Range Operand);

  std::map<uint64_t, Snapshots> Pages;
};

inline constexpr Range Everything{0, UINT64_MAX};

constexpr bool overlap(Range A, Range B) {
  return std::max(A.Start, B.Start) < std::min(A.End, B.End);
}

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_MIRROR_H
