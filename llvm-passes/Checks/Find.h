//===- Find.h - Finds the sanitizers' checks in instrumented IR -----------===//
//
// A *sink* is a block from which execution can only reach a sanitizer's fatal
// report, with no visible effect on the way. A check is an edge from ordinary
// code into a sink:
//
//   head:  %s = load i8, ptr %shadow
//          br (%s != 0), label %slow, label %next
//   slow:  br (%offset >= %s), label %sink, label %next       <- the check
//   sink:  call @__asan_report_load4(%p); unreachable
//   next:  %x = load i32, ptr %p
//
// It is the edge that counts because the optimiser lets checks share a sink.
// The other form of a check is a call that tests and reports by itself, as the
// interceptor of a string function does.
//
// Whatever is not recognised here stays in every variant. That covers all
// upkeep of metadata, and makes the price of an unknown pattern time, not a
// check.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_FIND_H
#define MVX_CHECKS_FIND_H

#include "llvm-passes/Checks/Kinds.h"

#include <vector>

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
} // namespace llvm

namespace mvx::checks {

struct Check {
  Kind What;
  /// A branch or switch, or a call.
  llvm::Instruction *At;
  /// Where the branch goes on failure. Null for a call.
  llvm::BasicBlock *Sink;
  /// A successor of the branch that is no sink. Null for a call.
  llvm::BasicBlock *Next;
  /// The block that runs each time the check does. It is At's own, unless At is
  /// on ASan's slow path.
  llvm::BasicBlock *Head;
};

/// The checks of \p F in the order of its instructions. A check's place in this
/// list is its identity.
std::vector<Check> findChecks(llvm::Function &F);

} // namespace mvx::checks

#endif
