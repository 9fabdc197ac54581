//===- Smaps.cpp - One process's mappings, with another's usage -----------===//

#include "runtime/monitor/os/Smaps.h"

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
                        {}});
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
  std::string Text;
  std::vector<Block> Blocks = parse(Own);
  for (const Block &Next : Blocks) {
    Usage Counts;
    if (auto Like = Unused.lower_bound(Next.Likeness);
        Like != Unused.end() && Like->first == Next.Likeness)
      addUp(Counts, Unused.extract(Like).mapped());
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
