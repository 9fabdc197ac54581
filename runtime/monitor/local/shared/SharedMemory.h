//===- SharedMemory.h - A process's shared mappings -------------*- C++ -*-===//
//
// A store to a shared mapping is output, and a load is input. So no variant can
// reach the object, but only a copy of its own:
//
//     object <-- land, refresh --> variant 0's copy, variant 1's copy, ...
//
// A copy is a memfd, so that two mappings of one object are one memory. Its
// pages start *closed*, as PROT_NONE. A fault takes a snapshot for all variants
// and opens the page for one. From then on, what the variants agree on lands
// whenever they meet, and they get other processes' stores as they leave. Pages
// that seem idle are closed again, and the process is back on the fast path.
//
// An atomic instruction on a copy is not atomic for other processes. Code that
// mvx-cc built announces each one (begin and commit), and Tripwires.h finds the
// others.
//
// SharedMemory.cpp has all that, Regions.cpp adds and removes mappings,
// MemoryCall.cpp performs mmap and its relatives, and Access.h joins it to the
// lockstep.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_SHARED_SHAREDMEMORY_H
#define MVX_MONITOR_LOCAL_SHARED_SHAREDMEMORY_H

#include "runtime/monitor/local/shared/RegionIndex.h"
#include "runtime/monitor/local/shared/Tripwires.h"
#include "runtime/monitor/lockstep/Incident.h"

#include <set>

namespace mvx::monitor {

/// A byte on which the variants differ.
struct Dispute {
  std::string Name;
  Mirror::Difference Where;

  bool operator==(const Dispute &) const = default;
};

/// Functions that take variants inject calls, which the caller must finish.
class SharedMemory {
public:
  /// Prepares a process for its first shared mapping.
  explicit SharedMemory(Variants &Members);
  /// That of a child process, whose members have not run yet.
  SharedMemory(const SharedMemory &Parent, Variants &Members);
  SharedMemory(const SharedMemory &) = delete;
  SharedMemory &operator=(const SharedMemory &) = delete;
  ~SharedMemory();

  // Regions.cpp
  bool isEmpty() const { return Regions.isEmpty(); }
  /// In the order of their addresses.
  std::vector<Piece> find(unsigned Variant, Range Addresses) {
    return Regions.find(Variant, Addresses);
  }
  bool isAlias(Range Addresses) const { return Regions.isAlias(Addresses); }
  /// Whether some process has a region of this object.
  static bool isInUse(FileIdentity Object);
  /// Added's addresses are reserved in each variant.
  void add(Variants &Members, Region Added);
  /// Makes whole regions of the pieces in a range of the leader's, and closes
  /// them.
  std::vector<Region *> isolate(Variants &Members, Range Addresses);
  /// The variants' addresses stay reserved.
  void remove(Variants &Members, Range Addresses);
  /// See Solo.h. Every process must do so before any goes on.
  void dropFollowers();
  /// The regions that shmat made of the object that First starts.
  std::vector<Range> segmentOf(const Region &First) const;
  /// How often the monitor itself has a System V segment attached.
  static size_t countAttachments(FileIdentity Segment);

  // SharedMemory.cpp
  /// Whether the variants hold snapshots, and so must meet in the monitor.
  bool isActive() const { return !Active.empty(); }
  bool hasStores(unsigned Variant) const;
  enum Opening { Opened, WasOpen, BeyondEnd };
  Opening open(Variant &V, const Piece &Wanted, bool IsFault);
  /// Takes snapshots without opening them.
  bool load(const Piece &Wanted);
  /// Whether V's fault on an open page is genuine. The first may only have come
  /// just before another thread opened it.
  bool faultsAgain(const Variant &V);
  void detour(Variant &V) const { V.Process.detour(CallSites[V.Index]); }
  /// Closes the pages, and leaves it to land() to forget them.
  void close(Variants &Members, Mirror *Only = nullptr);
  /// Closes those that V can store to, for V alone.
  void closeWritable(Variant &V);
  Tripwires &wiresOf(const Variant &V) { return Wires[V.Index]; }

  std::optional<Dispute> findDispute(Variants &Members,
                                     bool OnlyAddresses = false);
  /// A difference in these pieces.
  std::optional<Dispute> findDispute(Variants &Members,
                                     const std::vector<Piece> &Pieces);
  /// For variants that may be at different points: whether there is no dispute,
  /// and their pointers into shared mappings also mean the same places.
  bool areAlike(Variants &Members);
  /// Lands what the variants agree on or, if IsFinal, what the leader has.
  void land(Variants &Members, bool IsFinal = false);
  void refresh();
  /// Whether closing all pages is likely to be cheaper than keeping them.
  bool isIdle(bool IsServing) const;
  /// Notes whether V's latest call has buffers here, which must stay open.
  void pin(const Variant &V, bool On);
  bool isPinned(const Variant &V) const { return Pins.contains(&V); }
  bool canClose() const { return Pins.empty() && Operands.empty(); }

