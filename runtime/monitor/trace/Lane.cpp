//===- Lane.cpp - Where a helper's calls need no stop ---------------------===//

#include "runtime/monitor/trace/Lane.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <sys/random.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr uint64_t RoomForLibc = 3 << 20, RoomForLoader = 1 << 20;

static Range Chosen;

static int numberOfSeal() { return numberOf(arch::Native, "mseal"); }

Range lane() { return Chosen; }

void openLane() {
  // The kernel puts nothing here, and ASan, MSan and TSan all leave it to the
  // program, whether that is a variant or a helper.
  constexpr Range Within = {0x5500'0000'0000, 0x5555'0000'0000};
  constexpr uint64_t Size = RoomForLibc + RoomForLoader, Block = 1ULL << 32;
  if (!hostAllows("mseal") || syscall(numberOfSeal(), 0L, 0L, 0L) != 0)
    return;
  uint64_t Random[2];
  if (getrandom(Random, sizeof(Random), 0) != sizeof(Random))
    failWithErrno("cannot get random bytes");
  // A filter compares 32 bits at a time, so the upper ones must not vary.
  uint64_t Start = Within.Start +
                   Random[0] % (Within.End - Within.Start) / Block * Block +
                   Random[1] % (Block - Size) / PageSize * PageSize;
  Chosen = {Start, Start + Size};
}

int64_t barLane(Tracee &Leader, Remote Room) {
  if (!Chosen.End || Leader.abi() != arch::Native)
    return 0;
  // A filter sees the address after the instruction, which may start below.
  uint64_t Start = Chosen.Start - PageSize, Size = Chosen.End - Start;
  int64_t Mapped = Leader.injectAsIs(
      numberOf(arch::Native, Leader.arch().MapCall),
      {Start, Size, PROT_NONE,
       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
       uint64_t(-1), 0});
  if (uint64_t(Mapped) == Start &&
      Leader.injectAsIs(numberOfSeal(), {Start, Size}) == 0)
    return 0;
  // Its helpers will be slower, and no more than that.
  return Leader.addFilterAsIs(buildLaneBarrier(Chosen), Room, 0);
}

/// The mappings of the file that has the address Ip, and its zeroed data.
static std::vector<Range> partsOfFileAt(const std::vector<Mapping> &All,
                                        uint64_t Ip) {
  auto Code = std::ranges::find_if(
      All, [&](const Mapping &Next) { return Next.contains(Ip); });
  std::vector<Range> Parts;
  for (const Mapping &Next : All)
    if ((Code != All.end() && Next.Inode == Code->Inode &&
         Next.Device == Code->Device) ||
        (Next.Path.empty() && !Parts.empty() && Parts.back().End == Next.Start))
      Parts.push_back(Next);
  return Parts;
}

/// Where the auxiliary vector says that the loader is at Base, or null. A
/// static program has no such entry.
static Remote findLoaderEntry(const Tracee &Process,
                              const std::vector<Mapping> &All, uint64_t Base) {
  uint64_t Sp = Process.sp();
  std::string Entry = arch::encode(AT_BASE, 8) + arch::encode(Base, 8);
  for (const Mapping &Next : All)
    if (Next.contains(Sp))
      if (size_t At = Process.fetch({Sp}, Next.End - Sp).find(Entry);
          At != std::string::npos)
        return {Sp + At + 8};
  return {};
}

void moveLoaderToLane(Tracee &Helper) {
  if (!Chosen.End || Helper.abi() != arch::Native)
    return;
  std::vector<Mapping> All = readMappings(Helper.pid());
  uint64_t Ip = Helper.ip(), Sp = Helper.sp();
  std::vector<Range> Parts = partsOfFileAt(All, Ip);
  if (Parts.empty() || std::ranges::any_of(All, [](const Mapping &Next) {
        return Next.Start < Chosen.End && Next.End > Chosen.Start;
      }))
    return;
  Range Whole = {Parts.front().Start, Parts.back().End};
  Remote Entry = findLoaderEntry(Helper, All, Whole.Start);
  if (!Entry.Value || Whole.End - Whole.Start > RoomForLoader)
    return;

  uint64_t Distance = Chosen.Start + RoomForLibc - Whole.Start;
  auto Move = [&](Range Part) {
    uint64_t Size = Part.End - Part.Start;
    int64_t Result = Helper.inject("mremap", {Part.Start, Size, Size,
                                              MREMAP_MAYMOVE | MREMAP_FIXED,
                                              Part.Start + Distance});
    if (!isError(Result) && Part.contains(Ip))
      Helper.moveStart(Distance, Sp);
    return Result;
  };
  // Before Linux 6.17, a call moves only one mapping.
  int64_t Result = Move(Whole);
  if (Result == -EFAULT)
    for (Range Part : Parts) {
      Result = Move(Part);
      if (isError(Result))
        break;
    }
  if (isError(Result) && Helper.isStillStopped())
    fail(std::string("cannot move a helper's loader: ") +
         std::strerror(-Result));
  Helper.storeNumber(Entry, Whole.Start + Distance, 8);
}

bool steerLibcToLane(Tracee &Helper, const Call &Made) {
  auto [Address, Size, Protection, Flags, Fd, Offset] = Made.Args;
  if (!Chosen.End || Helper.abi() != arch::Native ||
      Made.Entry->Name != std::string_view(Helper.arch().MapCall) || Address ||
      (Flags & (MAP_DENYWRITE | MAP_FIXED)) != MAP_DENYWRITE)
    return false;
  std::string Name = baseName(
      readLink(procPath(Helper.pid(), "fd/" + std::to_string(int(Fd)))));
  if (!Name.starts_with("libc.so") && !Name.starts_with("libc-2."))
    return false;
  // If the place is taken, the kernel chooses another.
  Helper.changeArgumentForCall(0, Chosen.Start);
  return true;
}

} // namespace mvx::monitor
