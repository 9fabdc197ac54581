//===- Placer.cpp - Keeps mappings in a variant's territory ---------------===//

#include "runtime/monitor/local/layout/Placer.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <cerrno>
#include <sys/mman.h>
#include <sys/shm.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

constexpr uint64_t HugePageSize = 2 << 20;
/// No process can map this address or any above, or any below the lowest.
constexpr uint64_t AddressLimit = uint64_t(1) << 56, LowestAddress = PageSize;

static uint64_t roundUp(uint64_t Size, uint64_t Unit = PageSize) {
  return (std::min(Size, AddressLimit) + Unit - 1) / Unit * Unit;
}

static uint64_t numberOfMap(const Tracee &Process) {
  return numberOf(Process.abi(), Process.arch().MapCall);
}

/// Uses up the call at which the process may be.
static int64_t failWith(Tracee &Process, int Code) {
  Process.inject("getpid", {});
  return -Code;
}

Placer::Placer(const abi::Manifest &Build, unsigned Index, std::string Name,
               std::vector<AddressRange> Areas)
    : Own(abi::territoryOf(Build, Index)),
      Common(abi::commonRegionsOf(Build, Index)), Name(std::move(Name)),
      Areas(std::move(Areas)) {}

std::vector<uint32_t> Placer::numbers(Abi Which) {
  std::vector<uint32_t> Found;
  for (const char *Name : {"mmap", "mmap2", "mremap", "shmat"})
    if (int Number = numberOf(Which, Name); Number != NoNumber)
      Found.push_back(Number);
  return Found;
}

void Placer::reread(const Tracee &Process) {
  constexpr int64_t LeastCalls = 32;
  std::vector<Mapping> Mappings = readMappings(Process.pid());
  Used = {};
  for (const Mapping &Next : Mappings)
    Used.add({Next.Start, Next.End});
  CallsLeft = std::max<int64_t>(Mappings.size(), LeastCalls);
  BytesLeft = Own.Top.size() / 32;
}

int64_t Placer::note(int64_t Result, uint64_t Size) {
  if (!isError(Result))
    Used.add({uint64_t(Result), Result + Size});
  return Result;
}

bool Placer::mayUse(uint64_t Address, uint64_t Size) const {
  return Own.holds(Address, Size) ||
         std::ranges::any_of(Common, [&](const abi::CommonRegion &Region) {
           return Region.Range.holds(Address, Size);
         });
}

void Placer::insistOn(const char *Call, uint64_t Address, uint64_t Size) const {
  // The kernel refuses these by itself.
  bool IsInvalid =
      Address % PageSize || Size == 0 || Address >= AddressLimit - Size;
  if (!IsInvalid && !mayUse(Address, Size))
    refuse("the program called "s + Call + " with the fixed address " +
           hex(Address) + ", which does not belong to " + Name +
           "; with --diversify=layout no address is valid in two variants");
}

/// An address that the program derived from one of its mappings is in the
/// territory in every variant. A constant is so in one at most, and must not
/// get a different answer there.
bool Placer::isNearMappings(uint64_t Address, uint64_t Size) const {
  uint64_t Reach = Address > UINT32_MAX ? uint64_t(4) << 30 : 1 << 20;
  return Own.holds(Address, Size) &&
         Used.overlaps({Address - Reach, Address + Size + Reach});
}

int64_t Placer::place(Tracee &Process, uint64_t Size, uint64_t Flags,
                      uint64_t Hint,
                      const std::function<int64_t(uint64_t)> &Attempt) {
  uint64_t Alignment = PageSize;
  bool IsWide = Process.arch().WordSize == 8;
  if (Flags & MAP_HUGETLB) {
    unsigned Log = Flags >> MAP_HUGE_SHIFT & MAP_HUGE_MASK;
    Alignment = Log > 21 && Log < 40 ? uint64_t(1) << Log : HugePageSize;
  } else if (IsWide && Size % HugePageSize == 0) {
    Alignment = HugePageSize; // As the kernel does, for transparent huge pages.
  }
  Size = roundUp(Size, Alignment);
  std::vector<AddressRange> Choices =
      IsWide && (Flags & MAP_32BIT) ? std::vector{Own.Low} : Areas;

  bool IsFresh = CallsLeft <= 0 || BytesLeft <= 0;
  if (IsFresh)
    reread(Process);
  --CallsLeft;
  BytesLeft -= Size;
  if (std::ranges::any_of(
          Choices, [&](AddressRange Area) { return Area.holds(Hint, Size); }) &&
      Hint % Alignment == 0 && isNearMappings(Hint, Size))
    if (int64_t Result = Attempt(Hint); Result != -EEXIST)
      return note(Result, Size);

  // Only a heap or a stack that grows can take an address from under us.
  constexpr unsigned MaxAttempts = 64;
  for (unsigned Attempts = 0; Attempts != MaxAttempts; ++Attempts) {
    std::optional<uint64_t> Address;
    for (AddressRange Area : Choices)
      if (!Address)
        Address = Used.highestFit(Area, Size, Alignment);
    if (!Address && IsFresh)
      break;
    if (int64_t Result = Address ? Attempt(*Address) : -EEXIST;
        Result != -EEXIST)
      return note(Result, Size);
    reread(Process);
    IsFresh = true;
  }
  return failWith(Process, ENOMEM);
}

