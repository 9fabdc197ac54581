//===- InPlace.cpp - A leader whose executable is the program's file ------===//

#include "runtime/monitor/local/load/InPlace.h"

#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

namespace mvx::monitor {
namespace {

using arch::isError;

/// An ELF file's headers.
struct Layout {
  Elf64_Ehdr Header = {};
  std::vector<Elf64_Phdr> Loads;
  std::string Interpreter;
  /// The address that it gives to its program headers.
  uint64_t Headers = 0;
  uint64_t Alignment = PageSize;
  bool HasCodeOnStack = false;

  Range span() const {
    return {pageOf(Loads.front().p_vaddr),
            roundToPages(Loads.back().p_vaddr + Loads.back().p_memsz)};
  }

  static std::optional<Layout> of(std::string_view File);
};

std::optional<Layout> Layout::of(std::string_view File) {
  auto Elf = container::ElfFile::parse(File);
  if (!Elf || !Elf->Is64Bit)
    return std::nullopt;
  Layout Made;
  std::memcpy(&Made.Header, File.data(), sizeof(Made.Header));
  for (const container::ElfSegment &Segment : Elf->Segments) {
    Elf64_Phdr Next;
    std::memcpy(&Next, &File[Segment.HeaderOffset], sizeof(Next));
    if (Next.p_type == PT_INTERP)
      Made.Interpreter = Segment.Bytes.substr(0, Segment.Bytes.find('\0'));
    if (Next.p_type == PT_GNU_STACK)
      Made.HasCodeOnStack = Next.p_flags & PF_X;
    if (Next.p_type != PT_LOAD)
      continue;
    Made.Loads.push_back(Next);
    Made.Alignment = std::max(Made.Alignment, std::bit_floor(Next.p_align));
    if (uint64_t Into = Made.Header.e_phoff - Next.p_offset;
        Into < Next.p_filesz)
      Made.Headers = Next.p_vaddr + Into;
  }
  return Made.Loads.empty() ? std::nullopt : std::optional(Made);
}

class Loader {
public:
  Loader(Tracee &Process, const Program &Source)
      : Process(Process), Source(Source), Sp(Process.sp()),
        Bounds(readBounds(Process.pid())) {}
  void run(int ImageFd);

private:
  uint64_t require(int64_t Result, const std::string &What) const;
  uint64_t randomly(uint64_t Limit) const {
    return IsRandomized ? randomDistance(Limit) : 0;
  }
  void unmapLauncher(const std::vector<Mapping> &Before);
  void mapSegments(const Layout &File, uint64_t Fd, uint64_t Bias);
  uint64_t mapInterpreter(const std::string &Path, uint64_t &Entry);
  void tellKernel(const Layout &Image, uint64_t Bias, uint64_t Base);

