//===- Smaps.cpp - One process's mappings, with another's usage -----------===//

#include "runtime/monitor/os/Smaps.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <ranges>
#include <vector>

namespace mvx::monitor {

namespace {
struct Block {
  /// Its size, permissions and file, which do not depend on its address.
  std::string Likeness;
  std::vector<std::string> Lines;
  /// Its own permissions, and those of the mappings before and after it.
  std::string Permissions = {}, Neighbours = {};
};
using Usage = std::map<std::string, uint64_t>;
} // namespace

static std::vector<Block> parse(const std::string &Text) {
  std::vector<Block> Blocks;
  for (auto Part : std::views::split(Text, '\n')) {
    std::string Line(Part.begin(), Part.end());
    size_t Space = Line.find(' ');
    if (Space == Line.npos)
      continue;
    if (Line.find(':') > Space) {
      char *Dash;
      uint64_t Start = std::strtoull(Line.c_str(), &Dash, 16);
      uint64_t Size = std::strtoull(Dash + 1, nullptr, 16) - Start;
      Blocks.push_back({std::to_string(Size) + Line.substr(Space, 5) +
                            Line.substr(Line.rfind(' ')),
                        {},
                        Line.substr(Space, 5)});
      if (Blocks.size() > 1) {
        Block &Before = Blocks[Blocks.size() - 2];
        Before.Neighbours += Blocks.back().Permissions;
        Blocks.back().Neighbours = Before.Permissions;
      }
    }
    if (!Blocks.empty())
      Blocks.back().Lines.push_back(std::move(Line));
  }
  return Blocks;
}

/// The label of a line that counts pages in use, with its colon. Else empty.
static std::string countIn(const std::string &Line) {
  std::string Label = Line.substr(0, Line.find(':') + 1);
  return Line.ends_with(" kB") && Label.find(' ') == Label.npos &&
                 !Label.ends_with("Size:")
             ? Label
             : "";
}

static void addUp(Usage &Sum, const Block &Counted) {
  for (const std::string &Line : Counted.Lines)
    if (std::string Label = countIn(Line); !Label.empty())
      Sum[Label] += std::strtoull(&Line[Label.size()], nullptr, 10);
}

std::string withUsageOf(const std::string &Model, const std::string &Own) {
  std::multimap<std::string, Block> Unused;
  for (const Block &Next : parse(Model))
    Unused.emplace(Next.Likeness, Next);
  std::vector<Block> Blocks = parse(Own);
  std::map<const Block *, Usage> Given;
  // Those that are alike even in their neighbours find each other first.
  for (bool IsFirstPass : {true, false})
    for (const Block &Next : Blocks) {
      auto [First, End] = Unused.equal_range(Next.Likeness);
      auto Like = std::find_if(First, End, [&](const auto &Other) {
        return !IsFirstPass || Other.second.Neighbours == Next.Neighbours;
      });
      if (Like != End && !Given.contains(&Next))
        addUp(Given[&Next], Unused.extract(Like).mapped());
    }

  std::string Text;
  for (const Block &Next : Blocks) {
    Usage &Counts = Given[&Next];
    if (&Next == &Blocks.back())
      for (const Block &Left : std::views::values(Unused))
        addUp(Counts, Left);
    for (const std::string &Line : Next.Lines) {
      std::string Label = countIn(Line);
      char Changed[128];
      std::snprintf(Changed, sizeof(Changed), "%-15s %8" PRIu64 " kB",
                    Label.c_str(), Counts[Label]);
      (Text += Label.empty() ? Line : Changed) += '\n';
    }
  }
  return Text;
}

} // namespace mvx::monitor
