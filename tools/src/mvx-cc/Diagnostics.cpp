//===- Diagnostics.cpp - Shows what several compilers say, once -----------===//
//
// A diagnostic is a block of lines: the chain of includes, the message, and
// then its source excerpt and notes. Blocks are compared whole, so a warning
// that only a later variant has still appears.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace mvx::cc {

std::string restoreNames(StringRef Text, const Aliases &Names) {
  std::string Out = Text.str();
  for (const auto &[Temporary, Original] : Names)
    for (size_t At = 0; (At = Out.find(Temporary, At)) != std::string::npos;
         At += Original.size()) {
      StringRef Rest = StringRef(Out).drop_front(At + Temporary.size());
      // Clang makes up a line and a column for a diagnostic in bitcode.
      while (Temporary.ends_with(".bc") && Rest.size() > 1 && Rest[0] == ':' &&
             isDigit(Rest[1]))
        Rest = Rest.drop_front().drop_while(isDigit);
      Out.replace(At, Out.size() - Rest.size() - At, Original);
    }
  return Out;
}

bool missesRuntimeName(StringRef Output) {
  return Regex("undefined .*__(asan|msan|sanitizer)(::|[0-9])", Regex::Newline)
      .match(Output);
}

/// "2 warnings generated."
static bool isSummary(StringRef Line) {
  return !Line.empty() && isDigit(Line[0]) && Line.ends_with(" generated.\n");
}

/// A line that says where the next message comes from.
static bool isPreamble(StringRef Line) {
  return Line.contains("In file included from ") ||
         Line.contains(": in function ");
}

static bool isMessage(StringRef Line) {
  return !Line.starts_with(" ") &&
         (Line.contains("warning: ") || Line.contains("error: ") ||
          Line.contains("remark: "));
}

static std::vector<StringRef> splitBlocks(StringRef Output) {
  std::vector<StringRef> Blocks;
  bool InPreamble = false;
  while (!Output.empty()) {
    StringRef Line = Output.take_front(Output.split('\n').first.size() + 1);
    Output = Output.drop_front(Line.size());
    bool Opens = isSummary(Line) ||
                 (!InPreamble && (isPreamble(Line) || isMessage(Line)));
    if (Opens || Blocks.empty())
      Blocks.push_back(Line);
    else
      Blocks.back() = {Blocks.back().data(),
                       Blocks.back().size() + Line.size()};
    InPreamble = isPreamble(Line);
  }
  return Blocks;
}

std::string DiagnosticFilter::keepNew(StringRef Output) {
  std::vector<StringRef> Blocks = splitBlocks(Output);
  std::string Kept;
  for (StringRef Block : Blocks)
    if (isSummary(Block) ? !Kept.empty() : !Seen.contains(Block))
      Kept += Block;
  Seen.insert_range(Blocks);
  return Kept;
}

} // namespace mvx::cc
