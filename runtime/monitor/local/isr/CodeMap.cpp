//===- CodeMap.cpp - Which bytes of a segment are code --------------------===//

#include "runtime/monitor/local/isr/CodeMap.h"
#include "runtime/abi/crossing.h"
#include "runtime/arch/x86/Sweep.h"
#include "runtime/monitor/os/Binary.h"
#include "runtime/monitor/os/UnwindTable.h"

#include <algorithm>
#include <elf.h>
#include <set>

namespace mvx::monitor {

using arch::Sweep;
using container::ElfFile;
using container::ElfSection;

/// A library has thousands of gaps, filled in a few ways.
static bool isPadding(std::string_view Code, arch::Abi In) {
  constexpr size_t Longest = 64, MaxRemembered = 1024;
  static std::set<std::string, std::less<>> Known[arch::Abis.size()];
  auto &Own = Known[unsigned(In)];
  if (Own.contains(Code))
    return true;
  if (Code.size() > Longest || !Sweep(Code, 0, In).IsPadding)
    return false;
  if (Own.size() != MaxRemembered)
    Own.emplace(Code);
  return true;
}

void CodeMap::addGap(std::string_view Code, uint64_t Address,
                     const std::vector<Range> &Named, arch::Abi In) {
  if (Code.empty())
    return;
  uint64_t End = Address + Code.size();
  if (!Fragments.empty() && Fragments.back().End == Address &&
      isPadding(Code, In)) {
    Fragments.back().End = End;
    return;
  }
  Sweep Found(Code, Address, In);
  if (!Found.IsPadding && (!Found.IsPlausible || !Found.IsClosed))
    return Plain.push_back({Address, End});

  for (auto Next = std::ranges::lower_bound(Named, Address, {}, &Range::Start);
       Next != Named.end() && Next->Start < End; ++Next)
    Found.Tags[Next->Start - Address] |= Sweep::Called;
  constexpr uint8_t Cut = Sweep::Start | Sweep::Called | Sweep::Apart;
  Fragments.push_back({{Address, End}});
  for (size_t At = 1; At != Code.size() && !Found.FindsItself; ++At)
    if ((Found.Tags[At] & Cut) == Cut) {
      Fragments.back().End = Address + At;
      Fragments.push_back({{Address + At, End}});
    }
}

void CodeMap::addSection(std::string_view Code, uint64_t Address,
                         const std::vector<Range> &Described,
                         const std::vector<Range> &Named, arch::Abi In) {
  uint64_t Done = Address, End = Address + Code.size();
  auto Between = [&](uint64_t From, uint64_t To) {
    return Code.substr(From - Address, To - From);
  };
  for (Range Next : Described) {
    if (Next.Start < Done || Next.End > End)
      continue;
    addGap(Between(Done, Next.Start), Done, Named, In);
    // On i386, nothing shows later that other code reads a function's table.
    if (In == arch::Abi::I386 &&
        !Sweep(Between(Next.Start, Next.End), Next.Start, In).IsPlausible)
      Plain.push_back(Next);
    else
      Fragments.push_back({Next, true});
    Done = Next.End;
  }
  addGap(Between(Done, End), Done, Named, In);
}

/// The runtime of runtime/abi/crossing.h reads these bytes before they run.
void CodeMap::exposeEntries(std::string_view Code, uint64_t Address) {
  constexpr uint8_t Entry[] = {MVX_ENTRY_SIGNATURE};
  constexpr uint8_t Body[] = {MVX_ENDBR, 0x0f, 0x1f, 0x84};
  for (size_t At = 0; (At = Code.find(bytesOf(Entry), At)) != Code.npos; ++At) {
    uint64_t Start = Address + At;
    Plain.push_back({Start, Start + sizeof(Entry)});
    Start += MVX_ENTRY_SIZE;
    if (Code.substr(std::min(Code.size(), At + MVX_ENTRY_SIZE))
            .starts_with(bytesOf(Body)))
      Plain.push_back({Start, Start + MVX_ARGUMENTS_IN_BODY + 4});
  }
}

static bool hasTextRelocations(const ElfFile &Elf) {
  size_t Word = Elf.Is64Bit ? 8 : 4;
  for (const container::ElfSegment &Next : Elf.Segments)
    for (size_t At = 0; Next.Type == PT_DYNAMIC && At < Next.Bytes.size();
         At += 2 * Word) {
      uint64_t Tag = arch::loadUnsigned(Next.Bytes, At, Word);
      if (Tag == DT_TEXTREL ||
          (Tag == DT_FLAGS &&
           (arch::loadUnsigned(Next.Bytes, At + Word, Word) & DF_TEXTREL)))
        return true;
    }
  return false;
}

/// Joins those that overlap or touch.
static std::vector<Range> merged(std::vector<Range> All) {
  std::ranges::sort(All, {}, &Range::Start);
  std::vector<Range> Joined;
  for (Range Next : All)
    if (!Joined.empty() && Next.Start <= Joined.back().End)
      Joined.back().End = std::max(Joined.back().End, Next.End);
    else
      Joined.push_back(Next);
  return Joined;
}

CodeMap::CodeMap(std::string_view File, const container::ElfSegment &Segment,
                 arch::Abi In) {
  container::Result<ElfFile> Elf = ElfFile::parse(File);
  std::vector<ElfSection> Sections = Elf->Sections;
  std::erase_if(Sections, [&](const ElfSection &Next) {
    return !(Next.Flags & SHF_ALLOC) || Next.Bytes.empty() ||
           Next.Address - Segment.Address >= Segment.Bytes.size();
  });
  if (Sections.empty())
    Sections.push_back({.Name = "",
                        .Flags = SHF_EXECINSTR,
                        .Address = Segment.Address,
                        .Bytes = Segment.Bytes});
  std::ranges::sort(Sections, {}, &ElfSection::Address);
  HasTextRelocations = hasTextRelocations(*Elf);
  ReadsCallees = In == arch::Abi::X86_64 &&
                 Elf->findSection("mvx_wide_calls") &&
                 Elf->findSection(".dynamic");

  std::vector<Range> Described = UnwindTable(File).functions();
  std::vector<Range> Named = functionsOf(File);
  // The file's headers may come before the first section.
  if (Sections[0].Address != Segment.Address)
    Plain.push_back({Segment.Address, Sections[0].Address});
  uint64_t Done = Segment.Address;
  for (const ElfSection &Next : Sections) {
    if (Next.Address < Done)
      continue;
    std::string_view Code =
        Segment.Bytes.substr(Next.Address - Segment.Address, Next.Bytes.size());
    Done = Next.Address + Code.size();
    if (!(Next.Flags & SHF_EXECINSTR)) {
      Plain.push_back({Next.Address, Done});
      continue;
    }
    Pages = {Pages.End ? Pages.Start : pageOf(Next.Address),
             roundToPages(Done)};
    addSection(Code, Next.Address, Described, Named, In);
    if (ReadsCallees)
      exposeEntries(Code, Next.Address);
  }

  Plain = merged(std::move(Plain));
  for (Range &Next : Plain)
    Next = {std::max(Next.Start, Pages.Start), std::min(Next.End, Pages.End)};
  std::erase_if(Plain, [](Range Next) { return Next.Start >= Next.End; });
}

template <typename T>
static std::optional<size_t> findAround(const std::vector<T> &All,
                                        uint64_t Address) {
  auto Next = std::ranges::upper_bound(All, Address, {}, &Range::Start);
  if (Next == All.begin() || !Next[-1].contains(Address))
    return std::nullopt;
  return Next - All.begin() - 1;
}

std::optional<size_t> CodeMap::find(uint64_t Address) const {
  return findAround(Fragments, Address);
}

bool CodeMap::isPlain(uint64_t Address) const {
  return findAround(Plain, Address).has_value();
}

} // namespace mvx::monitor
