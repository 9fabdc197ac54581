//===- Image.cpp - How a variant's executable reaches its process ---------===//

#include "runtime/monitor/local/load/Image.h"
#include "runtime/abi/layout.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/Variant.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

namespace mvx::monitor {
namespace {

using container::ElfSegment;
using syscalls::isError;

/// Whole pages of one segment.
struct Hole {
  /// Offsets into the image.
  Range Bytes;
  uint64_t Address;
  uint64_t Access;
};

struct Plan {
  std::vector<Hole> Holes;
  /// Nothing from here on is loaded.
  uint64_t End;
};

Plan planImage(const Program &Source, unsigned Index) {
  // Less is copied sooner than a call is injected.
  constexpr uint64_t SmallestHole = 128 << 10;
  std::string_view Image = Source.Members[Index].Image;
  Plan Whole{{}, Image.size()};
  // Layout diversity moves the segments, and tells them by their file.
  if (!Source.Busy || abi::hasLayout(*Source.Manifest))
    return Whole;
  auto Elf = container::ElfFile::parse(Image);
  std::optional<uint64_t> Place = Source.offsetOf(Index);
  // A static program injects its calls from a place in its own code.
  if (!Elf || !Place || *Place % PageSize ||
      !std::ranges::count(Elf->Segments, PT_INTERP, &ElfSegment::Type))
    return Whole;

  auto ExtentOf = [&](const ElfSegment &Segment) {
    uint64_t Start = Segment.Bytes.data() - Image.data();
    return Range{Start, Start + Segment.Bytes.size()};
  };
  // The kernel reads these from the file, and the monitor the ELF header.
  uint64_t Headers = PageSize;
  Plan Made{{}, 0};
  for (const ElfSegment &Segment : Elf->Segments) {
    Headers = std::max(Headers, Segment.HeaderOffset + sizeof(Elf64_Phdr));
    if (Segment.Bytes.empty())
      continue;
    Made.End = std::max(Made.End, ExtentOf(Segment).End);
    if (Segment.Type == PT_INTERP || Segment.Type == PT_GNU_PROPERTY)
      Headers = std::max(Headers, ExtentOf(Segment).End);
  }
  uint64_t Floor = 0;
  for (const ElfSegment &Segment : Elf->Segments) {
    if (Segment.Type != PT_LOAD || Segment.Bytes.empty())
      continue;
    Range Extent = ExtentOf(Segment);
    if (Extent.Start < Floor)
      return Whole; // Segments that overlap, or are out of order.
    Range Pages{(std::max(Extent.Start, Headers) + PageSize - 1) / PageSize *
                    PageSize,
                Extent.End / PageSize * PageSize};
    Floor = Extent.End;
    if ((Segment.Flags & (PF_R | PF_W)) == PF_R &&
        Pages.Start + SmallestHole <= Pages.End)
      Made.Holes.push_back(
          {Pages, Segment.Address + (Pages.Start - Extent.Start),
           uint64_t(PROT_READ | (Segment.Flags & PF_X ? PROT_EXEC : 0))});
  }
  Made.End = std::min<uint64_t>(std::max(Made.End, Headers), Image.size());
  return Made;
}

/// The program's file in V, unless it has since been moved or put out of reach.
int64_t openProgram(Variant &V) {
  int64_t Fd = V.Process.inject("openat",
                                {uint64_t(AT_FDCWD), V.stage(V.Source.RealPath),
                                 O_RDONLY | O_NONBLOCK | O_NOCTTY});
  if (isError(Fd) ||
      identify(procPath(V.Process.pid(), "fd/" + std::to_string(Fd))) ==
          V.Source.Busy)
    return Fd;
  V.Process.inject("close", {uint64_t(Fd)});
  return -ENOENT;
}

} // namespace

bool writeImage(int Fd, const Program &Source, unsigned Index) {
  Plan Made = planImage(Source, Index);
  std::vector<Range> Skipped;
  Skipped.reserve(Made.Holes.size());
  for (const Hole &Next : Made.Holes)
    Skipped.push_back(Next.Bytes);
  return fillAndSeal(Fd, Source.Members[Index].Image.substr(0, Made.End),
                     Skipped);
}

void failForMemoryFile(const Program &Source) {
  fail("cannot run " + syscalls::escape(Source.CalledAs) +
       ": the host does not let memfd_create make an executable file (see "
       "vm.memfd_noexec)");
}

Descriptor makeImageFile(const Program &Source) {
  if (!Source.Manifest)
    return Descriptor();
  Descriptor File = aboveStandard(makeEmptyMemoryFile(Source.RealPath));
  if (!File && errno == EACCES)
    failForMemoryFile(Source);
  if (!File)
    failWithErrno("cannot create a memory file with memfd_create");
  return File;
}

void loadImage(const Descriptor &File, const Program &Source, unsigned Index) {
  if (File && !writeImage(File.get(), Source, Index))
    failWithErrno("cannot put " + Source.RealPath + " in memory");
}

void completeImage(Variant &V) {
  std::vector<Hole> Holes = planImage(V.Source, V.Index).Holes;
  if (Holes.empty())
    return;
  Tracee &Process = V.Process;
  uint64_t Unit = Process.arch().MapUnit;
  int64_t Fd = openProgram(V);
  for (const auto &[Bytes, Address, Access] : Holes) {
    uint64_t Start = V.Home->Bias + Address, Size = Bytes.End - Bytes.Start;
    uint64_t Offset = V.Source.offsetOf(V.Index).value_or(0) + Bytes.Start;
    if (!isError(Fd) &&
        !isError(Process.map({Start, Size, Access, MAP_PRIVATE | MAP_FIXED,
                              uint64_t(Fd), Offset / Unit})))
      continue;
    bool IsCopied =
        Process.inject("mprotect", {Start, Size, PROT_READ | PROT_WRITE}) ==
            0 &&
        Process.write({Start}, V.Source.Members[V.Index].Image.substr(
                                   Bytes.Start, Size)) == Size &&
        Process.inject("mprotect", {Start, Size, Access}) == 0;
    if (!IsCopied && Process.isStillStopped())
      fail("cannot load the code of " + V.name());
  }
  if (!isError(Fd))
    Process.inject("close", {uint64_t(Fd)});
}

} // namespace mvx::monitor
