//===- AddressSpace.cpp - The mappings of a guest's process ---------------===//

#include "runtime/deputy/guest/AddressSpace.h"
#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/os/ProcFs.h"

#include <cinttypes>
#include <elf.h>

namespace mvx::deputy {

using namespace arch::aarch64;
using arch::Arguments;

constexpr uint64_t GiB = 1 << 30, Private = MAP_PRIVATE | MAP_ANONYMOUS,
                   NoFile = -1;

uint64_t randomPage(uint64_t Start, uint64_t Spread) {
  return Start +
         (arch::loadUnsigned(randomBytes(8), 0, 8) % Spread & -PageSize);
}

// That is within 39 bits, and below where qemu puts things by itself.
AddressSpace::AddressSpace(std::shared_ptr<Body> Real)
    : Real(std::move(Real)), Ceiling(randomPage(256 * GiB, 64 * GiB)) {}

AddressSpace::AddressSpace(const AddressSpace &Parent, Core &Caller)
    : Heap(Parent.Heap), Real(Caller.Owner), All(Parent.All),
      Ceiling(Parent.Ceiling) {
  for (const auto &[Start, Next] : Parent.All)
    if (Next.Advice == MADV_DONTFORK)
      munmap(Caller, {Start, Next.End - Start});
    else if (Next.Advice == MADV_WIPEONFORK)
      Caller.call("mmap", {Start, Next.End - Start, uint64_t(Next.Access),
                           Private | MAP_FIXED, NoFile});
}

auto AddressSpace::around(uint64_t Address) const -> Areas::const_iterator {
  auto Next = All.upper_bound(Address);
  return Next != All.begin() && std::prev(Next)->second.End > Address
             ? std::prev(Next)
             : All.end();
}

size_t AddressSpace::countUsable(uint64_t From, size_t Size, int Access) const {
  uint64_t End = From;
  for (auto Next = around(From);
       Next != All.end() && Next->first <= End &&
       (Next->second.Access & Access) && End - From < Size;
       ++Next)
    End = Next->second.End;
  return std::min(End - From, Size);
}

size_t AddressSpace::read(arch::Remote From, char *To, size_t Size) const {
  return Real->read(From, To, countUsable(From.Value, Size, ~PROT_NONE));
}

size_t AddressSpace::write(arch::Remote To, std::string_view Bytes) {
  return Real->write(
      To, Bytes.substr(0, countUsable(To.Value, Bytes.size(), PROT_WRITE)));
}

/// The monitor takes what it leaves unchanged from the file.
void AddressSpace::patch(uint64_t At, std::string Code) {
  auto Around = around(At);
  if (Around == All.end())
    return;
  for (size_t I = -At % Svc.size(); Around->second.Inode && I < Code.size();
       I += Svc.size())
    if (Code.compare(I, Svc.size(), Svc) == 0)
      Code.replace(I, Svc.size(), CallTrap);
  Real->write({At}, Code);
}

auto AddressSpace::isolate(uint64_t Start, uint64_t Size)
    -> std::ranges::subrange<Areas::iterator> {
  uint64_t End = Start + roundToPages(Size);
  for (uint64_t Cut : {Start, End})
    if (auto Whole = around(Cut); Whole != All.end() && Whole->first != Cut) {
      Area &Rest = All.insert({Cut, Whole->second}).first->second;
      Rest.Offset += Rest.Inode ? Cut - Whole->first : 0;
      All.at(Whole->first).End = Cut;
    }
  return {All.lower_bound(Start), All.lower_bound(End)};
}

void AddressSpace::forget(uint64_t Start, uint64_t Size) {
  auto Within = isolate(Start, Size);
  All.erase(Within.begin(), Within.end());
}

/// The highest, or 0.
uint64_t AddressSpace::findRoom(uint64_t Size) const {
  constexpr uint64_t Floor = 128 * GiB;
  uint64_t End = Ceiling;
  for (auto Next = std::reverse_iterator(All.lower_bound(End));
       Next != All.rend() && Next->second.End + Size > End; ++Next)
    End = Next->first;
  return End > Floor && End - Floor > Size ? End - Size : 0;
}

void AddressSpace::trapCalls(const std::string &File, uint64_t Start,
                             const Area &Mapped) {
  MappedFile Whole(openToRead(File));
  std::string_view Bytes = Whole.bytes();
  // Constants often share a segment with code.
  std::vector<std::string_view> Code;
  if (auto Elf = container::ElfFile::parse(Bytes))
    for (const container::ElfSection &Next : Elf->Sections)
      if (Next.Flags & SHF_EXECINSTR)
        Code.push_back(Next.Bytes);
  for (std::string_view Part : Code.empty() ? std::vector{Bytes} : Code)
    for (size_t At = 0; At + Svc.size() <= Part.size(); At += Svc.size())
      if (uint64_t Offset = &Part[At] - Bytes.data() - Mapped.Offset;
          std::memcmp(&Part[At], Svc.data(), Svc.size()) == 0 &&
          Offset < Mapped.End - Start)
        Real->write({Start + Offset}, CallTrap);
}

int64_t AddressSpace::mmap(Core &Caller, Arguments Args, std::string Name) {
  auto &[Address, Size, Access, Flags, Fd, Offset] = Args;
  // qemu takes this for a mere hint, and so does an old kernel.
  bool MustBeThere = Flags & MAP_FIXED_NOREPLACE;
  Flags &= ~uint64_t(MAP_FIXED_NOREPLACE | (MustBeThere ? MAP_FIXED : 0));
  if (!Address && !(Flags & MAP_FIXED))
    Address = findRoom(roundToPages(Size));
  int64_t Start = Caller.call("mmap", Args);
  if (isError(Start))
    return Start;
  if (MustBeThere && uint64_t(Start) != Address) {
    Caller.call("munmap", {uint64_t(Start), Size});
    return -EEXIST;
  }

  Area Added{Start + roundToPages(Size), int(Access), bool(Flags & MAP_SHARED)};
  Added.Name = std::move(Name);
  std::string File = procPath(Real->Pid, "task/" + std::to_string(Caller.id()) +
                                             "/fd/" + std::to_string(int(Fd)));
  if (!(Flags & MAP_ANONYMOUS)) {
    Added.Offset = Offset;
    Added.Inode = identify(File).value_or(FileIdentity()).second;
    Added.Name = readLink(File);
  }
  if (Added.Inode && (Access & PROT_EXEC) && !Added.IsShared)
    trapCalls(File, Start, Added);
  forget(Start, Size);
  All.emplace(Start, std::move(Added));
  return Start;
}

int64_t AddressSpace::munmap(Core &Caller, const Arguments &Args) {
  int64_t Result = Caller.call("munmap", Args);
  if (Result == 0)
    forget(Args[0], Args[1]);
  return Result;
}

int64_t AddressSpace::mprotect(Core &Caller, const Arguments &Args) {
  int64_t Result = Caller.call("mprotect", Args);
  if (Result == 0)
    for (auto &[Start, Next] : isolate(Args[0], Args[1]))
      Next.Access = int(Args[2]) & (PROT_READ | PROT_WRITE | PROT_EXEC);
  return Result;
}

int64_t AddressSpace::mremap(Core &Caller, const Arguments &Args) {
  int64_t Start = Caller.call("mremap", Args);
  auto Old =
      isError(Start) ? decltype(isolate(0, 0))() : isolate(Args[0], Args[1]);
  if (Old.empty())
    return Start;
  Area Moved = Old.front().second;
  Moved.End = Start + roundToPages(Args[2]);
  if (!(Args[3] & MREMAP_DONTUNMAP))
    forget(Args[0], Args[1]);
  forget(Start, Args[2]);
  All.emplace(Start, std::move(Moved));
  return Start;
}

int64_t AddressSpace::madvise(Core &Caller, const Arguments &Args) {
  int Advice = int(Args[2]);
  bool Ends = Advice == MADV_DOFORK || Advice == MADV_KEEPONFORK;
  if (!Ends && Advice != MADV_DONTFORK && Advice != MADV_WIPEONFORK)
    return Caller.call("madvise", Args);
  for (auto &[Start, Next] : isolate(Args[0], Args[1]))
    Next.Advice = Ends ? 0 : Advice;
  return 0;
}

int64_t AddressSpace::brk(Core &Caller, const Arguments &Args) {
  uint64_t Old = roundToPages(Heap.End), New = roundToPages(Args[0]);
  if (Args[0] < Heap.Start || New < Args[0] ||
      (New > Old && isError(mmap(Caller,
                                 {Old, New - Old, PROT_READ | PROT_WRITE,
                                  Private | MAP_FIXED_NOREPLACE, NoFile},
                                 "[heap]"))))
    return int64_t(Heap.End);
  if (New < Old)
    munmap(Caller, {New, Old - New});
  // The heap is one area, however often it has grown.
  forget(Heap.Start & -PageSize, New - (Heap.Start & -PageSize));
  if (New > Heap.Start)
    All[Heap.Start & -PageSize] = {New,     PROT_READ | PROT_WRITE, false, 0, 0,
                                   "[heap]"};
  return int64_t(Heap.End = Args[0]);
}

uint64_t AddressSpace::find(std::string_view Name) const {
  for (const auto &[Start, Next] : All)
    if (Next.Name == Name)
      return Start;
  return 0;
}

std::string AddressSpace::describe(bool HasCounts) const {
  std::string Text;
  for (const auto &[Start, Next] : All) {
    char Line[128];
    std::snprintf(Line, sizeof(Line),
                  "%" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64
                  " 00:00 %" PRIu64 " ",
                  Start, Next.End, Next.Access & PROT_READ ? 'r' : '-',
                  Next.Access & PROT_WRITE ? 'w' : '-',
                  Next.Access & PROT_EXEC ? 'x' : '-',
                  Next.IsShared ? 's' : 'p', Next.Offset, Next.Inode);
    Text += Line + Next.Name + '\n';
    // The monitor fills in the leader's.
    if (HasCounts)
      for (const char *Label :
           {"Rss", "Pss", "Shared_Clean", "Shared_Dirty", "Private_Clean",
            "Private_Dirty", "Referenced", "Anonymous", "LazyFree",
            "AnonHugePages", "Swap", "SwapPss", "Locked"})
        (Text += Label) += ": 0 kB\n";
  }
  return Text;
}

} // namespace mvx::deputy
