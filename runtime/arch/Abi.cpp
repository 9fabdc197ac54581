//===- Abi.cpp - Looking up the numbers of calls --------------------------===//

#include "runtime/arch/Abi.h"
#include "runtime/abi/agent.h"

#include <charconv>
#include <functional>

namespace mvx::arch {
namespace {

/// For each ABI: names, each with the number after that of the one before. A
/// number among them is that of the next name.
constexpr std::string_view Calls[] = {
#include "runtime/arch/x86_64/Calls.def"
    ,
#include "runtime/arch/i386/Calls.def"
    ,
#include "runtime/arch/aarch64/Calls.def"
};

/// A hash table that allocates nothing, since every program's start fills it.
struct Numbers {
  std::array<std::pair<std::string_view, int>, 1024> Buckets;
  bool IsFilled = false;

  auto &find(std::string_view Name) {
    for (size_t At = std::hash<std::string_view>()(Name);; ++At)
      if (auto &Next = Buckets[At % Buckets.size()];
          Next.first.empty() || Next.first == Name)
        return Next;
  }

  void fill(std::string_view Names) {
    find("mvx_meet") = {"mvx_meet", MVX_SYS_MEET};
    for (int Number = 0; !Names.empty();) {
      std::string_view Word = Names.substr(1, Names.find(' ', 1) - 1);
      Names.remove_prefix(1 + Word.size());
      if (std::from_chars(Word.begin(), Word.end(), Number).ec != std::errc())
        find(Word) = {Word, Number++};
    }
    IsFilled = true;
  }
};

} // namespace

int numberOf(Abi Which, std::string_view Call) {
  static Numbers All[AllAbis.size()];
  Numbers &Own = All[unsigned(Which)];
  if (!Own.IsFilled)
    Own.fill(Calls[unsigned(Which)]);
  auto [Name, Number] = Own.find(Call);
  return Name.empty() ? NoNumber : Number;
}

} // namespace mvx::arch
