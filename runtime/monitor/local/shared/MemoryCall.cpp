//===- MemoryCall.cpp - mmap and its relatives, on shared mappings --------===//
//
// The monitor repeats each request on its own mapping of the object, so that
// the kernel still chooses most errors.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/fast/ThreadAreas.h"
#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr int AnyAccess = PROT_READ | PROT_WRITE | PROT_EXEC;

static Range pagesAt(uint64_t Start, uint64_t Size) {
  uint64_t End = Start + roundToPages(Size);
  return Start % PageSize || End < Start ? Range() : Range{Start, End};
}

Targets::Targets(const Call &Made) {
  std::string_view Name = Made.Entry->Name;
  const Arguments &Args = Made.Args;
  if (Name == "munmap" ||
      (Name.starts_with("mmap") &&
       (Args[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED)) {
    Replaced = pagesAt(Args[0], Args[1]);
  } else if (Name == "mremap") {
    Used = pagesAt(Args[0], std::max<uint64_t>(Args[1], 1));
    if (Args[3] & MREMAP_FIXED)
      Replaced = pagesAt(Args[4], Args[2]);
  } else if (Name == "mprotect" || Name == "madvise" || Name == "msync") {
    Used = pagesAt(Args[0], Args[1]);
  } else if (Name == "mlock" || Name == "mlock2") {
    Used = pagesAt(pageOf(Args[0]), Args[0] % PageSize + Args[1]);
  } else if (Name == "shmdt") {
    Used = pagesAt(Args[0], 1);
  } else if (Name.starts_with("futex")) {
    Used = {Args[0], Args[0] + sizeof(uint32_t)};
  } else if (Made.Entry->How == Handling::Meet &&
             (Args[0] == MVX_MEET_BEGIN || Args[0] == MVX_MEET_COMMIT ||
              Args[0] == MVX_MEET_COMMIT_VOLATILE)) {
    Used = {Args[1], Args[1] + Args[2]};
  }
}

/// Whether nothing seems to write to a file, as with a locale or a font. Such a
/// file is mapped straight into each variant.
static bool isAtRest(const Descriptor &File, const struct stat &Status) {
  constexpr time_t RecentSeconds = 600;
  // Stores to memory files leave their times alone.
  struct statfs System = {};
  fstatfs(File.get(), &System);
  return !S_ISREG(Status.st_mode) ||
         (System.f_type != TMPFS_MAGIC && System.f_type != HUGETLBFS_MAGIC &&
          time(nullptr) - Status.st_mtime > RecentSeconds &&
          !SharedMemory::isInUse({Status.st_dev, Status.st_ino}));
}

/// The files that some process has mapped so.
static std::set<FileIdentity> MappedAtRest;

static std::string nameOf(const Descriptor &File) {
  return escape(readLink("/proc/self/fd/" + std::to_string(File.get())));
}

SharedMemory &MemoryCall::memory() {
  if (!Memory)
    Memory = std::make_shared<SharedMemory>(Members);
  return *Memory;
}

/// Finds each variant room for a region, at the address that it has passed.
int64_t MemoryCall::reserve(Region &Added, unsigned AddressIndex, int Flags) {
  Flags &= MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT;
  auto AddressIn = [&](const Variant &V) {
    return AddressIndex < MaxArguments ? V.Made.Args[AddressIndex] : 0;
  };
  if ((Flags & ~MAP_32BIT) == MAP_FIXED)
    Memory->remove(Members, pagesAt(AddressIn(Leader), Added.Size));
  for (Variant &V : Members) {
    int64_t Start =
        Flags || AddressIn(V)
            ? V.Process.map({AddressIn(V), Added.Size, PROT_NONE,
                             uint64_t(Flags) | MAP_PRIVATE | MAP_ANONYMOUS,
                             uint64_t(-1), 0})
            : V.mapPrivate(Added.Size, PROT_NONE);
    if (isError(Start)) {
      for (unsigned I = 0; I != V.Index; ++I)
        Members[I].Process.inject("munmap", {Added.Starts[I], Added.Size});
      return Start;
    }
    Added.Starts.push_back(Start);
  }
  return 0;
}

/// Unmaps regions in all variants.
void MemoryCall::unmap(Range Leaders) {
  std::vector<std::pair<std::vector<uint64_t>, uint64_t>> Gone;
  for (const Region *Next : Memory->isolate(Members, Leaders))
    Gone.emplace_back(Next->Starts, Next->Size);
  Memory->remove(Members, Leaders);
  for (const auto &[Starts, Size] : Gone)
    for (Variant &V : Members)
      V.Process.inject("munmap", {Starts[V.Index], Size});
}

MemoryCall::Outcome MemoryCall::map() {
  uint64_t Type = Args[3] & MAP_TYPE;
  if (Type != MAP_SHARED && Type != MAP_SHARED_VALIDATE)
    return NotShared;
  if (Args[3] & MAP_ANONYMOUS) {
    Result = Args[3] & MAP_HUGETLB ? -ENOMEM : mapObject(Descriptor(), true);
    return Done;
  }

  Descriptor File = Leader.Process.borrow(Args[4]);
  struct stat Status;
  if (fstat(File.get(), &Status) != 0) {
    Result = -EBADF;
    return Done;
  }
  // Only a descriptor that can both read and write ever allows a store.
  int Mode = fcntl(File.get(), F_GETFL) & O_ACCMODE;
  if (Mode != O_RDWR && (Mode != O_RDONLY || (Args[2] & PROT_WRITE)))
    return NotShared;
  if (Mode == O_RDONLY && isAtRest(File, Status)) {
    MappedAtRest.insert({Status.st_dev, Status.st_ino});
    return NotShared;
  }
  bool IsZero = S_ISCHR(Status.st_mode) && Status.st_rdev == makedev(1, 5);
  if (!IsZero && !S_ISREG(Status.st_mode) && !S_ISBLK(Status.st_mode)) {
    if (OwnMapping::share(File.get(), 0, Args[1], PROT_NONE))
      Unsupported = "mmap(MAP_SHARED) of " + nameOf(File);
    Result = Unsupported.empty() ? -errno : -ENODEV;
    return Done;
  }
  Result = mapObject(std::move(File), IsZero);
  if (!Addresses.empty() &&
      MappedAtRest.contains({Status.st_dev, Status.st_ino}))
    adoptViews(*Memory->find(0, {Addresses[0], Addresses[0] + 1})[0].Whole);
  return Done;
}

/// The file of a new region is at rest no more. Where the variants have mapped
/// it straight, they must see their own stores too.
void MemoryCall::adoptViews(Region Model) {
  std::vector<Mapping> Leaders = readMappings(Leader.Process.pid());
  auto Alias = std::ranges::find_if(
      Leaders, [&](const Mapping &Next) { return Next.contains(Model.Alias); });
  if (Alias == Leaders.end())
    return; // It has just been killed.
  auto PlaceOf = [](const Mapping &View) {
    return std::pair(View.Offset, View.End - View.Start);
  };
  std::vector<std::vector<Mapping>> Views;
  for (const Variant &V : Members) {
    std::vector<Mapping> &Found =
        Views.emplace_back(readMappings(V.Process.pid()));
    std::erase_if(Found, [&](const Mapping &Next) {
      return !Next.Shared || Next.Inode != Alias->Inode ||
             Next.Device != Alias->Device ||
             (V.isLeader() && Memory->isAlias(Next));
    });
    std::ranges::sort(Found, {}, [&](const Mapping &Next) {
      return std::pair(PlaceOf(Next), Next.Start);
    });
    if (!std::ranges::equal(Found, Views[0], {}, PlaceOf, PlaceOf))
      refuse("the program called mmap for " + Model.Name +
             ", of which the variants have different read-only mappings");
  }

  Descriptor File = Leader.Process.borrow(Args[4]);
  for (size_t I = 0; I != Views[0].size(); ++I) {
    const Mapping &View = Views[0][I];
    std::tie(Model.Offset, Model.Size) = PlaceOf(View);
    Model.Access = (View.Accessible ? PROT_READ : PROT_NONE) |
                   (View.Executable ? PROT_EXEC : PROT_NONE);
    for (const Variant &V : Members)
      Model.Starts[V.Index] = Views[V.Index][I].Start;
    Model.Object = std::make_shared<SharedObject>();
    Model.Object->Begin = Model.Offset;
    if (!Model.Object->Layers.emplace_back(
            OwnMapping::share(File.get(), Model.Offset, Model.Size, PROT_READ)))
      failWithErrno("cannot map " + Model.Name);
    Model.Alias = require(Leader, mapAlias(Model, Args[4]));
    Memory->add(Members, Model);
  }
}

int64_t MemoryCall::mapAlias(const Region &Whole, uint64_t Fd) {
  uint64_t Unit = Leader.Process.arch().MapUnit;
  return Leader.Process.map(
      {0, Whole.Size, PROT_READ, MAP_SHARED, Fd, Whole.Offset / Unit});
}

int64_t MemoryCall::mapObject(Descriptor File, bool IsAnonymous) {
  Region Added;
  Added.Size = roundToPages(Args[1]);
  Added.Access = Args[2] & AnyAccess;
  if (!IsAnonymous)
    Added.Offset =
        Args[5] *
        (Leader.Made.Entry->has(Packed) ? 1 : Leader.Process.arch().MapUnit);
  if (!Added.Size)
    return Args[1] ? -ENOMEM : -EINVAL;
  if ((Args[3] & (MAP_TYPE | MAP_SYNC)) == (MAP_SHARED_VALIDATE | MAP_SYNC))
    return -EOPNOTSUPP;
  if (struct statvfs System; !IsAnonymous && (Added.Access & PROT_EXEC) &&
                             fstatvfs(File.get(), &System) == 0 &&
                             (System.f_flag & ST_NOEXEC))
    return -EPERM;
  if (!ThreadAreas::canBeMade(Leader.Process.pid()))
    return -ENOMEM; // A copy takes a descriptor for a moment.
  // Nothing is made for a size that no address space holds.
  if (!OwnMapping::share(-1, 0, Added.Size, PROT_NONE))
    return -errno;

  memory();
  int64_t Fd = Args[4];
  if (IsAnonymous) {
    Fd = Leader.Process.makeMemoryFile(Leader.stage("mvx-shared"), false);
    if (isError(Fd))
      return -ENOMEM;
    File = Leader.Process.borrow(Fd);
  }
  int64_t Error = 0;
  if (IsAnonymous && !fixSize(File, Added.Size))
    Error = -ENOMEM;
  Added.Identity = identify(File).value_or(FileIdentity());
  Added.Name = IsAnonymous ? "anonymous shared memory" : nameOf(File);

  SharedObject &Object = *(Added.Object = std::make_shared<SharedObject>());
  Object.Begin = Added.Offset;
  Object.IsWritable = IsAnonymous || (Added.Access & PROT_WRITE);
  int Access = Object.IsWritable ? PROT_READ | PROT_WRITE : PROT_READ;
  for (size_t I = 0; !Error && I != (IsAnonymous ? Members.size() : 1); ++I)
    if (!Object.Layers.emplace_back(OwnMapping::share(
            I ? -1 : File.get(), Added.Offset, Added.Size, Access)))
      Error = -errno;

  if (!Error)
    Error = reserve(Added, 0, Args[3]);
  if (!Error) {
    int64_t Alias = mapAlias(Added, Fd);
    Added.Alias = Alias;
    Error = isError(Alias) ? Alias : 0;
    for (Variant &V : Members)
      if (Error)
        V.Process.inject("munmap", {Added.Starts[V.Index], Added.Size});
  }
  if (IsAnonymous)
    Leader.Process.inject("close", {uint64_t(Fd)});
  if (Error)
    return Error;
  Addresses = Added.Starts;
  Memory->add(Members, std::move(Added));
  return 0;
}

int64_t MemoryCall::attach() {
  if (!ThreadAreas::canBeMade(Leader.Process.pid()))
    return -ENOMEM;
  int Id = Args[0], Flags = Args[2] & (SHM_RDONLY | SHM_EXEC);
  // Without an address there is nothing to round.
  if ((Args[2] & SHM_REMAP) || ((Args[2] & SHM_RND) && Args[1])) {
    Unsupported = Args[2] & SHM_REMAP ? "shmat(SHM_REMAP)" : "shmat(SHM_RND)";
    return -EINVAL;
  }
  // The leader's credentials decide.
  memory();
  int64_t Alias = Leader.Process.inject("shmat", {Args[0], 0, uint64_t(Flags)});
  if (isError(Alias))
    return Alias;
  shmid_ds Status = {};
  shmctl(Id, IPC_STAT, &Status);

  Region Added;
  Added.Alias = Alias;
  Added.Size = roundToPages(Status.shm_segsz);
  Added.Access = PROT_READ | (Flags & SHM_RDONLY ? 0 : PROT_WRITE) |
                 (Flags & SHM_EXEC ? PROT_EXEC : 0);
  Added.Identity = {-1, Id};
  Added.Name = "System V segment " + std::to_string(Id);
  Added.IsSegment = true;
  Added.Object = std::make_shared<SharedObject>();
  Added.Object->IsWritable = Added.Access & PROT_WRITE;
  if (!Added.Object->Layers.emplace_back(shmat(Id, nullptr, Flags & SHM_RDONLY),
                                         Added.Size))
    failWithErrno("cannot attach " + Added.Name);
  // The segment remembers who attached or detached it last.
  Leader.Process.inject("shmdt", {Added.Alias});
  Added.Alias = require(
      Leader, Leader.Process.inject("shmat", {Args[0], 0, uint64_t(Flags)}));
  require(Leader, Leader.Process.inject("mprotect",
                                        {Added.Alias, Added.Size, PROT_READ}));
  if (int64_t Error = reserve(Added, 1, Args[1] ? MAP_FIXED_NOREPLACE : 0)) {
    Leader.Process.inject("munmap", {Added.Alias, Added.Size});
    return Error == -EEXIST ? -EINVAL : Error;
  }

  // ipc returns the address through a pointer.
  if (int(Leader.Made.Number) == Leader.Made.Entry->number(Leader.Made.CallAbi))
    Addresses = Added.Starts;
  else
    for (Variant &V : Members)
      V.Process.storeNumber(V.Made.pointer(3), Added.Starts[V.Index], 4);
  Memory->add(Members, std::move(Added));
  return 0;
}

int64_t MemoryCall::detach() {
  std::vector<Piece> Pieces = memory().find(0, Targets(Leader.Made).Used);
  if (Pieces.empty() || !Pieces[0].Whole->IsSegment || Pieces[0].Offsets.Start)
    return -EINVAL;
  for (Range Next : Memory->segmentOf(*Pieces[0].Whole))
    unmap(Next);
  return 0;
}

int64_t MemoryCall::remap() {
  Targets Aim(Leader.Made);
  uint64_t OldSize = roundToPages(Args[1]), Size = roundToPages(Args[2]);
  uint64_t Flags = uint32_t(Args[3]);
  bool IsFixed = Flags & MREMAP_FIXED;
  if (!Size || (Flags & ~uint64_t(MREMAP_MAYMOVE | MREMAP_FIXED)) ||
      (IsFixed && (!(Flags & MREMAP_MAYMOVE) || !Aim.Replaced.End ||
                   overlap(Aim.Used, Aim.Replaced))))
    return -EINVAL;

  // The kernel would see one mapping where there are several regions.
  std::vector<Piece> Pieces = Memory->find(0, Aim.Used);
  const Piece &First = Pieces.front();
  uint64_t Covered = 0;
  for (const Piece &Next : Pieces)
    if (Next.Whole->Identity == First.Whole->Identity &&
        Next.Whole->Access == First.Whole->Access &&
        Next.Offsets.Start == First.Offsets.Start + Covered)
      Covered += Next.size();
  if (Covered != Aim.Used.End - Aim.Used.Start)
    return -EFAULT;

  if (Size <= OldSize && !IsFixed) {
    unmap({Args[0] + Size, Args[0] + OldSize});
    for (Variant &V : Members)
      Addresses.push_back(V.Made.Args[0]);
    return 0;
  }
  // Whether it could grow in place would differ between variants.
  if (!(Flags & MREMAP_MAYMOVE))
    return -ENOMEM;

  Region Added = *First.Whole;
  Added.Starts.clear();
  Added.Open.clear();
  Added.Size = Size;
  Added.Offset = First.Offsets.Start;
  Added.Object = Added.Object->remap(Added.Offset, Size);
  if (!Added.Object)
    return -ENOMEM;
  uint64_t OldAlias = First.alias();
  if (int64_t Error = IsFixed ? reserve(Added, 4, MAP_FIXED)
                              : reserve(Added, MaxArguments, 0))
    return Error;
  Added.Alias = require(
      Leader,
      Leader.Process.inject("mremap", {OldAlias, 0, Size, MREMAP_MAYMOVE}));
  unmap({Args[0], Args[0] + OldSize});
  Addresses = Added.Starts;
  Memory->add(Members, std::move(Added));
  return 0;
}

/// Repeats the call on the parts of its range that are not shared.
int64_t MemoryCall::repeatOnGaps() {
  int64_t Error = 0;
  for (Variant &V : Members) {
    Range Left = Targets(V.Made).Used;
    auto RepeatUpTo = [&](uint64_t End) {
      if (Left.Start == End)
        return;
      int64_t Own = V.Process.inject(V.Raw.Number,
                                     {Left.Start, End - Left.Start, Args[2]});
      Error = Error ? Error : Own;
    };
    for (const Piece &Next : Memory->find(V.Index, Left)) {
      RepeatUpTo(Next.address(V.Index));
      Left.Start = Next.address(V.Index) + Next.size();
    }
    RepeatUpTo(Left.End);
  }
  return Error;
}

/// For an msync that spans several regions.
int64_t MemoryCall::repeatOnAliases() {
  for (const Piece &Next : Memory->find(0, Targets(Leader.Made).Used))
    if (int64_t Error = Leader.Process.inject(
            Leader.Raw.Number, {Next.alias(), Next.size(), Args[2]}))
      return Error;
  return repeatOnGaps();
}

int64_t MemoryCall::protect() {
  Range Used = Targets(Leader.Made).Used;
  int Access = Args[2];
  if (Access & ~AnyAccess)
    return -EINVAL;
  for (const Piece &Next : Memory->find(0, Used))
    if ((Access & PROT_WRITE) && !Next.Whole->Object->makeWritable())
      return -errno;
  Memory->MayStore |= (Access & PROT_WRITE) != 0;
  for (Region *Next : Memory->isolate(Members, Used))
    Next->Access = Access;
  return repeatOnGaps();
}

int64_t MemoryCall::advise() {
  Range Used = Targets(Leader.Made).Used;
  switch (int Advice = Args[2]) {
  case MADV_REMOVE:
    for (const Piece &Next : Memory->find(0, Used)) {
      const SharedObject &Object = *Next.Whole->Object;
      for (unsigned Layer = 0; Layer != Object.Layers.size(); ++Layer)
        if (madvise(Object.at(Next.Offsets.Start, Layer), Next.size(), Advice))
          return -errno;
    }
    return repeatOnGaps();
  case MADV_DONTFORK:
  case MADV_DOFORK:
    for (Region *Next : Memory->isolate(Members, Used))
      Next->SkipsChildren = Advice == MADV_DONTFORK;
    return repeatOnGaps();
  case MADV_NORMAL:
  case MADV_RANDOM:
  case MADV_SEQUENTIAL:
  case MADV_WILLNEED:
  case MADV_DONTNEED:
  case MADV_MERGEABLE:
  case MADV_UNMERGEABLE:
  case MADV_HUGEPAGE:
  case MADV_NOHUGEPAGE:
  case MADV_DONTDUMP:
  case MADV_DODUMP:
  case MADV_COLD:
  case MADV_PAGEOUT:
  case MADV_POPULATE_READ:
  case MADV_POPULATE_WRITE:
    // None of these changes what a shared mapping holds.
    return repeatOnGaps();
  default:
    return -EINVAL;
  }
}

MemoryCall::Outcome MemoryCall::perform() {
  std::string_view Name = Leader.Made.Entry->Name;
  if (Name.starts_with("mmap") && map() == Done)
    return Done;
  if (Name == "shmat" || Name == "shmdt") {
    Result = Name == "shmat" ? attach() : detach();
    return Done;
  }
  if (!Memory)
    return NotShared;

  Targets Aim(Leader.Made);
  std::vector<Piece> Used = Memory->find(0, Aim.Used);
  if (Used.empty()) {
    if (Memory->find(0, Aim.Replaced).empty())
      return NotShared;
    // Then it is an ordinary call.
    Memory->remove(Members, Aim.Replaced);
    return Repeat;
  }
  if (Name == "mremap")
    Result = remap();
  else if (Name == "mprotect")
    Result = protect();
  else if (Name == "madvise")
    Result = advise();
  else if (Used[0].size() == Aim.Used.End - Aim.Used.Start)
    return NotShared; // It may block, so the leader makes it, on the alias.
  else if (Name.starts_with("futex"))
    Result = -EINVAL;
  else
    Result = repeatOnAliases();
  return Done;
}

} // namespace mvx::monitor
