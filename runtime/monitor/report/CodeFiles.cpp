//===- CodeFiles.cpp - The files behind the variants' code ----------------===//

#include "runtime/monitor/report/CodeFiles.h"
#include "runtime/container/DebugFile.h"
#include "runtime/container/ElfFile.h"

#include <algorithm>
#include <fcntl.h>

namespace mvx::monitor {

const UnwindTable &CodeFile::table() {
  return Table ? *Table : Table.emplace(bytes());
}

/// For the system's libraries it is not worth the time that the symbolizer
/// takes, even where their debug packages are installed.
static bool mayHaveLines(std::string_view File, const std::string &Path) {
  auto Elf = container::ElfFile::parse(File);
  if (!Elf)
    return false;
  bool IsSystems = Path.starts_with("/lib") || Path.starts_with("/usr/lib");
  return Elf->findSection(".debug_line") ||
         (!IsSystems && Elf->findSection(".gnu_debuglink"));
}

const std::vector<SourceLine> &CodeFile::linesAt(uint64_t Address) {
  if (Known.contains(Address))
    return Known[Address];
  expect(Address);
  if (mayHaveLines(bytes(), Path))
    Known.merge(lookUpLines(File, Expected));
  // Without lines, addr2line gives the nearest symbol, however far that is.
  for (uint64_t Next : std::exchange(Expected, {})) {
    std::vector<SourceLine> &Lines = Known[Next];
    if (std::ranges::any_of(Lines, &SourceLine::Line))
      continue;
    Lines.clear();
    if (std::string Name = readableNameAt(bytes(), Next); !Name.empty())
      Lines.push_back({Name});
  }
  return Known[Address];
}

const std::vector<Mapping> &CodeFiles::mappingsOf(const Variant &V) {
  auto [Entry, IsNew] = Mappings.try_emplace(V.Index);
  if (IsNew && !V.Process.end())
    Entry->second = V.mappings();
  return Entry->second;
}

const Mapping *CodeFiles::find(const Variant &V, uint64_t Address) {
  for (const Mapping &Next : mappingsOf(V))
    if (Next.contains(Address))
      return &Next;
  return nullptr;
}

bool CodeFiles::isCode(const Variant &V, uint64_t Address) {
  const Mapping *Around = find(V, Address);
  return Around && Around->Executable;
}

static std::string pathOf(const Variant &V, const Mapping &Mapped) {
  if (Mapped.Path.starts_with("/memfd:"))
    for (const auto &[Path, Image] : V.Home->Images)
      if (struct stat Status;
          fstat(Image->get(), &Status) == 0 && Status.st_ino == Mapped.Inode)
        return Path;
  return Mapped.Path;
}

CodeFiles::Location CodeFiles::locate(const Variant &V, uint64_t Address) {
  // Parts of such an executable are mapped from the container.
  uint64_t InImage = Address - V.Home->Bias;
  bool IsOwn =
      V.Source.Busy && isLoaded(V.Source.Members[V.Index].Image, InImage);
  const Mapping *Around = find(V, Address);
  if (!Around || !(IsOwn || Around->Inode))
    return {};
  std::string Path = IsOwn ? V.Source.RealPath : pathOf(V, *Around);
  std::pair Key(Path, V.Home->Images.contains(Path) ? V.Index : ~0U);
  if (!Files.contains(Key))
    Files.try_emplace(Key, Path, openImage(V, Path));
  CodeFile &File = Files.at(Key);
  std::optional<uint64_t> Own =
      IsOwn ? InImage
            : addressOfOffset(File.bytes(),
                              Address - Around->Start + Around->Offset);
  return Own ? Location{&File, *Own} : Location();
}

/// A variant runs without its debug information, which stays in its file or in
/// a separate one.
Descriptor openImage(const Variant &V, const std::string &Path) {
  if (V.Source.Busy && Path == V.Source.RealPath) {
    std::string_view Own = V.Source.Members[V.Index].Image;
    auto Whole = container::DebugFile(V.Source.File.bytes(), Path)
                     .complete(V.Index, Own);
    return makeMemoryFile(Path, Whole ? std::string_view(*Whole) : Own);
  }
  std::string Reachable =
      Path.starts_with('/')
          ? Path
          : procPath(V.Far ? V.ProcessId : V.Process.pid(), "cwd/" + Path);
  Descriptor File = openToRead(Reachable);
  auto Image = V.Home->Images.find(Path);
  if (Image == V.Home->Images.end())
    return File;
  MappedFile Outer(File), Running(*Image->second);
  auto Records = container::readContainer(Outer.bytes());
  // The file may have been replaced since it was loaded.
  if (Records && !Records->empty() &&
      V.Index < Records->front().Images.size() &&
      Records->front().Images[V.Index] == Running.bytes())
    if (auto Whole = container::DebugFile(Outer.bytes(), Reachable)
                         .complete(V.Index, Running.bytes()))
      return makeMemoryFile(Path, *Whole);
  return Descriptor(fcntl(Image->second->get(), F_DUPFD_CLOEXEC, 0));
}

bool isOwnCode(std::string_view Path, const SourceLine &Where) {
  // Our C library compiles the ordering code for itself.
  return Path.find("/libmvx-order.so") != Path.npos ||
         Where.Function.starts_with("__mvx_") ||
         Where.File.find("/runtime/order/") != Where.File.npos;
}

} // namespace mvx::monitor
