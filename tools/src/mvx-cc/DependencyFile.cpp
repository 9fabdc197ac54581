//===- DependencyFile.cpp - The union of several dependency files ---------===//
//
// Names are compared and copied as clang escaped them, and never unescaped.
//
//===----------------------------------------------------------------------===//

#include "tools/src/mvx-cc/DependencyFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace mvx::cc {

/// The words of the first rule in \p Text. The last target keeps its colon.
static std::vector<StringRef> splitRule(StringRef Text) {
  std::vector<StringRef> Found;
  size_t Start = 0;
  for (size_t I = 0; I <= Text.size(); ++I) {
    StringRef Rest = Text.drop_front(I);
    bool Continues = Rest.starts_with("\\\n");
    bool Ends = Rest.empty() || Rest[0] == '\n';
    if (Continues || Ends || Rest[0] == ' ') {
      if (I > Start)
        Found.push_back(Text.slice(Start, I));
      if (Ends)
        break;
      I += Continues;
      Start = I + 1;
    } else if (Rest[0] == '\\' && Rest.size() > 1) {
      ++I;
    }
  }
  return Found;
}

std::string escapeForMake(StringRef Path) {
  std::string Word;
  for (char C : Path) {
    if (C == ' ' || C == '#' || C == '$')
      Word += C == '$' ? '$' : '\\';
    Word += C;
  }
  return Word;
}

std::string mergeDependencies(ArrayRef<std::string> Texts,
                              ArrayRef<std::string> MoreFiles, bool Phony) {
  if (MoreFiles.empty() && !Texts.empty() && all_equal(Texts))
    return Texts.front();

  std::string Rule;
  SetVector<StringRef> Prerequisites;
  for (const std::string &Text : Texts) {
    bool InTargets = true, First = Rule.empty();
    for (StringRef Word : splitRule(Text)) {
      if (!InTargets)
        Prerequisites.insert(Word);
      else if (First)
        Rule += (Rule.empty() ? "" : " ") + Word.str();
      InTargets &= !Word.ends_with(":");
    }
  }
  auto Escaped = to_vector(map_range(MoreFiles, escapeForMake));
  Prerequisites.insert(Escaped.begin(), Escaped.end());

  std::string PhonyRules;
  for (auto [Index, Word] : enumerate(Prerequisites)) {
    Rule += (Index ? " \\\n  " : " ") + Word.str();
    if (Phony && Index) // The first is the source itself.
      PhonyRules += Word.str() + ":\n";
  }
  return Rule + "\n" + PhonyRules;
}

} // namespace mvx::cc
