//===- Relocation.cpp - Moves a new program into its territory ------------===//
//
// Before the first instruction, only the registers, the stack's vectors and the
// kernel itself know any address. So the image, the loader, the vDSO and the
// stack can still be moved, to where they would be in a smaller address space:
//
//     Wide:  ? image ? heap ->              <- large mappings ? guard
//     Top:          <- mappings, loader, vDSO ? room to grow <- stack ?
//
// Each ? is a random distance. The guard page stops the heap, whose growth the
// monitor does not see.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/layout/Relocation.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/local/layout/Placer.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Shape.h"

#include <bit>
#include <cstring>
#include <elf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

namespace mvx::monitor {

using namespace syscalls;
using abi::LowByteValues;

namespace {

constexpr uint64_t MiB = 1 << 20;

/// Mappings that move together.
struct Unit {
  std::string Path;
  std::vector<AddressRange> Parts;

  AddressRange whole() const { return {Parts.front().Start, Parts.back().End}; }
};

std::vector<Unit> findUnits(pid_t Pid) {
  std::vector<Unit> Units;
  for (Mapping &Next : readMappings(Pid)) {
    if (Next.Path == "[vsyscall]")
      continue;
    if (Next.Path.starts_with("[vvar"))
      Next.Path = "[vdso]";
    bool IsZeroed = Next.Path.empty() || Next.Path == "[heap]";
    if (Units.empty() || (!IsZeroed && Next.Path != Units.back().Path))
      Units.push_back({Next.Path, {}});
    Units.back().Parts.push_back({Next.Start, Next.End});
  }
  return Units;
}

/// The largest that any segment of an executable asks for.
uint64_t alignmentOf(std::string_view Image) {
  uint64_t Largest = 0;
  if (auto Elf = container::ElfFile::parse(Image))
    for (const container::ElfSegment &Segment : Elf->Segments)
      Largest = std::max(Largest, Segment.Alignment);
  return std::bit_floor(Largest);
}

class Mover {
public:
  Mover(Variant &V, const abi::Manifest &Build)
      : V(V), Process(V.Process), Build(Build),
        Own(abi::territoryOf(Build, V.Index)), Word(wordSize(Process.abi())),
        Ip(Process.ip()), Sp(Process.sp()), Bounds(readBounds(Process.pid())) {}

  void run();

private:
  int64_t require(int64_t Result, const std::string &What) const;
  void move(const Unit &What, AddressRange Within, uint64_t Alignment);
  void moveUnits(const std::vector<Unit> &Units);
  uint64_t roomForStack() const;
  uint64_t translate(uint64_t Address) const;
  void shiftStack(AddressRange Stack);
  void tellKernel();
  void traceMappings();
  /// Room for the arguments of an injected call.
  Remote spare() const { return {Sp - 2 * LowByteValues}; }

  Variant &V;
  Tracee &Process;
  const abi::Manifest &Build;
  const abi::Territory Own;
  const unsigned Word;
  uint64_t Ip, Sp;
  prctl_mm_map Bounds;

