//===- Request.h - What a command line asks for ---------------------------===//
//
// Parsing opens no file and runs nothing.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_REQUEST_H
#define MVX_TOOLS_MVX_CC_REQUEST_H

#include "tools/src/common/ClangArguments.h"
#include "tools/src/mvx-cc/Mode.h"

namespace mvx::cc {

using Words = std::vector<std::string>;

enum class Action {
  /// A question, or an output that has no variants, such as that of -S. The
  /// first front-end configuration answers it.
  Ask,
  /// -E, -M or -MM.
  Preprocess,
  /// -c.
  Compile,
  Link,
};

enum class SourceKind {
  /// C or C++, which gets the mode's checks.
  Code,
  /// The same, after preprocessing.
  Preprocessed,
  /// Assembly or LLVM IR, to which no check is added.
  Unchecked,
  /// A header to precompile.
  Header,
};

struct Source {
  /// "-" for the standard input.
  std::string Path;
  /// The -x that applies to it, or "none".
  std::string Language;
  SourceKind Kind;
  /// Its place in Request::Arguments.
  size_t Position;
};

struct Request {
  Mode Flags;
  /// All of clang's arguments, in order. Each input file is one of them.
  std::vector<ClangArgument> Arguments;
  std::vector<Source> Sources;
  Action Wanted = Action::Ask;
  bool IsCxx = false;
  /// "x86_64", "i386", or the flag that asks for something else.
  std::string Architecture = "x86_64";
  std::optional<std::string> Output;

  template <typename... IDs> const ClangArgument *last(IDs... Options) const {
    for (const ClangArgument &Argument : llvm::reverse(Arguments))
      if (Argument.is(Options...))
        return &Argument;
    return nullptr;
  }

  template <typename... IDs> bool has(IDs... Options) const {
    return last(Options...) != nullptr;
  }

  bool usesLTO() const;
};

/// Whether compiling and linking do without \p Argument.
bool isIgnored(const ClangArgument &Argument);

/// \p Given excludes the program's name, and response files are expanded.
llvm::Expected<Request> parseRequest(llvm::ArrayRef<std::string> Given,
                                     bool IsCxx);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_REQUEST_H