int64_t Placer::map(Tracee &Process, Arguments Args) {
  uint64_t Address = Args[0], Size = roundUp(Args[1]), Flags = Args[3];
  auto Inject = [&] { return Process.injectAsIs(numberOfMap(Process), Args); };
  if (Size == 0)
    return Inject();
  if (Flags & MAP_FIXED_NOREPLACE) {
    if (CallsLeft <= 0)
      reread(Process);
    bool IsSetAside = Own.holds(Address, Size) ? Own.Gate.holds(Address, Size)
                                               : mayUse(Address, Size);
    return Address % PageSize || IsSetAside || isNearMappings(Address, Size)
               ? note(Inject(), Size)
               : failWith(Process, EEXIST);
  }
  if (Flags & MAP_FIXED) {
    if (Address < LowestAddress)
      return failWith(Process, EPERM);
    insistOn("mmap", Address, Size);
    return note(Inject(), Size);
  }
  Args[3] |= MAP_FIXED_NOREPLACE;
  // This type would refuse the flag, and differs in nothing else that we allow.
  if ((Flags & MAP_TYPE) == MAP_SHARED_VALIDATE && !(Flags & MAP_SYNC))
    Args[3] = (Args[3] & ~uint64_t(MAP_TYPE)) | MAP_SHARED;
  return place(Process, Size, Flags, Address / PageSize * PageSize,
               [&](uint64_t Chosen) {
                 Args[0] = Chosen;
                 return Inject();
               });
}

/// For calls that would replace whatever is at the address that they are given.
int64_t Placer::reserve(Tracee &Process, uint64_t Size) {
  return map(Process,
             {0, Size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
              uint64_t(-1), 0});
}

int64_t Placer::remap(Tracee &Process, const Call &Made) {
  constexpr uint64_t DontUnmap = 4;
  Arguments Args = Made.Args;
  uint64_t Old = Args[0], OldSize = roundUp(Args[1]), Size = roundUp(Args[2]);
  uint64_t Flags = Args[3];
  auto Inject = [&] {
    return note(Process.injectAsIs(Made.Number, Args), Size);
  };
  if (Flags & MREMAP_FIXED) {
    insistOn("mremap", Args[4], Size);
    return Inject();
  }
  bool MustMove = (Flags & DontUnmap) || OldSize == 0;
  if (Size == 0 || (Size <= OldSize && !MustMove))
    return Inject();
  if (!(Flags & MREMAP_MAYMOVE))
    return mayUse(Old, Size) ? Inject() : failWith(Process, ENOMEM);

  if (!MustMove && !Used.overlaps({Old + OldSize, Old + Size}) &&
      std::ranges::any_of(
          Areas, [&](AddressRange Area) { return Area.holds(Old, Size); })) {
    Args[3] = Flags & ~uint64_t(MREMAP_MAYMOVE);
    if (int64_t Result = Inject(); Result != -ENOMEM)
      return Result;
  }
  int64_t Room = reserve(Process, Size);
  if (isError(Room))
    return Room;
  Args[3] = Flags | MREMAP_FIXED;
  Args[4] = Room;
  int64_t Result = Inject();
  if (isError(Result))
    Process.inject("munmap", {uint64_t(Room), Size});
  return Result;
}

int64_t Placer::attach(Tracee &Process, const Call &Made) {
  Arguments Args = Made.Args;
  shmid_ds Status = {};
  if (shmctl(Args[0], IPC_STAT, &Status) != 0)
    return failWith(Process, errno);
  uint64_t Size = roundUp(Status.shm_segsz);
  if (Args[1]) {
    insistOn("shmat", Args[1] / PageSize * PageSize, Size);
    return note(Process.injectAsIs(Made.Number, Args), Size);
  }
  int64_t Room = reserve(Process, Size);
  if (isError(Room))
    return Room;
  int64_t Result = Process.injectAsIs(
      Made.Number, {Args[0], uint64_t(Room), Args[2] | SHM_REMAP});
  if (isError(Result))
    Process.inject("munmap", {uint64_t(Room), Size});
  return Result;
}

int64_t Placer::perform(Tracee &Process, uint64_t Number,
                        const Arguments &Registers) {
  Call Made = decode(Process.abi(), Number, Registers, Process);
  if (Made.Entry->Name == "mremap"sv)
    return remap(Process, Made);
  if (Made.Entry->Name == "shmat"sv)
    return attach(Process, Made);
  if (Made.Entry->has(Packed)) {
    if (Made.Args[5] % PageSize)
      return failWith(Process, EINVAL);
    Made.Args[5] /= PageSize;
  }
  return map(Process, Made.Args);
}

} // namespace mvx::monitor
