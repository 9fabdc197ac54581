//===- Configurations.h - From a mode to clang commands -------------------===//
//
// Sanitizers and stack directions predefine different macros, so each needs a
// parse of its own: a front-end configuration. One parse and one optimisation
// then serve all of that configuration's variants.
//
//     --distribute=asan,ubsan -n 3     asan: variants 0, 1     ubsan: variant 2
//     --diversify=stack -n 3           down: variants 0, 2     up: variant 1
//
// This file alone knows what the modes mean. The planner knows only variants.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_TOOLS_MVX_CC_CONFIGURATIONS_H
#define MVX_TOOLS_MVX_CC_CONFIGURATIONS_H

#include "tools/src/common/Process.h"
#include "tools/src/mvx-cc/LinkLine.h"
#include "tools/src/mvx-cc/Request.h"

namespace mvx::cc {

struct Configuration {
  /// What its variants have in common; Share is that of the first.
  abi::VariantInfo Traits;
  /// Their places in the manifest, in the order of their shares.
  std::vector<unsigned> Variants;
};

/// The variants that the flags of \p R ask for.
llvm::Expected<abi::Manifest> describeBuild(const Request &R);

/// Refuses what cannot be built as \p Build, whose description may have come
/// from the inputs of a link.
llvm::Error checkBuild(const Request &R, const abi::Manifest &Build);

/// Refuses a link whose libraries would make \p Build raise false alarms.
llvm::Error checkLibraries(const Request &R, const abi::Manifest &Build,
                           const LinkLine &Line);

std::vector<Configuration> configurationsOf(const abi::Manifest &Build);

/// The compiler for a variant like \p Traits, given \p Arguments. Whatever it
/// generates has all of the sanitizer's checks.
Command frontEndCommand(const Request &R, const abi::VariantInfo &Traits,
                        const Words &Arguments);

struct CompileCommands {
  /// The first one reads the source.
  std::vector<Command> Commands;
  /// For each of the configuration's variants, the object that they leave.
  std::vector<std::string> Objects;
  /// The files between the commands, which diagnostics may name.
  std::vector<std::string> Bitcode = {};
  /// Files in which the first command leaves further diagnostics.
  std::vector<std::string> MoreErrors = {};
};

/// Compiles \p File for \p Config. \p Options are the user's, with no input and
/// no output. \p Reading is for the first command alone, and names the source.
/// The names of all files that are written start with \p Prefix.
CompileCommands compileCommands(const Request &R, const abi::Manifest &Build,
                                const Configuration &Config, const Source &File,
                                const Words &Options, const Words &Reading,
                                const std::string &Prefix);

/// Links variant number \p Variant from \p Arguments, which lack the output.
Command linkCommand(const Request &R, const abi::Manifest &Build,
                    unsigned Variant, abi::FileKind Kind,
                    const Words &Arguments);

/// Whether a linked \p Build is its only variant's own file, with no monitor.
bool linksPlainly(const abi::Manifest &Build);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_CONFIGURATIONS_H