  /// Whether another thread is in an atomic operation on some of these bytes.
  static bool isHeld(const Piece &Operand);
  void begin(const Variant &Leader, const Piece &Operand);
  /// Returns false if the operation must be repeated.
  bool commit(Variants &Members, const Piece &Operand);
  /// A difference in the operand, once it is held no more.
  std::optional<Dispute> release(Variants &Members, const Piece &Operand);

  /// Whether the process has had a mapping that it can store to.
  bool MayStore = false;
  /// A difference that other threads may yet resolve, and those threads.
  std::optional<Dispute> Doubt;
  std::set<const Group *> Suspects;
  /// For variants that use open pages without meeting: when to look at them,
  /// and their processor times at the last look.
  Clock::time_point NextLook;
  std::vector<Seconds> TimesAtLook;

private:
  using Updates = std::vector<
      std::pair<std::shared_ptr<Mirror>, std::vector<Mirror::Update>>>;

  /// Other processes' stores to open pages, which were found when the first
  /// variant needed more pages. The others get them when they need those too.
  struct News {
    Piece Occasion;
    uint32_t Uninformed;
    Updates Contents;
  };

  Mirror::AddressTest addressTest(Variants &Members);
  /// A variant's address for what the leader has at Value, or 0.
  uint64_t translate(unsigned Variant, uint64_t Value);
  Range chooseBlock(unsigned Variant, const Region &Whole, uint64_t Page) const;
  void closeFor(Variant &V, Region &Whole);
  Updates fetch();
  void tell(unsigned Variant, const Piece &Reached);
  void tellAll();
  void forgetEmpty();
  void split(Variants &Members, Region &Whole, uint64_t Offset);
  void house(Variants &Members, const std::vector<Region *> &Users);
  void updateHeld();

  static inline std::set<SharedMemory *> All;

  RegionIndex Regions;
  /// The regions that have open pages, and the mirrors that have snapshots.
  std::set<Region *> InUse;
  std::set<std::shared_ptr<Mirror>> Active;
  std::vector<News> Untold;
  /// Where each variant has a system call instruction for the monitor.
  std::vector<uint64_t> CallSites;
  std::vector<Tripwires> Wires;

  std::set<const Variant *> Pins;
  /// The leader's addresses, by its thread.
  std::map<const Variant *, Range> Operands;
  /// Counts changes of protection, and has its value at each thread's last
  /// fault on an open page.
  uint64_t Generation = 0;
  std::map<pid_t, uint64_t> Retried;
  /// Since the pages were last closed: the faults that opened them, and how
  /// often an unchanged one was compared.
  size_t Faults = 0, Comparisons = 0;
  unsigned IdleMeetings = 0;
  bool IsCutShort = false;
};

/// The addresses whose mapping or protection a call concerns, or on which it
/// waits. They are empty if it is no such call, or if the kernel will refuse
/// it.
struct Targets {
  Range Used, Replaced;

  explicit Targets(const syscalls::Call &Made);
};

/// Performs the call at which Members have met, if it makes or changes a shared
/// mapping. Memory is made when it is first needed.
class MemoryCall {
public:
  MemoryCall(Variants &Members, std::shared_ptr<SharedMemory> &Memory)
      : Members(Members), Leader(Members.front()), Args(Leader.Made.Args),
        Memory(Memory) {}

  enum Outcome { NotShared, Done, Repeat };
  Outcome perform();
  /// When it is Done.
  int64_t resultFor(unsigned Variant) const {
    return Addresses.empty() ? Result : int64_t(Addresses[Variant]);
  }
  /// Names the call, if it has failed because the monitor cannot follow it.
  std::string Unsupported;

private:
  Outcome map();
  int64_t mapObject(Descriptor File, bool IsAnonymous);
  int64_t mapAlias(const Region &Whole, uint64_t Fd);
  void adoptViews(Region Model);
  int64_t attach();
  int64_t detach();
  int64_t remap();
  int64_t protect();
  int64_t advise();
  int64_t repeatOnAliases();
  int64_t repeatOnGaps();
  int64_t reserve(Region &Added, unsigned AddressIndex, int Flags);
  void unmap(Range Leaders);
  SharedMemory &memory();

  Variants &Members;
  Variant &Leader;
  const Arguments &Args;
  std::shared_ptr<SharedMemory> &Memory;
  int64_t Result = 0;
  std::vector<uint64_t> Addresses;
};

// Disputes.cpp
Incident describeDispute(const Variants &Members, const Dispute &Found);
Incident describeOperands(const Variants &Members,
                          const std::vector<std::optional<Piece>> &Operands);
Incident describeTargets(const Variants &Members, SharedMemory &Memory);

/// Makes the kernel report V's calls that could concern a shared mapping.
void traceMemoryCalls(Variant &V);

/// Gives a memfd its size for good.
bool fixSize(const Descriptor &File, uint64_t Size);

/// Fails unless an injected call has worked, or V has been killed.
int64_t require(const Variant &V, int64_t Result);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_SHARED_SHAREDMEMORY_H
