//===- Tighten.h - Makes the ASan checks that a variant keeps cheaper -----===//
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
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_TIGHTEN_H
#define MVX_CHECKS_TIGHTEN_H

namespace llvm {
class Function;
} // namespace llvm

namespace mvx::checks {

/// Leaves alone any check that does not have the form that ASan gave it.
void tightenASanChecks(llvm::Function &F);

} // namespace mvx::checks

#endif
