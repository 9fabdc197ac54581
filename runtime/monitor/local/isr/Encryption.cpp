//===- Encryption.cpp - Bringing code into a variant's cache --------------===//

#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/trace/CodeRequests.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cpuid.h>
#include <cstring>
#include <elf.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/stat.h>

namespace mvx::monitor {

using namespace syscalls;
using container::ElfFile;
using container::ElfSegment;

static void require(const Variant &V, int64_t Result) {
  if (isError(Result) && V.isPresent())
    fail("cannot encrypt the code of " + V.name() + ": " +
         std::strerror(-Result));
}

/// A processor with protection keys can forbid reading.
static uint64_t accessOfCode(const CodeCache &Cache) {
  static const bool HasKeys = [] {
    unsigned Features = 0, Other = 0;
    __get_cpuid_count(7, 0, &Other, &Other, &Features, &Other);
    return Features & bit_OSPKE;
  }();
  return PROT_EXEC | (HasKeys && !Cache.MustBeReadable ? 0 : PROT_READ);
}

/// The runs of pages that have plain bytes.
static std::vector<Range> pagesWithData(const EncryptedCode &Code) {
  std::vector<Range> Runs;
  for (Range Own : Code.Map->Plain) {
    Range Next = Code.moved({pageOf(Own.Start), roundToPages(Own.End)});
    if (!Runs.empty() && Next.Start <= Runs.back().End)
      Runs.back().End = Next.End;
    else
      Runs.push_back(Next);
  }
  return Runs;
}

/// Maps a file over the code, and returns its inode. The file has a stretch of
/// traps, which is mapped many times, and then the pages with plain bytes.
static uint64_t layTraps(Variant &V, const EncryptedCode &Code) {
  Range Pages = Code.pages();
  uint64_t Stretch = std::min<uint64_t>(Pages.End - Pages.Start, 256 << 10);
  std::vector<Range> Runs = pagesWithData(Code);
  std::string Bytes(Stretch, arch::HaltInstruction[0]);
  for (Range Run : Runs)
    Bytes += Code.atRest(Run);
  uint64_t Fd = giveMemoryFile(V, TrapFileName, Bytes);
  V.Home->Images.erase(TrapFileName);

  const arch::Arch &Machine = V.Process.arch();
  auto Map = [&](Range Where, uint64_t Access, uint64_t Offset) {
    require(V, V.Process.injectForCode(Machine.MapCall,
                                       {Where.Start, Where.End - Where.Start,
                                        Access, MAP_PRIVATE | MAP_FIXED, Fd,
                                        Offset / Machine.MapUnit}));
  };
  for (uint64_t At = Pages.Start; At < Pages.End; At += Stretch)
    Map({At, std::min(At + Stretch, Pages.End)}, accessOfCode(*V.Home->Cache),
        0);
  uint64_t Offset = Stretch;
  for (Range Run : Runs) {
    Map(Run, PROT_READ | PROT_EXEC, Offset);
    Offset += Run.End - Run.Start;
  }
  V.Process.inject("close", {Fd});
  for (const Mapping &Next : readMappings(V.Process.pid()))
    if (Next.contains(Pages.Start))
      return Next.Inode;
  return 0;
}

static void encrypt(Variant &V, const CodeCache::Unfinished &Segment) {
  CodeCache &Cache = *V.Home->Cache;
  const auto &[Map, Bias] = Segment;
  Range Pages = {Map->Pages.Start + Bias, Map->Pages.End + Bias};
  std::string Contents =
      V.Process.fetch({Pages.Start}, Pages.End - Pages.Start);
  CodeCache::Region Added;
  Added.Before = readMappings(V.Process.pid());
  std::erase_if(Added.Before, [&](const Mapping &Next) {
    return Next.End <= Pages.Start || Next.Start >= Pages.End;
  });
  if (Contents.size() != Pages.End - Pages.Start || Added.Before.empty())
    return require(V, -EFAULT);
  Added.Code = std::make_shared<EncryptedCode>(Map, Bias, std::move(Contents),
                                               Cache.Key);

  // On i386, libgcc's unwinder looks at the code behind every return address.
  Cache.MustBeReadable |= Map->ReadsCallees || V.Process.abi() == Abi::I386;
  Added.TrapInode = layTraps(V, *Added.Code);
  Cache.add(std::move(Added));
}

static bool isCode(const ElfSegment &Segment) {
  return Segment.Type == PT_LOAD && !Segment.Bytes.empty() &&
         (Segment.Flags & (PF_X | PF_W)) == PF_X;
}

/// All variants and most programs of a run load the same libraries.
static std::shared_ptr<const CodeMap>
mapOf(std::string_view File, const ElfSegment &Segment, Abi In,
      std::optional<FileVersion> Version) {
  constexpr size_t MaxRemembered = 256;
  static std::map<std::pair<FileVersion, uint64_t>,
                  std::shared_ptr<const CodeMap>>
      Known;
  if (!Version)
    return std::make_shared<CodeMap>(File, Segment, In);
  if (Known.size() == MaxRemembered)
    Known.clear();
  auto &Map = Known[{*Version, Segment.Address}];
  return Map ? Map : Map = std::make_shared<CodeMap>(File, Segment, In);
}

/// Takes in the code of File, which is loaded Bias above its own addresses, if
/// that is within the Mapped range.
static void adopt(Variant &V, std::string_view File, uint64_t Bias,
                  Range Mapped, std::optional<FileVersion> Version) {
  container::Result<ElfFile> Elf = ElfFile::parse(File);
  for (const ElfSegment &Segment : Elf ? Elf->Segments : ElfFile().Segments) {
    if (!isCode(Segment) || !Mapped.contains(Segment.Address + Bias) ||
        Segment.Address + Bias + Segment.Bytes.size() > Mapped.End)
      continue;
    CodeCache::Unfinished Next{mapOf(File, Segment, V.Process.abi(), Version),
                               Bias};
    if (!Next.Map->Pages.End)
      continue;
    if (Next.Map->HasTextRelocations)
      V.Home->Cache->Awaited.push_back(Next);
    else
      encrypt(V, Next);
  }
}

static std::optional<FileVersion> versionOf(const Descriptor &File) {
  struct stat Status = {};
  return fstat(File.get(), &Status) == 0 && Status.st_nlink
             ? std::optional(versionOf(Status))
             : std::nullopt;
}

void encryptMapping(Variant &V, const Descriptor &File,
                    const Descriptor &Contents, uint64_t Start,
                    const Provenance &Own) {
  const Arguments &Args = V.Made.Args;
  CodeCache &Cache = *V.Home->Cache;
  Range Mapped = {Start, Start + roundToPages(Args[1])};
  Cache.Rejected.erase(Cache.Rejected.lower_bound(Mapped.Start),
                       Cache.Rejected.lower_bound(Mapped.End));
  if (auto Objection = File ? Own.objectTo(File, V.ProcessId) : std::nullopt) {
    Cache.Rejected[Start] = {Mapped.End, *Objection};
    return;
  }
  MappedFile Image(Contents);
  uint64_t Unit = V.Made.Entry->has(Packed) ? 1 : V.Process.arch().MapUnit;
  if (auto Place = placementOf(Image.bytes(), Args[5] * Unit, Start);
      Place && (Args[3] & MAP_TYPE) == MAP_PRIVATE && !(Args[2] & PROT_WRITE))
    adopt(V, Image.bytes(), Place->Bias, Mapped, versionOf(Contents));
}

bool encryptRelocated(Variant &V, uint64_t Address) {
  std::vector<CodeCache::Unfinished> &Awaited = V.Home->Cache->Awaited;
  auto Found = std::ranges::find_if(Awaited, [&](const auto &Next) {
    return Next.Map->Pages.contains(Address - Next.Bias);
  });
  if (Found == Awaited.end())
    return false;
  V.Process.detour(V.Home->Cache->Site);
  encrypt(V, *Found);
  V.Process.endDetour();
  Awaited.erase(Found);
  return true;
}

/// The kernel makes the stack executable for a program that asks for it, and
/// all readable memory for a 32-bit one that does not say.
static void withdrawExecution(Variant &V) {
  Tracee &Process = V.Process;
  if (Process.abi() == Abi::I386 && !V.Far)
    if (uint64_t Traits = Process.inject("personality", {UINT32_MAX});
        Traits & READ_IMPLIES_EXEC)
      require(V, Process.inject("personality", {Traits ^ READ_IMPLIES_EXEC}));
  // What is left of the monitor's code has no file, and cannot be written.
  for (const Mapping &Next : readMappings(Process.pid()))
    if (Next.Executable && (Next.Writable || Next.Inode) &&
        !V.Home->Cache->find(Next.Start)) {
      uint64_t Access =
          PROT_READ | PROT_EXEC | (Next.Writable ? PROT_WRITE : 0);
      require(V, Process.inject("mprotect",
                                {Next.Start, Next.End - Next.Start, Access}));
    }
}

void encryptProgram(Variant &V) {
  Space &Home = *V.Home;
  Tracee &Process = V.Process;
  Process.Withheld = std::make_shared<CodeRequests>();
  Process.detour(Home.Cache->Site);
  MappedFile Keeper;
  adopt(V, V.executable(Keeper), Home.Bias, {0, UINT64_MAX}, std::nullopt);
  for (const Mapping &Next : readMappings(Process.pid()))
    if (Home.Loader.End && Next.Start == Home.Loader.Start) {
      Descriptor File =
          V.Far ? openToRead(Next.Path)
                : openToRead(procPath(Process.pid(), "root") + Next.Path);
      if (!File)
        File = openToRead(Next.Path);
      MappedFile Loader(File);
      if (Loader.bytes().empty())
        failWithErrno("cannot read the loader " + escape(Next.Path));
      adopt(V, Loader.bytes(), Next.Start, Home.Loader, versionOf(File));
    }
  withdrawExecution(V);
  Process.endDetour();
}

std::vector<std::string> describeFetched(const Variant &V) {
  std::vector<std::string> Lines;
  for (const auto &[End, Next] : V.Home->Cache->regions()) {
    uint64_t All = 0, Fetched = 0, Plain = 0;
    for (size_t I = 0; I != Next.IsFetched.size(); ++I) {
      Range Where = Next.Code->fragment(I);
      All += Where.End - Where.Start;
      Fetched += Next.IsFetched[I] ? Where.End - Where.Start : 0;
    }
    for (Range Where : Next.Code->Map->Plain)
      Plain += Where.End - Where.Start;
    Lines.push_back("[variant " + std::to_string(V.Index) + ", isr] " +
                    escape(Next.Before[0].Path) + ": " +
                    std::to_string(Fetched) + " of " + std::to_string(All) +
                    " bytes decrypted, " + std::to_string(Plain) + " plain");
  }
  return Lines;
}

} // namespace mvx::monitor
