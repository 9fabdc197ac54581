//===- CodeCache.h - The code that one address space may run ----*- C++ -*-===//
//
// Each fragment is cached at its own address, so nothing is relocated or looked
// up. The pages start as a private mapping of a sealed file of `hlt`, which
// traps. Only the monitor writes to them:
//
//     at first      | f4 f4 f4 f4 f4 f4 f4 f4 | table | f4 f4 f4 f4 f4 |
//     after f()     | f                       | table | f4 f4 f4 f4 f4 |
//
// The code's own file is no longer mapped there, so neither a change to that
// nor madvise can bring other bytes in.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_ISR_CODECACHE_H
#define MVX_MONITOR_LOCAL_ISR_CODECACHE_H

#include "runtime/arch/x86/Sweep.h"
#include "runtime/monitor/local/isr/EncryptedCode.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Tracee.h"

#include <map>

namespace mvx::monitor {

/// The name of the memory files that hold nothing but traps.
inline constexpr char TrapFileName[] = "mvx-traps";

/// Each Tracee here is a stopped thread of it.
class CodeCache {
public:
  /// One segment of one file.
  struct Region {
    std::shared_ptr<const EncryptedCode> Code;
    /// The mappings that the traps have replaced, and the file of traps.
    std::vector<Mapping> Before;
    uint64_t TrapInode = 0;
    /// For each fragment.
    std::vector<bool> IsFetched;
  };
  /// One that the loader has yet to relocate.
  struct Unfinished {
    std::shared_ptr<const CodeMap> Map;
    uint64_t Bias;
  };

  /// Site is that of a system call instruction of the monitor's.
  explicit CodeCache(uint64_t Site) : Site(Site) {}

  /// For a child with memory of its own.
  std::shared_ptr<CodeCache> copy() const;

  /// Its pages hold traps and plain bytes. Forgets what was there before.
  void add(Region Added);
  const Region *find(uint64_t Address) const;
  const std::map<uint64_t, Region> &regions() const { return Regions; }

  enum Outcome { Fetched, NoTrap, NoInstruction };
  /// An instruction at Address has faulted as a trap does. If it is one, this
  /// decrypts its fragment and puts that in place.
  Outcome fetch(Tracee &Process, uint64_t Address);
  /// It grows with each fetch.
  uint64_t fetches() const { return Fetches; }

  /// The code as it would be without encryption, up to the end of its region.
  std::string read(const Region &In, Range Wanted) const;
  /// Changes code now, or else when it is fetched.
  void patch(Tracee &Process, uint64_t Address, std::string_view Code);
  /// The bytes that the monitor has put in these, which are within the region.
  std::string expected(const Region &In, Range Wanted) const;

  /// The text of /proc/PID/maps or smaps, as it would be without the traps.
  std::string disguise(const std::string &Text) const;

  const uint64_t Site;
  const std::shared_ptr<Cipher> Key = std::make_shared<Cipher>();
  std::vector<Unfinished> Awaited;
  /// Why a file's code at these addresses is not the program's own.
  std::map<uint64_t, std::pair<uint64_t, std::string>> Rejected;
  /// Another thread may be running while a fragment is written.
  bool HasThreads = false;
  /// The program has a right to read its code: see CodeMap::ReadsCallees.
  bool MustBeReadable = false;

private:
  using Bytes = std::map<uint64_t, char>;

  Bytes &ownPatches();
  void write(Tracee &Process, uint64_t Address, std::string_view Code);
  void applyPatches(std::string &Code, uint64_t Start) const;
  void install(Tracee &Process, Region &In, size_t Index, std::string Code,
               const arch::Sweep &Found);
  void exposeIfData(Tracee &Process, Region &In, uint64_t Address);

  /// By their ends.
  std::map<uint64_t, Region> Regions;
  /// What the monitor has changed since the code was encrypted. Forked children
  /// share it until either changes it.
  std::shared_ptr<Bytes> Patches = std::make_shared<Bytes>();
  uint64_t Fetches = 0;
  /// Its /proc/PID/mem, if it is among the last few that have been written.
  std::weak_ptr<Descriptor> Memory;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_CODECACHE_H
