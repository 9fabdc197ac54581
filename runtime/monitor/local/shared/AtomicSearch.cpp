//===- AtomicSearch.cpp - Finding a process's atomic instructions ---------===//
//
// Code and unwind tables are read from memory, since a library's file may have
// been replaced by now.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/local/shared/AtomicSearch.h"
#include "runtime/container/Bytes.h"
#include "runtime/monitor/local/Variant.h"

#include <algorithm>
#include <elf.h>

namespace mvx::monitor {
namespace {

using container::load;

struct Segment : Range {
  uint32_t Type, Flags;
};

/// A module's segments in memory, and how far they have been moved.
struct Loaded {
  uint64_t Bias = 0;
  std::vector<Segment> Segments;
};

template <typename FileHeader, typename ProgramHeader>
Loaded readSegments(const Tracee &Process, uint64_t Head) {
  std::string Bytes = Process.fetch({Head}, sizeof(FileHeader));
  if (Bytes.size() != sizeof(FileHeader) || !Bytes.starts_with(ELFMAG))
    return {};
  auto Header = load<FileHeader>(Bytes, 0);
  Bytes = Process.fetch({Head + Header.e_phoff},
                        Header.e_phnum * sizeof(ProgramHeader));
  std::vector<ProgramHeader> Headers;
  for (size_t At = 0; At + sizeof(ProgramHeader) <= Bytes.size();
       At += sizeof(ProgramHeader))
    Headers.push_back(load<ProgramHeader>(Bytes, At));
  auto First = std::ranges::find(Headers, PT_LOAD, &ProgramHeader::p_type);
  if (First == Headers.end())
    return {};
  Loaded Found{Head - (First->p_vaddr - First->p_offset), {}};
  for (const ProgramHeader &Next : Headers)
    Found.Segments.push_back(
        {{Found.Bias + Next.p_vaddr, Found.Bias + Next.p_vaddr + Next.p_filesz},
         Next.p_type,
         Next.p_flags});
  return Found;
}

/// The functions in .eh_frame_hdr, if it and they are encoded as usual: by
/// signed distances of 32 bits.
std::vector<Range> unwoundFunctions(const Tracee &Process, Range Index) {
  constexpr size_t TableOffset = 12, EntrySize = 8, ExtentOffset = 8;
  std::string Table = Process.fetch({Index.Start}, Index.End - Index.Start);
  if (!Table.starts_with("\x01\x1b\x03\x3b"))
    return {};
  std::vector<Range> Functions;
  for (size_t At = TableOffset; At + EntrySize <= Table.size();
       At += EntrySize) {
    uint64_t Start = Index.Start + load<int32_t>(Table, At);
    uint64_t Field = Index.Start + load<int32_t>(Table, At + 4) + ExtentOffset;
    uint64_t Extent = Process.fetchNumber({Field}, sizeof(Extent));
    if (Field + int32_t(Extent) == Start)
      Functions.push_back({Start, Start + (Extent >> 32)});
  }
  return Functions;
}

/// Assembly often has no unwind entries.
std::vector<Range> namedFunctions(const Variant &V, const Module &In) {
  MappedFile File;
  if (In.IsExecutable)
    return functionsOf(V.executable(File));
  Descriptor Library = openToRead(In.Head.Path);
  for (const auto &[Path, Share] : V.Home->Images)
    if (identify(*Share).value_or(FileIdentity()).second == In.Head.Inode)
      return functionsOf(MappedFile(*Share).bytes());
  if (identify(Library).value_or(FileIdentity()).second != In.Head.Inode)
    return {};
  return functionsOf(MappedFile(Library).bytes());
}

} // namespace

bool isSystemCode(const Variant &V, uint64_t Address) {
  const Space &Home = *V.Home;
  return V.originOf(Address) != Origin::Program ||
         Home.Libc.contains(Address) || Home.Agent.contains(Address);
}

std::vector<Module> findModules(const Variant &V) {
  std::vector<Module> Found;
  for (const Mapping &Next : V.mappings()) {
    if (Next.Inode && !Next.Offset && Next.Accessible && !Next.Shared)
      Found.push_back({Next});
    if (Found.empty())
      continue;
    Found.back().IsExecutable |= Next.contains(V.Home->Entry);
    Found.back().CodeCount +=
        Next.Executable && Next.Inode == Found.back().Head.Inode;
  }
  std::erase_if(Found, [&](const Module &Next) {
    return !Next.IsExecutable &&
           (!Next.CodeCount || isSystemCode(V, Next.Head.Start));
  });
  return Found;
}

std::map<uint64_t, Atomic> findAtomics(const Variant &V, const Module &In) {
  const Tracee &Process = V.Process;
  auto [Bias, Segments] =
      Process.arch().WordSize == 4
          ? readSegments<Elf32_Ehdr, Elf32_Phdr>(Process, In.Head.Start)
          : readSegments<Elf64_Ehdr, Elf64_Phdr>(Process, In.Head.Start);
  // A program may have mapped an ELF file as data.
  std::vector<Mapping> Mappings = readMappings(Process.pid());
  auto IsCode = [&](const Segment &Next) {
    return Next.Type == PT_LOAD && (Next.Flags & PF_X) &&
           std::ranges::any_of(Mappings, [&](const Mapping &Around) {
             return Around.Executable && Around.contains(Next.Start);
           });
  };
  if (std::ranges::none_of(Segments, IsCode))
    return {};

  // The end of each, by its start.
  std::map<uint64_t, uint64_t> Functions;
  for (const Segment &Next : Segments)
    if (Next.Type == PT_GNU_EH_FRAME)
      for (auto [Start, End] : unwoundFunctions(Process, Next))
        Functions.emplace(Start, End);
  for (auto [Start, End] : namedFunctions(V, In))
    Functions.emplace(Bias + Start, Bias + End);

  std::map<uint64_t, Atomic> Found;
  for (const Segment &Text : Segments) {
    if (!IsCode(Text))
      continue;
    auto First = Functions.lower_bound(Text.Start);
    if (First == Functions.end() || First->first >= Text.End)
      continue;
    std::string Code = V.fetchCode(First->first, Text.End - First->first);
    for (auto [Start, End] : Functions) {
      if (Start - First->first >= Code.size() || isSystemCode(V, Start))
        continue;
      auto Function =
          std::string_view(Code).substr(Start - First->first, End - Start);
      for (size_t At : Atomic::findAll(Function, Process.abi()))
        if (auto Next = Atomic::decode(Function.substr(At), Process.abi()))
          Found.emplace(Start + At, *Next);
    }
  }
  return Found;
}

} // namespace mvx::monitor
