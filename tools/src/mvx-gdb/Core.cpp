//===- Core.cpp - What a core file says of its process --------------------===//

#include "tools/src/mvx-gdb/Core.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/DataExtractor.h"

using namespace llvm;

namespace mvx::gdb {

/// The size of pr_psargs, the last field of NT_PRPSINFO.
constexpr size_t CommandLineSize = 80;
/// AT_ENTRY
constexpr uint64_t EntryTag = 9;

void Core::takeNote(uint32_t Type, StringRef Bytes, uint8_t WordSize) {
  DataExtractor Data(Bytes, /*IsLittleEndian=*/true, WordSize);
  uint64_t At = 0;
  auto Word = [&] { return Data.getUnsigned(&At, WordSize); };
  if (Type == ELF::NT_PRPSINFO) {
    StringRef Line = Bytes.take_back(CommandLineSize);
    if (unsigned Number; Line.consume_front("mvx-variant-") &&
                         !Line.consumeInteger(10, Number) &&
                         Line.starts_with(" "))
      Variant = Number;
  } else if (Type == ELF::NT_AUXV) {
    while (uint64_t Tag = Word())
      if (uint64_t Value = Word(); Tag == EntryTag)
        Entry = Value;
  } else if (Type == ELF::NT_FILE) {
    uint64_t Count = Word(), PageSize = Word();
    Mappings.resize(std::min<uint64_t>(Count, Bytes.size() / 3 / WordSize));
    for (Mapping &Next : Mappings)
      Next = {Word(), Word(), Word() * PageSize, {}};
    for (Mapping &Next : Mappings)
      Next.Path = Data.getCStrRef(&At);
  }
}

template <typename ELFT> Error Core::parse() {
  StringRef Bytes = Buffer->getBuffer();
  auto File = object::ELFFile<ELFT>::create(Bytes);
  if (!File)
    return File.takeError();
  auto Segments = File->program_headers();
  if (!Segments)
    return Segments.takeError();
  for (const typename ELFT::Phdr &Segment : *Segments) {
    if (Segment.p_type == ELF::PT_LOAD)
      Memory[Segment.p_vaddr] =
          Bytes.substr(Segment.p_offset, Segment.p_filesz);
    if (Segment.p_type != ELF::PT_NOTE)
      continue;
    Error Damage = Error::success();
    for (const auto &Note : File->notes(Segment, Damage))
      if (Note.getName() == "CORE")
        takeNote(Note.getType(), Note.getDescAsStringRef(/*Align=*/4),
                 sizeof(typename ELFT::uint));
    if (Damage)
      return Damage;
  }
  return Error::success();
}

Expected<Core> Core::open(StringRef Path) {
  auto Buffer = MemoryBuffer::getFile(Path, /*IsText=*/false,
                                      /*RequiresNullTerminator=*/false);
  if (!Buffer)
    return createFileError(Path, Buffer.getError());
  StringRef Bytes = (*Buffer)->getBuffer();
  if (identify_magic(Bytes) != file_magic::elf_core)
    return createFileError(Path, createStringError("is not a core file"));
  Core Made;
  Made.Buffer = std::move(*Buffer);
  if (Error E = Bytes[ELF::EI_CLASS] == ELF::ELFCLASS64
                    ? Made.parse<object::ELF64LE>()
                    : Made.parse<object::ELF32LE>())
    return createFileError(Path, std::move(E));
  return Made;
}

StringRef Core::read(uint64_t Address, uint64_t Size) const {
  auto Above = Memory.upper_bound(Address);
  if (Above == Memory.begin())
    return "";
  auto [Start, Bytes] = *std::prev(Above);
  return Bytes.substr(Address - Start, Size);
}

} // namespace mvx::gdb