  Tracee &Process;
  const Program &Source;
  const uint64_t Sp;
  /// For the arguments of injected calls.
  const Remote Room{Sp - 2 * PageSize};
  prctl_mm_map Bounds;
  bool IsRandomized = true;
};

/// A process that has been killed needs nothing more, which is no failure.
uint64_t Loader::require(int64_t Result, const std::string &What) const {
  if (isError(Result) && Process.isStillStopped())
    fail("cannot run " + Source.nameOf(0) + ": " + What + ": " +
         std::strerror(-Result));
  return Result;
}

void Loader::unmapLauncher(const std::vector<Mapping> &Before) {
  // Where the stack ends with ADDR_NO_RANDOMIZE, or randomize_va_space at 0.
  constexpr uint64_t FixedStackEnd = 0x7fff'ffff'f000;
  std::vector<Range> Parts;
  for (const Mapping &Next : Before) {
    IsRandomized &= !Next.contains(Sp) || Next.End != FixedStackEnd;
    if (Next.contains(Sp) || Next.Path.starts_with("[v"))
      continue;
    if (!Parts.empty() && Parts.back().End == Next.Start)
      Parts.back().End = Next.End;
    else
      Parts.push_back(Next);
  }
  for (Range Part : Parts)
    require(Process.inject("munmap", {Part.Start, Part.End - Part.Start}),
            "munmap");
}

void Loader::mapSegments(const Layout &File, uint64_t Fd, uint64_t Bias) {
  for (const Elf64_Phdr &Next : File.Loads) {
    uint64_t Access = (Next.p_flags & PF_R ? PROT_READ : 0) |
                      (Next.p_flags & PF_W ? PROT_WRITE : 0) |
                      (Next.p_flags & PF_X ? PROT_EXEC : 0);
    uint64_t Start = Bias + Next.p_vaddr, Zeros = Start + Next.p_filesz;
    uint64_t FileEnd = Next.p_filesz ? roundToPages(Zeros) : pageOf(Start);
    uint64_t End = roundToPages(Start + Next.p_memsz);
    if (Next.p_filesz)
      require(Process.map({pageOf(Start), FileEnd - pageOf(Start), Access,
                           MAP_PRIVATE | MAP_FIXED, Fd, pageOf(Next.p_offset)}),
              "mmap");
    if (Next.p_filesz && Next.p_memsz > Next.p_filesz)
      Process.write({Zeros}, std::string(FileEnd - Zeros, '\0'));
    if (Next.p_memsz && End > FileEnd)
      require(Process.map({FileEnd, End - FileEnd, Access,
                           MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS,
                           uint64_t(-1), 0}),
              "mmap");
  }
}

/// Returns its base.
uint64_t Loader::mapInterpreter(const std::string &Path, uint64_t &Entry) {
  std::string Name = syscalls::escape(Path);
  Process.write(Room, Path.substr(0, PageSize) + '\0');
  uint64_t Fd =
      require(Process.inject("openat", {uint64_t(AT_FDCWD), Room.Value,
                                        O_RDONLY | O_NONBLOCK}),
              Name);
  MappedFile Contents(Process.borrow(int(Fd)));
  std::optional<Layout> File = Layout::of(Contents.bytes());
  if (!File || File->Header.e_type != ET_DYN)
    return require(-ELIBBAD, Name);
  // As in the kernel's own mapping, the gaps between segments are the file's.
  Range Span = File->span();
  uint64_t Base = require(Process.map({0, Span.End - Span.Start, PROT_NONE,
                                       MAP_PRIVATE, Fd, 0}),
                          "mmap") -
                  Span.Start;
  mapSegments(*File, Fd, Base);
  Process.inject("close", {Fd});
  Entry = Base + File->Header.e_entry;
  return Base;
}

void Loader::tellKernel(const Layout &Image, uint64_t Bias, uint64_t Base) {
  constexpr unsigned Word = sizeof(uint64_t);
  std::string Vectors = Process.fetch({Sp}, Bounds.arg_start - Sp);
  translateVectors(Vectors, Word, Sp, Bounds, std::identity());
  const std::pair<uint64_t, uint64_t> Facts[] = {
      {AT_PHDR, Bias + Image.Headers},
      {AT_PHNUM, Image.Header.e_phnum},
      {AT_BASE, Base},
      {AT_ENTRY, Bias + Image.Header.e_entry}};
  for (size_t At = uintptr_t(Bounds.auxv) - Sp, End = At + Bounds.auxv_size;
       At != End && End <= Vectors.size(); At += 2 * Word)
    for (auto [Type, Value] : Facts)
      if (arch::loadUnsigned(Vectors, At, Word) == Type)
        std::memcpy(&Vectors[At + Word], &Value, Word);
  Process.write({Sp}, Vectors);

  Bounds.start_code = UINT64_MAX;
  for (const Elf64_Phdr &Next : Image.Loads) {
    Bounds.start_data = Bias + Next.p_vaddr;
    Bounds.end_data = Bounds.start_data + Next.p_filesz;
    if (Next.p_flags & PF_X) {
      Bounds.start_code = std::min(Bounds.start_code, Bounds.start_data);
      Bounds.end_code = Bounds.end_data;
    }
  }
  Bounds.start_brk = Bounds.brk = Bias + Image.span().End +
                                  (IsRandomized ? PageSize : 0) +
                                  randomly(1 << 30);
  Process.write(Room, bytesOf(Bounds));
  require(Process.inject("prctl", {PR_SET_MM, PR_SET_MM_MAP, Room.Value,
                                   sizeof(Bounds), 0}),
          "PR_SET_MM_MAP");
}

void Loader::run(int ImageFd) {
  // The kernel's place and usual randomness for a position-independent program.
  constexpr uint64_t UsualStart = 0x5555'5555'4000, Spread = 1ULL << 40;
  std::optional<Layout> Image = Layout::of(Source.Members[0].Image);
  if (!Image) {
    require(-ENOEXEC, "its image");
    return;
  }
  std::vector<Mapping> Before = readMappings(Process.pid());
  uint64_t Site =
      require(Process.map({0, PageSize, PROT_READ | PROT_EXEC,
                           MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0}),
              "mmap");
  Process.plantCall(Site);
  Process.detour(Site);
  unmapLauncher(Before);

  uint64_t Bias = 0;
  if (Image->Header.e_type == ET_DYN)
    Bias = ((UsualStart + randomly(Spread)) & -Image->Alignment) -
           Image->span().Start;
  mapSegments(*Image, ImageFd, Bias);
  Source.LeadersImage = std::make_shared<Descriptor>(Process.borrow(ImageFd));
  Process.inject("close", {uint64_t(ImageFd)});
  uint64_t Entry = Bias + Image->Header.e_entry;
  uint64_t Base = Image->Interpreter.empty()
                      ? 0
                      : mapInterpreter(Image->Interpreter, Entry);
  for (const Mapping &Next : Before)
    if (Image->HasCodeOnStack && Next.contains(Sp))
      require(Process.inject("mprotect", {Next.Start, Next.End - Next.Start,
                                          PROT_READ | PROT_WRITE | PROT_EXEC}),
              "an executable stack");
  tellKernel(*Image, Bias, Base);
  Process.write(Room, std::string(Sp - Room.Value, '\0'));
  Process.replaceStart(Entry);
  Process.inject("munmap", {Site, PageSize});
}

} // namespace

void loadInPlace(Tracee &Process, const Program &Source, int ImageFd) {
  if (Process.isStillStopped())
    Loader(Process, Source).run(ImageFd);
}

} // namespace mvx::monitor
