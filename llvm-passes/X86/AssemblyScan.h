//===- AssemblyScan.h - Finds uses of the stack in assembly text ----------===//
//
// Inline assembly is a template whose operands are not yet known, so LLVM's
// assembler cannot read it. Little needs to be understood, though: which
// statements push, pop or call, and which write SP or memory relative to it.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_LLVM_PASSES_X86_ASSEMBLYSCAN_H
#define MVX_LLVM_PASSES_X86_ASSEMBLYSCAN_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include <optional>
#include <string>

namespace mvx::x86 {

struct StackUse {
  std::string Statement;
  /// The line of the text, from 0.
  unsigned Line = 0;
};

struct ScanOptions {
  bool IntelSyntax = false;
  /// Whether the text is whole functions, which may return.
  bool MayReturn = false;
  /// Turns instructions written with .byte into text in AT&T syntax.
  llvm::function_ref<std::string(llvm::ArrayRef<uint8_t>)> Disassemble = {};
};

/// The first statement that depends on the stack's direction. Merely reading
/// SP does not.
std::optional<StackUse> findStackUse(llvm::StringRef Text, ScanOptions Options);

} // namespace mvx::x86

#endif // MVX_LLVM_PASSES_X86_ASSEMBLYSCAN_H
