//===- Resemblance.cpp - What differing bytes look like -------------------===//

#include "runtime/monitor/report/Resemblance.h"
#include "runtime/arch/Memory.h"

#include <algorithm>
#include <cctype>

namespace mvx::monitor {
namespace {

constexpr unsigned MaxBase = 36;

/// A number that covers the difference.
struct Reading {
  uint64_t Value;
  /// Nothing is left out of it, and it is in a form that programs use.
  bool IsWhole;
  bool HasPrefix = false;
};

unsigned digitOf(unsigned char Byte) {
  if (std::isdigit(Byte))
    return Byte - '0';
  return std::isalpha(Byte) ? std::tolower(Byte) - 'a' + 10 : MaxBase;
}

std::vector<Reading> readDigits(std::string_view Text, size_t Offset,
                                unsigned Base) {
  auto IsDigit = [&](size_t At) {
    return At < Text.size() && digitOf(Text[At]) < Base;
  };
  bool IsUsual = Base == 16 || Base == 10 || Base == 8 || Base == 2;
  // One variant's number may be negative, and the other's not.
  Offset += Text.substr(Offset).starts_with('-');
  std::vector<Reading> Found;
  for (size_t Start = Offset; IsDigit(Start); --Start) {
    std::string_view Before = Text.substr(0, Start);
    uint64_t Value = 0;
    for (size_t At = Start; IsDigit(At) && Value < UINT64_MAX / MaxBase; ++At) {
      Value = Value * Base + digitOf(Text[At]);
      bool IsWhole = IsUsual && !IsDigit(Start - 1) && !IsDigit(At + 1);
      if (At >= Offset)
        Found.push_back({Value, IsWhole, Base == 16 && Before.ends_with("0x")});
      if (IsWhole && Base == 10 && Before.ends_with('-') && Value <= INT32_MAX)
        Found.push_back({uint32_t(-Value), true});
    }
  }
  return Found;
}

std::vector<Reading> readWords(std::string_view Bytes, size_t Offset,
                               unsigned Size) {
  std::vector<Reading> Found;
  for (size_t At = Offset - std::min<size_t>(Offset, Size - 1);
       At <= Offset && At + Size <= Bytes.size(); ++At) {
    uint64_t Value = arch::loadUnsigned(Bytes, At, Size);
    Found.push_back({Value, At % Size == 0});
    Found.push_back({__builtin_bswap64(Value) >> (64 - 8 * Size), false});
  }
  return Found;
}

const Mapping *findMapping(const Specimen &In, uint64_t Value, bool IsCut) {
  // Larger ones would leave few numbers that are not the end of an address.
  constexpr uint64_t LargestForCut = 64 << 20;
  for (const Mapping &Next : In.Mappings) {
    uint64_t Size = Next.End - Next.Start;
    if (IsCut ? Size <= LargestForCut && uint32_t(Value - Next.Start) < Size
              : Next.contains(Value))
      return &Next;
  }
  return nullptr;
}

/// Whether Own has an address in this Form, which it then refines.
bool hasAddress(const Specimen &Own, std::span<const Specimen> All,
                AddressForm &Form) {
  const Incident::Sample &Taken = Own.Taken;
  if (Taken.Offset >= Taken.Bytes.size() || (Taken.IsNumber && Form.Base))
    return false;
  for (Reading Next : Form.Base
                          ? readDigits(Taken.Bytes, Taken.Offset, Form.Base)
                          : readWords(Taken.Bytes, Taken.Offset,
                                      Form.IsCut ? 4 : Own.WordSize)) {
    bool IsWide = Next.Value > UINT32_MAX;
    if (IsWide ? Form.IsCut : !Next.IsWhole)
      continue;
    const Mapping *Around = findMapping(Own, Next.Value, Form.IsCut);
    bool IsOnlyOwn = std::ranges::none_of(All, [&](const Specimen &Other) {
      return &Other != &Own && findMapping(Other, Next.Value, Form.IsCut);
    });
    if (!Around || (Form.IsCut && !IsOnlyOwn))
      continue;
    Form.IsSure &= IsWide || IsOnlyOwn || Next.HasPrefix;
    Form.IsInFile |= Around->Inode != 0;
    return true;
  }
  return false;
}

} // namespace

std::optional<AddressForm> findAddress(std::span<const Specimen> All) {
  std::vector<AddressForm> Forms = {{16}, {10}, {0}};
  for (unsigned Base = 2; Base <= MaxBase; ++Base)
    Forms.push_back({Base});
  Forms.insert(Forms.end(), {{16, true}, {10, true}, {0, true}});
  std::optional<AddressForm> Unsure;
  for (AddressForm Form : Forms) {
    if (All.empty() || !std::ranges::all_of(All, [&](const Specimen &Own) {
          return hasAddress(Own, All, Form);
        }))
      continue;
    if (Form.IsSure)
      return Form;
    if (!Unsure)
      Unsure = Form;
  }
  return Unsure;
}

Leftovers findLeftovers(std::span<const Specimen> All) {
  constexpr size_t Reach = 8;
  auto IsBinary = [](unsigned char Byte) {
    return !std::isprint(Byte) && !std::isspace(Byte);
  };
  Leftovers Found = Leftovers::None;
  for (const Specimen &Own : All) {
    const auto &[Index, Bytes, Offset, IsNumber] = Own.Taken;
    if (IsNumber || Offset >= Bytes.size())
      return Leftovers::None;
    std::string After = Bytes.substr(Offset, Reach);
    std::string Around =
        Bytes.substr(Offset - std::min(Offset, Reach), 2 * Reach);
    if (After.starts_with("\xbe\xbe\xbe") || After.starts_with("\xaa\xaa\xaa"))
      return Leftovers::Filled;
    if (std::ranges::any_of(After, IsBinary) &&
        std::ranges::count(Around, '\0') >= 2)
      Found = Leftovers::Possible;
  }
  return Found;
}

} // namespace mvx::monitor
