//===- Container.cpp - Reads and writes files with variants inside --------===//

#include "runtime/container/Container.h"

#include "runtime/container/Bytes.h"
#include "runtime/container/Checksum.h"
#include "runtime/container/ElfFile.h"
#include "runtime/container/ManifestText.h"
#include "runtime/container/RunPath.h"

#include <algorithm>
#include <cstddef>
#include <elf.h>

using namespace mvx::abi;

namespace mvx::container {
namespace {

constexpr std::string_view Magic(RecordMagic, sizeof(RecordMagic));

Failure damaged(const std::string &How) { return {"damaged: " + How}; }

uint64_t entryOffset(uint64_t Index) {
  return sizeof(RecordHeader) + Index * sizeof(Entry);
}

uint32_t tableChecksum(std::string_view Bytes, uint32_t EntryCount) {
  constexpr size_t Start = offsetof(RecordHeader, Size);
  return crc32c(Bytes.substr(Start, entryOffset(EntryCount) - Start));
}

/// Checks the header at the front of Rest, and returns its record's bytes.
Result<std::string_view> delimitRecord(std::string_view Rest) {
  if (!Rest.starts_with(Magic) || Rest.size() < sizeof(RecordHeader))
    return damaged("its container does not start with a record");
  auto Header = load<RecordHeader>(Rest, 0);
  if (Header.Version != ContainerVersion)
    return Failure{"needs a later release of mvx: its container has version " +
                   std::to_string(Header.Version)};
  if (Header.Size > Rest.size())
    return Failure{"truncated: a record is longer than its container"};
  if (Header.EntryCount > MaxEntries ||
      entryOffset(Header.EntryCount) > Header.Size ||
      tableChecksum(Rest, Header.EntryCount) != Header.Checksum)
    return damaged("a record's table fails its checksum");
  return Rest.substr(0, Header.Size);
}

Result<Record> readRecord(std::string_view Bytes, Verify Which) {
  std::optional<std::string_view> Text, Images[MaxVariants];
  uint32_t Checksums[MaxVariants] = {};
  uint32_t Count = load<RecordHeader>(Bytes, 0).EntryCount;
  for (uint32_t I = 0; I < Count; ++I) {
    auto E = load<Entry>(Bytes, entryOffset(I));
    if (E.Type != EntryManifest && E.Type != EntryImage) {
      if (E.Flags & EntryRequired)
        return Failure{"needs a later release of mvx: its container has an "
                       "entry of type " +
                       std::to_string(E.Type)};
      continue;
    }
    bool IsImage = E.Type == EntryImage;
    if (!holds(Bytes, E.Offset, E.Size) ||
        (IsImage && E.Variant >= MaxVariants))
      return damaged("an entry lies outside its record");
    std::optional<std::string_view> &Slot = IsImage ? Images[E.Variant] : Text;
    if (Slot)
      return damaged("a record repeats an entry");
    Slot = Bytes.substr(E.Offset, E.Size);
    if (IsImage)
      Checksums[E.Variant] = E.Checksum;
    else if (crc32c(*Slot) != E.Checksum)
      return damaged("its manifest fails its checksum");
  }

  Result<Manifest> Parsed = parseManifest(Text.value_or(""));
  if (!Parsed)
    return Parsed.failure();
  Record Contents{std::move(*Parsed), {}};
  for (size_t I = 0; I < MaxVariants; ++I) {
    if (Images[I].has_value() != (I < Contents.Manifest.Variants.size()))
      return damaged("its variants are not those that its manifest lists");
    if (!Images[I])
      continue;
    Contents.Images.push_back(*Images[I]);
    Contents.Stored.emplace_back(*Images[I], Checksums[I]);
    if (Which == Verify::All)
      if (std::optional<Failure> Problem = Contents.verifyImage(I))
        return *Problem;
  }
  return Contents;
}

std::string_view findContainer(const ElfFile &File) {
  if (const ElfSection *Section = File.findSection(ContainerSection))
    return Section->Bytes;
  // A program's container is also a segment, which outlives the section table.
  for (const ElfSegment &Segment : File.Segments)
    if (Segment.Type == PT_LOAD && Segment.Bytes.starts_with(Magic))
      return Segment.Bytes.substr(0, load<RecordHeader>(Segment.Bytes, 0).Size);
  return {};
}

} // namespace

std::optional<Failure> Record::verifyImage(unsigned Variant) const {
  auto [Bytes, Checksum] = Stored[Variant];
  if (crc32c(Bytes) == Checksum)
    return std::nullopt;
  return damaged("variant " + std::to_string(Variant) + " fails its checksum");
}

Result<std::vector<Record>> readRecords(std::string_view Section,
                                        Verify Which) {
  std::vector<Record> Records;
  for (size_t Start;
       (Start = Section.find_first_not_of('\0')) != Section.npos;) {
    Section.remove_prefix(Start);
    Result<std::string_view> Bytes = delimitRecord(Section);
    if (!Bytes)
      return Bytes.failure();
    Result<Record> Contents = readRecord(*Bytes, Which);
    if (!Contents)
      return Contents.failure();
    Records.push_back(std::move(*Contents));
    Section.remove_prefix(Bytes->size());
  }
  return Records;
}

Result<std::vector<Record>> readContainer(std::string_view File, Verify Which) {
  if (!ElfFile::hasMagic(File))
    return std::vector<Record>();
  Result<ElfFile> Elf = ElfFile::parse(File);
  if (!Elf)
    return Elf.failure();
  Result<std::vector<Record>> Records = readRecords(findContainer(*Elf), Which);
  if (!Records)
    return Records;

  bool Linked = Elf->Type != ET_REL;
  for (const Record &Contents : *Records)
    if (Linked && Contents.Manifest.Kind == FileKind::Object)
      return Failure{"holds objects with variants, but was not linked by "
                     "mvx-cc"};
  if (Linked && Records->size() > 1)
    return damaged("a linked file has several records");
  if (!Linked || Records->empty())
    return Records;
  Record &Contents = Records->front();
  std::optional<Failure> Problem = applyRunPath(*Elf, Contents);
  if (!Problem)
    return Records;
  for (unsigned I = 0; I != Contents.Images.size(); ++I)
    if (std::optional<Failure> Cause = Contents.verifyImage(I))
      return *Cause;
  return *Problem;
}

std::string writeRecord(const Record &Contents) {
  uint32_t Count = Contents.Images.size() + 1;
  std::string Bytes(entryOffset(Count), '\0');
  auto Add = [&](EntryType Type, uint32_t Variant, std::string_view Data) {
    if (Type == EntryImage && Contents.Manifest.Kind == FileKind::Program)
      padTo(Bytes, ProgramImageAlignment);
    Entry E{Type,         EntryRequired, Variant,
            crc32c(Data), Bytes.size(),  Data.size()};
    Bytes.append(Data);
    padTo(Bytes, RecordAlignment);
    return E;
  };

  store(Bytes, entryOffset(0),
        Add(EntryManifest, NoVariant, printManifest(Contents.Manifest)));
  for (uint32_t I = 0; I < Contents.Images.size(); ++I) {
    uint32_t Twin = std::ranges::find(Contents.Images, Contents.Images[I]) -
                    Contents.Images.begin();
    Entry E = Twin < I ? load<Entry>(Bytes, entryOffset(Twin + 1))
                       : Add(EntryImage, I, Contents.Images[I]);
    E.Variant = I;
    store(Bytes, entryOffset(I + 1), E);
  }

  RecordHeader Header{{}, ContainerVersion, 0, Bytes.size(), Count, 0};
  Magic.copy(Header.Magic, Magic.size());
  store(Bytes, 0, Header);
  store(Bytes, offsetof(RecordHeader, Checksum), tableChecksum(Bytes, Count));
  return Bytes;
}

} // namespace mvx::container
