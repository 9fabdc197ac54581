//===- CommonZone.cpp - Equal addresses for the variants' data ------------===//

#include "runtime/monitor/local/layout/CommonZone.h"
#include "runtime/abi/addresses.h"
#include "runtime/abi/layout.h"
#include "runtime/arch/x86_64/Detours.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/syscalls/Outputs.h"

#include <cstring>
#include <sys/mman.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr uint64_t StackAlignment = 16;

std::optional<CommonZone> CommonZone::choose(const abi::Manifest &Build) {
  if (!abi::hasEqualAddresses(Build))
    return std::nullopt;
  // Executables lie above the end. MSan's shadow lies below its start, and
  // without a limit on the stack, libraries lie below the other.
  uint64_t Start = Build.Variants[0].Sanitizer == "msan" ? 0x5100'0000'0000
                                                         : 0x4000'0000'0000;
  uint64_t End = 0x5500'0000'0000, Part = (End - Start) / 16;
  constexpr uint64_t Gaps = 64;
  return CommonZone{
      .Break = Start + randomDistance(Part),
      .Mappings = {Start + 3 * Part, End - 3 * Part - randomDistance(Part)},
      .StackEnd = End - randomDistance(Part),
      .StackGap = randomDistance(Gaps * PageSize) / PageSize * StackAlignment};
}

/// The kernel's random gap between the vectors and the strings differs, and so
/// may the executable's name above the strings. Both are left out.
void CommonZone::enter(Variant &V) const {
  Tracee &Process = V.Process;
  uint64_t OldSp = Process.sp();
  std::vector<Mapping> All = readMappings(Process.pid());
  auto Stack = std::ranges::find_if(
      All, [&](const Mapping &Next) { return Next.contains(OldSp); });
  if (Stack == All.end() || std::ranges::any_of(All, [&](const Mapping &Next) {
        return Next.End > Break && Next.Start < StackEnd;
      }))
    return;

  prctl_mm_map Bounds = readBounds(Process.pid());
  uint64_t OldStrings = Bounds.arg_start, OldEnd = Bounds.env_end;
  std::string Vectors = Process.fetch({OldSp}, OldStrings - OldSp);
  std::string Strings = Process.fetch({OldStrings}, OldEnd - OldStrings);
  // The vectors end in the platform's name, and only zeros follow.
  Vectors.resize(Vectors.find_last_not_of('\0') + 2);
  uint64_t NewStrings = StackEnd - sizeof(uint64_t) - Strings.size();
  uint64_t Sp = (NewStrings - StackGap - Vectors.size()) & -StackAlignment;
  // What the kernel has written is cleared. Below it are a call's arguments.
  uint64_t Used = std::max(StackEnd - Sp, Stack->End - OldSp);
  uint64_t Size = Stack->End - Stack->Start;
  Remote OldRoom{Stack->Start}, Room{StackEnd - Size};
  if (Used + sizeof(Bounds) > Size ||
      Process.inject("prctl", {PR_SET_MM, PR_SET_MM_MAP_SIZE, OldRoom.Value}))
    return;

  auto Translate = [&](uint64_t Address) {
    if (Address < OldSp || Address > OldEnd)
      return Address;
    return Address +
           (Address < OldStrings ? Sp - OldSp : NewStrings - OldStrings);
  };
  translateVectors(Vectors, sizeof(uint64_t), Sp, Bounds, Translate);
  for (__u64 *Field :
       {&Bounds.arg_start, &Bounds.arg_end, &Bounds.env_start, &Bounds.env_end})
    *Field = Translate(*Field);
  Bounds.start_stack = Sp;
  Bounds.start_brk = Bounds.brk = Break;
  if (isError(Process.inject("mremap",
                             {OldRoom.Value, Size, Size,
                              MREMAP_MAYMOVE | MREMAP_FIXED, Room.Value})))
    return;

  std::string Contents(Used, '\0');
  Contents.replace(Used - (StackEnd - Sp), Vectors.size(), Vectors);
  Contents.replace(Used - (StackEnd - NewStrings), Strings.size(), Strings);
  Process.write({StackEnd - Used}, Contents);
  Process.moveStart(0, Sp);
  Process.write(Room, bytesOf(Bounds));
  int64_t Result = Process.inject(
      "prctl", {PR_SET_MM, PR_SET_MM_MAP, Room.Value, sizeof(Bounds), 0});
  if (isError(Result) && V.isPresent())
    fail("cannot move the stack of " + V.name() + " with PR_SET_MM_MAP: " +
         std::strerror(-Result) + " (--addresses=own does without)");
  Process.write(Room, std::string(sizeof(Bounds), '\0'));
}

/// The loader allocates the first thread's descriptor, before any other code of
/// the process can run. Its earlier allocations depend on the symbols that each
/// variant needs. So a descriptor that is too large to share a block with them
/// has a range of its own: see runtime/support/Heap.c.
static void redirectLoader(Variant &V, uint64_t Start) {
  constexpr uint64_t Large = 4 * PageSize, RoomForSmall = 1 << 30;
  Range Loader = V.Home->Loader;
  std::optional<size_t> Site = arch::findMapSite(
      V.Process.fetch({Loader.Start}, Loader.End - Loader.Start));
  int64_t Page = Site ? V.mapPrivate(PageSize, PROT_READ | PROT_EXEC) : -ENOENT;
  uint64_t Reach = V.Process.arch().Reach;
  if (isError(Page) || Page - Loader.Start + Reach >= 2 * Reach)
    return;
  Remote Next = V.Home->Block + offsetof(mvx_process, addresses) +
                offsetof(mvx_addresses, loader_next);
  V.Process.write(Next, bytesOf(std::array{Start, Start + RoomForSmall}));
  uint64_t From = Loader.Start + *Site;
  V.Process.patch({uint64_t(Page)},
                  arch::hintingMap(Page, Next.Value, Large, From));
  V.Process.patch({From}, arch::nearJump(From, Page));
}

void CommonZone::announce(Variant &V) const {
  mvx_addresses Facts = {};
  Facts.start = Mappings.Start;
  Facts.end = Mappings.End;
  Remote At = V.Home->Block + offsetof(mvx_process, addresses);
  V.Process.write(At, bytesOf(Facts));
  V.Home->HasCommonZone = true;
  redirectLoader(V, Mappings.End);
}

void noteMappingFunctions(Variant &V, std::string_view File, uint64_t Bias) {
  for (std::string Name : {"mmap", "munmap", "mremap"})
    if (Range Code = findExport(File, MVX_MAPPING_PREFIX + Name); Code.End)
      V.Home->MappingFunctions[Name] = Bias + Code.Start;
}

// Another copy of glibc, from dlmopen, has an errno of its own and is left
// alone.
void redirectMappingFunctions(Variant &V, std::string_view File,
                              uint64_t Bias) {
  for (const auto &[Name, Target] :
       std::exchange(V.Home->MappingFunctions, {})) {
    Range Code = findExport(File, Name);
    std::string Jump = V.Process.arch().Jump(Bias + Code.Start, Target);
    if (Code.End - Code.Start >= Jump.size())
      V.Process.patch({Bias + Code.Start}, Jump);
  }
}

} // namespace mvx::monitor
