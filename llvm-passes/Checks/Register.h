//===- Register.h - Puts check distribution into LLVM's pipelines ---------===//

#ifndef MVX_CHECKS_REGISTER_H
#define MVX_CHECKS_REGISTER_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace mvx::checks {

/// Does nothing unless -mvx-output is given. In `opt`, the pass is named
/// mvx-distribute.
void registerPasses(llvm::PassBuilder &PB);

} // namespace mvx::checks

#endif
