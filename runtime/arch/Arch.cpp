//===- Arch.cpp - Looking up architectures and numbers --------------------===//

#include "runtime/arch/Arch.h"
#include "runtime/abi/agent.h"

#include <charconv>

namespace mvx::arch {
namespace {

/// A hash table that allocates nothing, since every program's start fills it.
struct Numbers {
  std::array<std::pair<std::string_view, int>, 1024> Buckets;

  auto &find(std::string_view Name) {
    for (size_t At = std::hash<std::string_view>()(Name);; ++At)
      if (auto &Next = Buckets[At % Buckets.size()];
          Next.first.empty() || Next.first == Name)
        return Next;
  }

  void fill(std::string_view Calls) {
    find("mvx_meet") = {"mvx_meet", MVX_SYS_MEET};
    for (int Number = 0; !Calls.empty();) {
      std::string_view Word = Calls.substr(1, Calls.find(' ', 1) - 1);
      Calls.remove_prefix(1 + Word.size());
      if (std::from_chars(Word.begin(), Word.end(), Number).ec != std::errc())
        find(Word) = {Word, Number++};
    }
  }
};

} // namespace

Abi findAbi(uint32_t Arch::*Field, uint32_t Value) {
  for (Abi Which : Abis)
    if (archOf(Which).*Field == Value)
      return Which;
  return Native;
}

int numberOf(Abi Which, std::string_view Call) {
  static Numbers All[Abis.size()];
  [[maybe_unused]] static const bool IsFilled = [] {
    for (Abi Next : Abis)
      All[unsigned(Next)].fill(archOf(Next).Calls);
    return true;
  }();
  auto [Name, Number] = All[unsigned(Which)].find(Call);
  return Name.empty() ? NoNumber : Number;
}

} // namespace mvx::arch
