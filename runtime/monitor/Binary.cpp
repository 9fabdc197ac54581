//===- Binary.cpp - What the monitor needs from a variant's files ---------===//

#include "runtime/monitor/Binary.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/ElfFile.h"

#include <algorithm>
#include <elf.h>

namespace mvx::monitor {

using container::ElfFile;
using container::ElfSection;
using container::load;

static bool isInterceptor(std::string_view Name) {
  return Name.starts_with("__interceptor_") ||
         Name.starts_with("___interceptor_");
}

/// Programs may define many of a runtime's hooks, but none of these.
static bool isLandmark(std::string_view Name) {
  return isInterceptor(Name) || Name.starts_with("__ubsan_handle_") ||
         Name.starts_with("__sanitizer_set_") ||
         Name == "__sanitizer_print_stack_trace";
}

template <typename Symbol, typename Visitor>
static void visitTable(std::string_view Symbols, std::string_view Names,
                       Visitor &Visit) {
  for (size_t At = 0; At < Symbols.size(); At += sizeof(Symbol)) {
    auto Next = load<Symbol>(Symbols, At);
    if (ELF64_ST_TYPE(Next.st_info) != STT_FUNC || Next.st_shndx == SHN_UNDEF ||
        Next.st_name >= Names.size())
      continue;
    std::string_view Name = Names.substr(Next.st_name);
    Visit(Name.substr(0, Name.find('\0')),
          Range{Next.st_value, Next.st_value + Next.st_size});
  }
}

/// Calls Visit with the name and extent of each function in a symbol table.
template <typename Visitor>
static void visitFunctions(std::string_view File, uint32_t Type,
                           Visitor Visit) {
  auto Elf = ElfFile::parse(File);
  if (!Elf)
    return;
  for (const ElfSection &Table : Elf->Sections) {
    if (Table.Type != Type || Table.Link >= Elf->Sections.size())
      continue;
    std::string_view Names = Elf->Sections[Table.Link].Bytes;
    if (Elf->Is64Bit)
      visitTable<Elf64_Sym>(Table.Bytes, Names, Visit);
    else
      visitTable<Elf32_Sym>(Table.Bytes, Names, Visit);
  }
}

RuntimeCode findRuntime(std::string_view File, uint64_t Bias) {
  RuntimeCode Found;
  auto Add = [&](std::string_view Name, Range Code) {
    if (!isLandmark(Name))
      return;
    Code = {Bias + Code.Start, Bias + Code.End};
    Found.Whole = {Found.Whole.End ? std::min(Found.Whole.Start, Code.Start)
                                   : Code.Start,
                   std::max(Found.Whole.End, Code.End)};
    if (isInterceptor(Name))
      Found.Interceptors.push_back(Code);
  };
  visitFunctions(File, SHT_DYNSYM, Add);
  if (!Found.Whole.End)
    visitFunctions(File, SHT_SYMTAB, Add);
  return Found;
}

Range findFunction(std::string_view File, std::string_view Wanted) {
  Range Found;
  for (uint32_t Type : {SHT_DYNSYM, SHT_SYMTAB})
    visitFunctions(File, Type, [&](std::string_view Name, Range Code) {
      if (Name == Wanted)
        Found = Code;
    });
  return Found;
}

std::string functionAt(std::string_view File, uint64_t Address) {
  std::string Found;
  visitFunctions(File, SHT_SYMTAB, [&](std::string_view Name, Range Code) {
    // Of several names for one function, any fixed choice will do.
    if (Code.contains(Address) && Name > Found)
      Found = Name;
  });
  return Found;
}

uint64_t entryPoint(std::string_view File) {
  return load<uint8_t>(File, EI_CLASS) == ELFCLASS64
             ? load<Elf64_Ehdr>(File, 0).e_entry
             : load<Elf32_Ehdr>(File, 0).e_entry;
}

std::optional<uint64_t> addressOfOffset(std::string_view File,
                                        uint64_t Offset) {
  auto Elf = ElfFile::parse(File);
  if (!Elf)
    return std::nullopt;
  for (const container::ElfSegment &Segment : Elf->Segments) {
    if (Segment.Type != PT_LOAD || Segment.Bytes.empty())
      continue;
    uint64_t Within = Offset - (Segment.Bytes.data() - File.data());
    if (Within < Segment.Bytes.size())
      return Segment.Address + Within;
  }
  return std::nullopt;
}

} // namespace mvx::monitor
