//===- ClangArguments.h - A command line, read as clang reads it ----------===//
//
// Only clang's own option table knows that the `-c` in `-o -c` is a file name.
// Options that clang does not know, ours among them, come back as OPT_UNKNOWN.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_COMMON_CLANGARGUMENTS_H
#define MVX_TOOLS_COMMON_CLANGARGUMENTS_H

#include "clang/Options/Options.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace mvx {

/// One option with its values, or one input file.
struct ClangArgument {
  /// The option, with aliases resolved; OPT_INPUT for a file.
  llvm::opt::Option Option;
  std::vector<std::string> Values;
  /// The words that the user wrote for it, to be passed on unchanged.
  std::vector<std::string> Words;

  /// Whether this is one of the options, or belongs to one of the groups.
  template <typename... IDs> bool is(IDs... Wanted) const {
    return (Option.matches(Wanted) || ...);
  }
};

class ClangArguments {
public:
  /// Parses \p Words, which exclude the program's name and response files.
  static llvm::Expected<ClangArguments>
  parse(llvm::ArrayRef<std::string> Words);

  auto begin() const { return Arguments.begin(); }
  auto end() const { return Arguments.end(); }
  llvm::ArrayRef<ClangArgument> all() const { return Arguments; }

  /// The last argument that is one of \p Wanted, or null.
  template <typename... IDs> const ClangArgument *last(IDs... Wanted) const {
    for (const ClangArgument &Argument : llvm::reverse(Arguments))
      if (Argument.is(Wanted...))
        return &Argument;
    return nullptr;
  }

  template <typename... IDs> bool has(IDs... Wanted) const {
    return last(Wanted...) != nullptr;
  }

  /// Whether clang would run the linker.
  bool links() const;

private:
  std::vector<ClangArgument> Arguments;
};

/// Replaces each `@FILE` by the words in that file, nested files included.
llvm::Expected<std::vector<std::string>>
expandResponseFiles(llvm::ArrayRef<const char *> Words);

} // namespace mvx

#endif // MVX_TOOLS_COMMON_CLANGARGUMENTS_H
