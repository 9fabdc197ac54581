//===- CodeCache.cpp - The code that one address space may run ------------===//

#include "runtime/monitor/local/isr/CodeCache.h"

#include <algorithm>
#include <cinttypes>
#include <fcntl.h>
#include <unistd.h>

namespace mvx::monitor {

using arch::Sweep;

constexpr char Trap = arch::HaltInstruction[0];

std::shared_ptr<CodeCache> CodeCache::copy() const {
  auto Made = std::make_shared<CodeCache>(*this);
  Made->HasThreads = false;
  Made->Memory.reset();
  return Made;
}

/// To open the file for each fragment would take longer than to write that.
void CodeCache::write(Tracee &Process, uint64_t Address,
                      std::string_view Code) {
  static std::shared_ptr<Descriptor> Recent[4];
  if (Memory.expired() && !isFar(Process.pid())) {
    std::ranges::rotate(Recent, std::begin(Recent) + 1);
    Memory = Recent[0] = std::make_shared<Descriptor>(
        open(procPath(Process.pid(), "mem").c_str(), O_WRONLY | O_CLOEXEC));
  }
  if (auto File = Memory.lock();
      !File || pwrite(File->get(), &Code[0], Code.size(), Address) !=
                   ssize_t(Code.size()))
    Process.patch({Address}, Code);
}

CodeCache::Bytes &CodeCache::ownPatches() {
  if (Patches.use_count() > 1)
    Patches = std::make_shared<Bytes>(*Patches);
  return *Patches;
}

void CodeCache::add(Region Added) {
  Range Pages = Added.Code->pages();
  for (auto Next = Regions.upper_bound(Pages.Start);
       Next != Regions.end() && Next->second.Code->pages().Start < Pages.End;)
    Next = Regions.erase(Next);
  Bytes &Own = ownPatches();
  Own.erase(Own.lower_bound(Pages.Start), Own.lower_bound(Pages.End));
  Added.IsFetched.resize(Added.Code->Map->Fragments.size());
  Regions.emplace(Pages.End, std::move(Added));
}

const CodeCache::Region *CodeCache::find(uint64_t Address) const {
  auto Next = Regions.upper_bound(Address);
  return Next != Regions.end() && Next->second.Code->pages().contains(Address)
             ? &Next->second
             : nullptr;
}

void CodeCache::applyPatches(std::string &Code, uint64_t Start) const {
  for (auto Next = Patches->lower_bound(Start);
       Next != Patches->end() && Next->first < Start + Code.size(); ++Next)
    Code[Next->first - Start] = Next->second;
}

std::string CodeCache::read(const Region &In, Range Wanted) const {
  Wanted.End = std::min(Wanted.End, In.Code->pages().End);
  std::string Code = In.Code->inFull(Wanted);
  applyPatches(Code, Wanted.Start);
  return Code;
}

std::string CodeCache::expected(const Region &In, Range Wanted) const {
  std::string Code = read(In, Wanted), Rest = In.Code->atRest(Wanted);
  for (size_t At = 0; At != Code.size(); ++At)
    if (auto Index = In.Code->find(Wanted.Start + At);
        Index && !In.IsFetched[*Index])
      Code[At] = Rest[At];
  return Code;
}

void CodeCache::patch(Tracee &Process, uint64_t Address,
                      std::string_view Code) {
  const Region *In = find(Address);
  std::optional<size_t> Index = In ? In->Code->find(Address) : std::nullopt;
  for (size_t At = 0; In && At != Code.size(); ++At)
    ownPatches()[Address + At] = Code[At];
  if (!Index || In->IsFetched[*Index])
    Process.patch({Address}, Code);
}

void CodeCache::install(Tracee &Process, Region &In, size_t Index,
                        std::string Code, const Sweep &Found) {
  Range Where = In.Code->fragment(Index);
  In.IsFetched[Index] = true;
  ++Fetches;
  // The fragment may read a table in another, and would find only traps.
  for (uint64_t Address : Found.References)
    exposeIfData(Process, In, Address);
  applyPatches(Code, Where.Start);
  // No thread may meet half an instruction, so their first bytes come last.
  if (HasThreads) {
    std::string Tails = In.Code->atRest(Where);
    for (size_t At = 0; At != Code.size(); ++At)
      if (!(Found.Tags[At] & Sweep::Start))
        Tails[At] = Code[At];
    write(Process, Where.Start, Tails);
  }
  write(Process, Where.Start, Code);
}

void CodeCache::exposeIfData(Tracee &Process, Region &In, uint64_t Address) {
  std::optional<size_t> Index = In.Code->find(Address);
  if (!Index || In.IsFetched[*Index])
    return;
  uint64_t Start = In.Code->fragment(*Index).Start;
  if (Address == Start)
    return;
  std::string Code = In.Code->decrypt(*Index);
  if (Sweep Found(Code, Start, Process.abi());
      !Found.IsPlausible || (Found.Tags[Address - Start] & Sweep::Unreached))
    install(Process, In, *Index, std::move(Code), Found);
}

CodeCache::Outcome CodeCache::fetch(Tracee &Process, uint64_t Address) {
  if (!find(Address))
    return NoTrap;
  Region &In = Regions.upper_bound(Address)->second;
  std::optional<size_t> Index = In.Code->find(Address);
  if (!Index)
    return In.Code->Map->isPlain(Address - In.Code->Bias) ? NoTrap
                                                          : NoInstruction;
  // After MADV_DONTNEED, the traps are back.
  if (In.IsFetched[*Index] &&
      (Process.fetchNumber({Address}, 1) != uint8_t(Trap) ||
       read(In, {Address, Address + 1})[0] == Trap))
    return NoTrap;

  uint64_t Start = In.Code->fragment(*Index).Start;
  std::string Code = In.Code->decrypt(*Index);
  auto IsInside = [&](uint64_t Target) {
    std::optional<size_t> Other = In.Code->pages().contains(Target)
                                      ? In.Code->find(Target)
                                      : std::nullopt;
    return Other && Other != Index && In.Code->fragment(*Other).Start != Target;
  };
  // Most fetches are of a whole function, and have no use for the tags.
  bool NeedsSweep = Address != Start || HasThreads ||
                    mayRefer(Code, Start, Process.abi(), IsInside);
  Sweep Found(NeedsSweep ? std::string_view(Code) : "", Start, Process.abi());
  if (NeedsSweep && Found.IsPlausible &&
      !(Found.Tags[Address - Start] & Sweep::Start))
    return NoInstruction;
  install(Process, In, *Index, std::move(Code), Found);
  return Fetched;
}

std::string CodeCache::disguise(const std::string &Text) const {
  std::string Shown;
  for (size_t At = 0, End = 0; At != Text.size(); At = End) {
    End = std::min(Text.find('\n', At), Text.size() - 1) + 1;
    std::string Line = Text.substr(At, End - At);
    std::vector<Mapping> Parsed;
    if (Line.find(TrapFileName) != Line.npos)
      Parsed = parseMappings(Line);
    const Region *In = Parsed.empty() ? nullptr : find(Parsed[0].Start);
    if (!In) {
      Shown += Line;
      continue;
    }
    const Mapping &Traps = Parsed[0];
    const Mapping &Was = std::ranges::upper_bound(In->Before, Traps.Start, {},
                                                  &Range::Start)[-1];
    char Numbers[128];
    std::snprintf(Numbers, sizeof(Numbers), " %08" PRIx64 " %s %" PRIu64 " ",
                  Was.Offset + (Traps.Start - Was.Start), Was.Device.c_str(),
                  Was.Inode);
    size_t Access = Line.find(' ') + 1;
    if (Traps.Executable)
      Line[Access] = 'r';
    Shown += Line.substr(0, Line.find(' ', Access)) + Numbers + Was.Path + '\n';
  }
  return Shown;
}

} // namespace mvx::monitor
