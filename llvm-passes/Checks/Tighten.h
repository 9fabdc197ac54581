//===- Tighten.h - Makes the checks that a variant keeps cheaper ----------===//
//
// ASan's slow path and report use the address and the shadow byte of the fast
// path, which must therefore hold both in registers. If the cold code computes
// them afresh, the fast path is shorter and needs one scratch register:
//
//   lea    (%rsi,%rcx,4), %rdi          lea   (%rsi,%rcx,4), %rax
//   mov    %rdi, %rax                   shr   $3, %rax
//   shr    $3, %rax                =>   cmpb  $0, 0x7fff8000(%rax)
//   movzbl 0x7fff8000(%rax), %eax       jne   slow
//   test   %al, %al
//   jne    slow
//
// UBSan's two most common arithmetic checks likewise move work to cold code.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_TIGHTEN_H
#define MVX_CHECKS_TIGHTEN_H

#include "llvm/IR/PassManager.h"

namespace mvx::checks {

/// Leaves alone any check whose form it does not know, and code that is not
/// optimised for speed.
void tightenChecks(llvm::Function &F);

/// The same at the end of link-time optimisation.
struct TightenPass : llvm::PassInfoMixin<TightenPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &) {
    tightenChecks(F);
    return llvm::PreservedAnalyses::none();
  }
};

} // namespace mvx::checks

#endif
