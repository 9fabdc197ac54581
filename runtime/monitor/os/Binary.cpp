//===- Binary.cpp - What the monitor needs from a variant's files ---------===//

#include "runtime/monitor/os/Binary.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/ElfFile.h"

#include <algorithm>
#include <cstring>
#include <cxxabi.h>
#include <elf.h>
#include <map>

namespace mvx::monitor {

using container::ElfFile;
using container::ElfSection;
using container::load;

namespace {

/// A symbol's name. Most are rejected by their first letters, so its end is not
/// looked for in advance.
struct SymbolName {
  /// The rest of the string table.
  std::string_view Rest;

  bool startsWith(std::string_view Prefix) const {
    // A comparison of a constant size needs no call.
    return Rest.size() >= Prefix.size() && Rest[0] == Prefix[0] &&
           std::memcmp(Rest.data(), Prefix.data(), Prefix.size()) == 0;
  }
  std::string_view text() const { return Rest.substr(0, Rest.find('\0')); }
  bool is(std::string_view Name) const {
    return startsWith(Name) && text() == Name;
  }
};

} // namespace

static bool isInterceptor(SymbolName Name) {
  return Name.startsWith("__interceptor_") ||
         Name.startsWith("___interceptor_");
}

/// Programs may define many of a runtime's hooks, but none of these.
static bool isLandmark(SymbolName Name) {
  return isInterceptor(Name) || Name.startsWith("__ubsan_handle_") ||
         Name.startsWith("__sanitizer_set_") ||
         Name.is("__sanitizer_print_stack_trace");
}

template <typename Symbol, typename Visitor>
static void visitTable(std::string_view Symbols, std::string_view Names,
                       Visitor &Visit) {
  for (size_t At = 0; At < Symbols.size(); At += sizeof(Symbol)) {
    auto Next = load<Symbol>(Symbols, At);
    if (ELF64_ST_TYPE(Next.st_info) != STT_FUNC || Next.st_shndx == SHN_UNDEF ||
        Next.st_name >= Names.size())
      continue;
    Visit(SymbolName{Names.substr(Next.st_name)},
          Range{Next.st_value, Next.st_value + Next.st_size});
  }
}

/// Calls Visit with the name and extent of each function in a symbol table,
/// unless it is quickly seen that no name there contains Wanted.
template <typename Visitor>
static void visitFunctions(std::string_view File, uint32_t Type, Visitor Visit,
                           std::string_view Wanted = "") {
  auto Elf = ElfFile::parse(File);
  if (!Elf)
    return;
  for (const ElfSection &Table : Elf->Sections) {
    if (Table.Type != Type || Table.Link >= Elf->Sections.size())
      continue;
    std::string_view Names = Elf->Sections[Table.Link].Bytes;
    if (!memmem(Names.data(), Names.size(), Wanted.data(), Wanted.size()))
      continue;
    if (Elf->Is64Bit)
      visitTable<Elf64_Sym>(Table.Bytes, Names, Visit);
    else
      visitTable<Elf32_Sym>(Table.Bytes, Names, Visit);
  }
}

/// A runtime has weak definitions of these, which do nothing.
constexpr std::string_view HookNames[] = {
    "__asan_on_error", "__ubsan_on_report", "__sanitizer_on_print"};

static bool registersCallback(SymbolName Name) {
  return Name.is("__sanitizer_set_death_callback") ||
         Name.is("__asan_set_death_callback") ||
         Name.is("__msan_set_death_callback") ||
         Name.is("__asan_set_error_report_callback");
}

static RuntimeCode findRuntime(std::string_view File) {
  RuntimeCode Found;
  std::map<std::string_view, Range> Hooks;
  auto AddHook = [&](SymbolName Name, Range Code) {
    for (std::string_view Hook : HookNames)
      if (Name.is(Hook))
        Hooks[Hook] = Code;
  };
  auto Add = [&](SymbolName Name, Range Code) {
    if (isInterceptor(Name))
      Found.Interceptors.push_back(Code);
    else if (Name.is("__asan_report_error"))
      Found.AsanReport = Code;
    else if (Name.is("__msan_check_mem_is_initialized"))
      Found.MsanCheck = Code;
    else if (registersCallback(Name))
      Found.Hooks.push_back(Code);
    else
      AddHook(Name, Code);
    if (isLandmark(Name))
      Found.Whole = {Found.Whole.End ? std::min(Found.Whole.Start, Code.Start)
                                     : Code.Start,
                     std::max(Found.Whole.End, Code.End)};
  };
  visitFunctions(File, SHT_DYNSYM, Add);
  // -fvisibility=hidden keeps a program's hook out of that table.
  if (!Found.Whole.End)
    visitFunctions(File, SHT_SYMTAB, Add);
  else if (Hooks.size() != std::size(HookNames) - !Found.AsanReport.End)
    visitFunctions(File, SHT_SYMTAB, AddHook);
  for (auto [Name, Code] : Hooks)
    if (Code.End - Code.Start > 1)
      Found.Hooks.push_back(Code);
  return Found;
}

Range findFunction(std::string_view File, std::string_view Wanted) {
  Range Found;
  for (uint32_t Type : {SHT_DYNSYM, SHT_SYMTAB})
    visitFunctions(
        File, Type,
        [&](SymbolName Name, Range Code) {
          if (Name.is(Wanted))
            Found = Code;
        },
        Wanted);
  return Found;
}

Range findExport(std::string_view File, std::string_view Name) {
  Range Found;
  visitFunctions(File, SHT_DYNSYM, [&](SymbolName Next, Range Code) {
    if (Next.is(Name))
      Found = Code;
  });
  return Found;
}

KnownCode KnownCode::of(std::string_view File) {
  return {findRuntime(File),
          findFunction(File, "_ZNSt13random_device9_M_getvalEv")};
}

KnownCode KnownCode::movedBy(uint64_t Bias) const {
  auto Move = [&](Range &Code) {
    if (Code.End)
      Code = {Code.Start + Bias, Code.End + Bias};
  };
  KnownCode Moved = *this;
  Move(Moved.Runtime.Whole);
  std::ranges::for_each(Moved.Runtime.Interceptors, Move);
  std::ranges::for_each(Moved.Runtime.Hooks, Move);
  Move(Moved.Runtime.AsanReport);
  Move(Moved.Runtime.MsanCheck);
  Move(Moved.RandomDevice);
  return Moved;
}

std::vector<Range> functionsOf(std::string_view File) {
  std::vector<Range> Found;
  for (uint32_t Type : {SHT_DYNSYM, SHT_SYMTAB})
    visitFunctions(File, Type,
                   [&](SymbolName, Range Code) { Found.push_back(Code); });
  std::ranges::sort(Found, {}, &Range::Start);
  for (size_t I = 1; I < Found.size(); ++I)
    if (Found[I - 1].Start == Found[I - 1].End)
      Found[I - 1].End = Found[I].Start;
  return Found;
}

std::string functionAt(std::string_view File, uint64_t Address) {
  std::string Found;
  visitFunctions(File, SHT_SYMTAB, [&](SymbolName Name, Range Code) {
    // Of several names for one function, any fixed choice will do.
    if (Code.contains(Address) && Name.text() > Found)
      Found = Name.text();
  });
  return Found;
}

std::string readableNameAt(std::string_view File, uint64_t Address) {
  auto Rank = [](std::string_view Name) {
    return std::pair(Name.find_first_not_of('_'), Name.size());
  };
  std::string Found;
  for (uint32_t Type : {SHT_DYNSYM, SHT_SYMTAB})
    visitFunctions(File, Type, [&](SymbolName Name, Range Code) {
      if (Code.contains(Address) && Rank(Name.text()) < Rank(Found))
        Found = Name.text();
    });
  // Without this test, a function named "f" would be taken for a type.
  if (Found.starts_with("_Z"))
    if (char *Plain = __cxxabiv1::__cxa_demangle(Found.c_str(), nullptr,
                                                 nullptr, nullptr)) {
      Found = Plain;
      std::free(Plain);
    }
  return Found;
}

std::string interceptedAt(std::string_view File, uint64_t Address) {
  constexpr std::string_view Mark = "interceptor_";
  std::string Found;
  for (uint32_t Type : {SHT_DYNSYM, SHT_SYMTAB})
    visitFunctions(File, Type, [&](SymbolName Name, Range Code) {
      if (Code.contains(Address) && isInterceptor(Name))
        Found = Name.text().substr(Name.text().find(Mark) + Mark.size());
    });
  return Found;
}

std::optional<Placement> placementOf(std::string_view File, uint64_t Offset,
                                     uint64_t Address) {
  auto Elf = ElfFile::parse(File);
  if (!Elf)
    return std::nullopt;
  std::optional<Placement> Found;
  Range Whole{UINT64_MAX, 0};
  for (const container::ElfSegment &Next : Elf->Segments) {
    if (Next.Type != PT_LOAD)
      continue;
    Whole = {std::min(Whole.Start, Next.Address),
             std::max(Whole.End, Next.Address + Next.Size)};
    uint64_t Within = uint64_t(Next.Bytes.data() - File.data()) - Offset;
    if (uint64_t Start = Address + Within;
        (Next.Flags & PF_X) && !Next.Bytes.empty() && Within < PageSize)
      Found = {Start - Next.Address, {}, {Start, Start + Next.Bytes.size()}};
  }
  if (Found)
    Found->Whole = {Whole.Start + Found->Bias, Whole.End + Found->Bias};
  return Found;
}

uint64_t entryPoint(std::string_view File) {
  return load<uint8_t>(File, EI_CLASS) == ELFCLASS64
             ? load<Elf64_Ehdr>(File, 0).e_entry
             : load<Elf32_Ehdr>(File, 0).e_entry;
}

bool isLoaded(std::string_view File, uint64_t Address) {
  auto Elf = ElfFile::parse(File);
  return Elf && std::ranges::any_of(Elf->Segments, [&](const auto &Segment) {
           return Segment.Type == PT_LOAD &&
                  Address - Segment.Address < Segment.Bytes.size();
         });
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
