//===- Fork.h - Lets one compiler finish several variants -----------------===//
//
// A compiler has one module and one output file. To get several of each, it
// forks in the middle of its pipeline. Every copy then slices the module in
// place, and goes on to generate code into a file of its own.
//
//     parse, optimise, deal -+- slice 1, generate -> Outputs[1]
//                            +- slice 2, generate -> Outputs[2]
//                            `- slice 0, generate -> Outputs[0]
//
// That is cheaper than writing bitcode for further compilers to read, and each
// copy still has the source, to which the code generator's diagnostics point.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_FORK_H
#define MVX_CHECKS_FORK_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mvx::checks {

/// Returns once for each of \p Outputs, with its index, in a process that now
/// writes that file in place of the first. The first must be open and empty.
///
/// The copies run one after another, as a build system counts one job, and the
/// original comes last. If a copy fails, the original exits as that one did.
/// A copy's errors go to its output's name plus MVX_ERRORS_SUFFIX.
llvm::Expected<unsigned> forkForEach(llvm::ArrayRef<std::string> Outputs);

} // namespace mvx::checks

#endif