  UsedRanges Used;
  /// Where things were, and how far they have moved. The last match counts.
  std::vector<std::pair<AddressRange, uint64_t>> Moves;
  /// Where mappings start from, and where the image ends.
  uint64_t Ceiling = 0, ImageEnd = 0;
};

} // namespace

/// A variant that has been killed needs nothing more, which is no failure.
int64_t Mover::require(int64_t Result, const std::string &What) const {
  if (isError(Result) && Process.isStillStopped())
    fail("--diversify=layout cannot " + What + " of " + V.name() + ": " +
         std::strerror(-Result));
  return Result;
}

uint64_t Mover::translate(uint64_t Address) const {
  for (size_t I = Moves.size(); I--;)
    if (Moves[I].first.holds(Address, 0))
      return Address + Moves[I].second;
  return Address;
}

/// Moves a unit by a multiple of Alignment, to as high as it fits Within.
void Mover::move(const Unit &What, AddressRange Within, uint64_t Alignment) {
  AddressRange From = What.whole();
  uint64_t Skew = From.Start % Alignment;
  std::optional<uint64_t> To =
      Used.highestFit(Within, Skew + From.size(), Alignment);
  require(To ? 0 : -ENOMEM, "find room for " + What.Path);
  uint64_t Distance = To.value_or(0) + Skew - From.Start;
  for (AddressRange Part : What.Parts) {
    require(Process.inject("mremap", {Part.Start, Part.size(), Part.size(),
                                      MREMAP_MAYMOVE | MREMAP_FIXED,
                                      Part.Start + Distance}),
            "move " + What.Path);
    if (Part.holds(Ip, 1))
      Process.moveStart(Distance, Sp);
  }
  Used.add({From.Start + Distance, From.End + Distance});
  // A unit's end belongs to it, unless it is the start of a later one.
  Moves.emplace_back(From, Distance);
}

/// As the kernel does, leaves room for the limit, or for a modest raise of it.
uint64_t Mover::roomForStack() const {
  rlimit Limit = {};
  prlimit(V.ProcessId, RLIMIT_STACK, nullptr, &Limit);
  uint64_t Least = std::min(128 * MiB, Own.Top.size() / 16);
  return std::clamp<uint64_t>(Limit.rlim_cur, Least, Own.Top.size() / 2) + MiB;
}

void Mover::moveUnits(const std::vector<Unit> &Units) {
  // The kernel's randomness in the low bits remains.
  uint64_t SegmentAlignment =
      std::max(2 * MiB, alignmentOf(V.Source.Members[V.Index].Image));
  for (const Unit &Next : Units)
    Used.add(Next.whole());
  uint64_t StackSpread = std::min(Own.Top.size() / 32, 16384 * MiB);
  uint64_t StackEnd = Own.Top.End - randomDistance(StackSpread);
  Ceiling = Own.Top.End - StackSpread - roomForStack() -
            randomDistance(Own.Top.size() / (Word == 8 ? 8 : 64));
  Ceiling -= Ceiling % PageSize;

  for (const Unit &Next : Units) {
    AddressRange Was = Next.whole();
    if (Was.holds(Sp, 1)) {
      move(Next, {Ceiling, StackEnd}, PageSize);
    } else if (!Was.holds(Bounds.start_code, 1)) {
      move(Next, {Own.Top.Start, Ceiling}, PageSize);
    } else {
      uint64_t Limit = Own.Wide.Start + Was.size() + 4 * SegmentAlignment;
      if (!Own.Low.holds(Was.Start, Was.size()))
        move(Next,
             {Own.Wide.Start, Limit + randomDistance(Own.Wide.size() / 16)},
             SegmentAlignment);
      ImageEnd = translate(Was.End - 1) + 1;
    }
  }
}

/// Lowers the strings, and the vectors below them, until each starts at this
/// variant's low byte. Then updates the addresses in the vectors.
void Mover::shiftStack(AddressRange Stack) {
  auto Lower = [&](uint64_t Address) {
    return Address - (Address - abi::shiftOf(Build, V.Index)) % LowByteValues;
  };
  uint64_t OldSp = Sp, OldStrings = Bounds.arg_start;
  std::string Vectors = Process.fetch({translate(OldSp)}, OldStrings - OldSp);
  std::string Strings =
      Process.fetch({translate(OldStrings)}, Stack.End - OldStrings);
  uint64_t NewStrings = Lower(translate(OldStrings));
  Strings.resize(translate(Stack.End - 1) + 1 - NewStrings);
  Sp = Lower(NewStrings - Vectors.size());
  Moves.push_back({{OldSp, OldStrings}, Sp - OldSp});
  Moves.push_back({{OldStrings, Stack.End}, NewStrings - OldStrings});

  translateVectors(Vectors, Word, Sp, Bounds,
                   [&](uint64_t Address) { return translate(Address); });

  Vectors.resize(NewStrings - Sp);
  Process.write({Sp}, Vectors + Strings);
  Process.moveStart(0, Sp);
}

/// Moves the heap, and keeps /proc/PID/cmdline and its relatives right.
void Mover::tellKernel() {
  for (__u64 *Field : {&Bounds.start_code, &Bounds.end_code, &Bounds.start_data,
                       &Bounds.end_data, &Bounds.arg_start, &Bounds.arg_end,
                       &Bounds.env_start, &Bounds.env_end})
    *Field = translate(*Field);
  Bounds.start_stack = Sp;
  // A fixed image in the low zone has its heap in the wide one.
  bool FollowsImage = Own.Wide.holds(ImageEnd, 0);
  Bounds.start_brk = Bounds.brk =
      (FollowsImage ? ImageEnd : Own.Wide.Start) + PageSize +
      randomDistance(FollowsImage ? std::min(Own.Wide.size() / 64, 1024 * MiB)
                                  : Own.Wide.size() / 16);
  Process.write(spare(), bytesOf(Bounds));
  require(Process.inject("prctl", {PR_SET_MM, PR_SET_MM_MAP, spare().Value,
                                   sizeof(Bounds), 0}),
          "use PR_SET_MM_MAP, which needs a kernel with "
          "CONFIG_CHECKPOINT_RESTORE, to move the heap");
}

/// Adds a filter, unless the process has it from an earlier program. The filter
/// shows that by its answer to flags that no mremap can have.
void Mover::traceMappings() {
  constexpr uint32_t Probe = 0x6d767800;
  constexpr uint16_t Load = BPF_LD | BPF_W | BPF_ABS, Return = BPF_RET | BPF_K,
                     IfEqual = BPF_JMP | BPF_JEQ | BPF_K;
  if (Process.inject("mremap", {0, 0, 0, Probe}) == -EALREADY)
    return;
  std::vector<sock_filter> Rules = {{Load, 0, 0, offsetof(seccomp_data, arch)},
                                    {IfEqual, 1, 0, Process.arch().Audit},
                                    {Return, 0, 0, SECCOMP_RET_ALLOW},
                                    {Load, 0, 0, offsetof(seccomp_data, nr)}};
  uint32_t Remap = findRow("mremap")->number(Process.abi());
  Rules.insert(Rules.end(), {{IfEqual, 0, 4, Remap},
                             {Load, 0, 0, offsetof(seccomp_data, args[3])},
                             {IfEqual, 0, 1, Probe},
                             {Return, 0, 0, SECCOMP_RET_ERRNO | EALREADY},
                             {Return, 0, 0, SECCOMP_RET_TRACE}});
  for (uint32_t Number : Placer::numbers(Process.abi()))
    Rules.insert(Rules.end(),
                 {{IfEqual, 0, 1, Number}, {Return, 0, 0, SECCOMP_RET_TRACE}});
  Rules.push_back({Return, 0, 0, SECCOMP_RET_ALLOW});
  require(Process.addFilter(Rules, spare()), "trace the mappings");
}

void Mover::run() {
  std::vector<Unit> Units = findUnits(Process.pid());
  auto Stack = std::ranges::find_if(
      Units, [&](const Unit &Next) { return Next.whole().holds(Sp, 1); });
  if (Stack == Units.end() || !Process.isStillStopped())
    return; // It has been killed.
  moveUnits(Units);
  shiftStack(Stack->whole());
  tellKernel();
  traceMappings();
  Process.write(spare(), std::string(Sp - spare().Value, '\0'));

  std::vector<AddressRange> Areas = {{Own.Top.Start, Ceiling}};
  if (Own.Wide != Own.Top)
    Areas.push_back({Own.Wide.Start, Own.Wide.End - PageSize -
                                         randomDistance(Own.Wide.size() / 16)});
  Process.Places = std::make_shared<Placer>(Build, V.Index, V.name(), Areas);
  if (Own.Wide != Own.Top)
    require(
        Process.map({Own.Wide.End - PageSize, PageSize, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, uint64_t(-1), 0}),
        "bound the heap");
}

void enterTerritory(Variant &V) {
  const std::optional<abi::Manifest> &Build = V.Source.Manifest;
  if (Build && abi::hasLayout(*Build))
    Mover(V, *Build).run();
}

} // namespace mvx::monitor
