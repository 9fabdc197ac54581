//===- Postmortem.cpp - Gives gdb the files that a core names -------------===//

#include "tools/src/mvx-gdb/Postmortem.h"

#include "runtime/container/Bytes.h"
#include "tools/src/common/Paths.h"
#include "tools/src/files/Files.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mvx::container;

namespace mvx::gdb {

constexpr uint64_t PageSize = 4096;
/// The monitor's own libraries have names in this folder.
constexpr StringLiteral MonitorsFolder = "/proc/mvx/";

/// How far above its own addresses the variant's executable lay.
static uint64_t biasOf(const Core &Dump, const Target &Variant) {
  return Dump.Entry - (Variant.elf().Is64Bit
                           ? load<ELF::Elf64_Ehdr>(Variant.image(), 0).e_entry
                           : load<ELF::Elf32_Ehdr>(Variant.image(), 0).e_entry);
}

/// Whether \p Page, which is what a core has of a file's start, holds another
/// build ID than \p Image.
static bool hasOtherId(StringRef Page, StringRef Image) {
  Result<ElfFile> Elf = ElfFile::parse(Image);
  StringRef Id = Elf ? Elf->buildId() : "";
  return !Id.empty() && Page.starts_with(ELF::ElfMagic) &&
         size_t(Id.end() - Image.begin()) <= Page.size() && !Page.contains(Id);
}

static const Core::Mapping *mappingAt(const Core &Dump, uint64_t Address) {
  for (const Core::Mapping &Next : Dump.Mappings)
    if (Next.Start <= Address && Address < Next.End)
      return &Next;
  return nullptr;
}

/// The name that a memory file was given, or nothing for another file.
static StringRef memoryFileName(StringRef Path) {
  return Path.consume_front("/memfd:") && Path.consume_back(" (deleted)") ? Path
                                                                          : "";
}

/// Whether \p Path is the program's file or the memory file that is named after
/// it. A variant maps parts of its executable from both.
static bool isOfExecutable(const Core &Dump, StringRef Path) {
  auto Plain = [](StringRef Name) {
    Name.consume_front("/memfd:");
    Name.consume_back(" (deleted)");
    return Name;
  };
  const Core::Mapping *Code = mappingAt(Dump, Dump.Entry);
  return Code && Plain(Code->Path) == Plain(Path);
}

bool contradicts(const Core &Dump, const Target &Variant) {
  const std::vector<ElfSegment> &Segments = Variant.elf().Segments;
  auto First = std::ranges::find(Segments, ELF::PT_LOAD, &ElfSegment::Type);
  if (!Dump.Entry || First == Segments.end())
    return false;
  uint64_t Bias = biasOf(Dump, Variant);
  return Bias % PageSize ||
         hasOtherId(Dump.read(First->Address + Bias, PageSize),
                    Variant.image());
}

/// What the file of \p Mapped must hold, if that is a part of the executable.
/// Its offset in the program's file need not be today's, as strip changes that.
static std::string executableBehind(const Core::Mapping &Mapped, uint64_t Bias,
                                    const Target &Variant) {
  // A launcher and all other variants are smaller than this.
  constexpr uint64_t MaxOffset = uint64_t(1) << 32;
  for (const ElfSegment &Segment : reverse(Variant.elf().Segments)) {
    uint64_t Start = alignDown(Segment.Address, PageSize) + Bias;
    if (Segment.Type != ELF::PT_LOAD || Segment.Bytes.empty() ||
        Mapped.Start < Start ||
        Mapped.Start >= Segment.Address + Bias + Segment.Bytes.size())
      continue;
    uint64_t Within =
        alignDown(Segment.Bytes.data() - Variant.image().data(), PageSize) +
        (Mapped.Start - Start);
    if (Mapped.Offset - Within < MaxOffset)
      return std::string(Mapped.Offset - Within, '\0') + Variant.image();
  }
  return "";
}

/// The library that starts with \p Page, which the monitor carried inside
/// itself. That was either the program's launcher or mvx-run.
static std::string findMonitorsLibrary(StringRef Page, const Target &Variant) {
  if (Page.size() != PageSize)
    return "";
  // The section table comes last.
  auto Size = [](auto Header) -> size_t {
    return Header.e_shoff + Header.e_shnum * Header.e_shentsize;
  };
  std::string Runner =
      expectedToOptional(readFile(binPath("mvx-run"))).value_or("");
  for (StringRef Monitor : {Variant.fileBytes(), StringRef(Runner)})
    if (size_t At = Monitor.find(Page); At != StringRef::npos)
      return Monitor
          .substr(At, Variant.elf().Is64Bit
                          ? Size(load<ELF::Elf64_Ehdr>(Page, 0))
                          : Size(load<ELF::Elf32_Ehdr>(Page, 0)))
          .str();
  return "";
}

/// The library that the loader called \p Name, or nothing.
static std::string libraryBehind(StringRef Name, StringRef Page,
                                 const Target &Variant) {
  if (Name.starts_with(MonitorsFolder))
    return findMonitorsLibrary(Page, Variant);
  // A program may have memory files of its own.
  if (!Name.contains('/'))
    return "";
  Expected<std::string> Share = Variant.shareOf(Name);
  if (!Share) {
    warn(toString(Share.takeError()));
    return "";
  }
  if (Share->empty() && Page.starts_with(ELF::ElfMagic))
    warn("the core's library '" + Name + "' is missing, or has no variants");
  else if (hasOtherId(Page, *Share))
    warn("'" + Name + "' is not the build that the core's process loaded");
  return std::move(*Share);
}

Expected<Command> rebuildFiles(const Core &Dump, const Target &Variant,
                               Mirror &Files) {
  SmallString<128> Here;
  if (std::error_code EC = sys::fs::current_path(Here))
    return createFileError(".", EC);
  Command Words = {"-iex", "set sysroot " + Files.root()};
  StringSet<> Placed;
  for (const Core::Mapping &Mapped : Dump.Mappings) {
    if (Placed.contains(Mapped.Path))
      continue;
    StringRef Name = memoryFileName(Mapped.Path);
    std::vector<std::string> Places = {Mapped.Path.str()};
    std::string Contents;
    if (isOfExecutable(Dump, Mapped.Path)) {
      Contents = executableBehind(Mapped, biasOf(Dump, Variant), Variant);
    } else if (!Name.empty() && Mapped.Offset == 0) {
      Contents =
          libraryBehind(Name, Dump.read(Mapped.Start, PageSize), Variant);
      bool IsRelative = !Name.starts_with("/");
      Places.push_back(IsRelative ? (Here + "/" + Name).str() : Name.str());
      // gdb does not put its sysroot before a relative name.
      if (IsRelative && !Contents.empty())
        Words.push_back("--cd=" + Files.root() + Here.c_str());
    }
    if (Contents.empty())
      continue;
    Placed.insert(Mapped.Path);
    for (const std::string &Place : Places)
      if (Error E = Files.place(Place, Contents).takeError())
        return E;
  }

  // Under the program's own path, gdb expects the whole file.
  Expected<std::string> Executable =
      Files.place(("/variant" + Twine(Variant.index()) + "/" +
                   sys::path::filename(Variant.path()))
                      .str(),
                  Variant.image());
  if (!Executable)
    return Executable.takeError();
  Words.push_back("--se=" + *Executable);
  return Words;
}

} // namespace mvx::gdb
