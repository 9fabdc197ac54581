//===- Diagnostics.h - Refusing what cannot run upward --------------------===//

#ifndef MVX_LLVM_PASSES_REVERSESTACK_DIAGNOSTICS_H
#define MVX_LLVM_PASSES_REVERSESTACK_DIAGNOSTICS_H

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"

namespace mvx {

inline std::string refusal(const llvm::Twine &What) {
  return ("-mreverse-stack does not support " + What).str();
}

/// Reports an error, at the function's own line if there is no better one.
inline void refuse(const llvm::Function &F, const llvm::Twine &What,
                   const llvm::DebugLoc &Where = {}) {
  F.getContext().diagnose(llvm::DiagnosticInfoUnsupported(
      F, refusal(What),
      Where ? llvm::DiagnosticLocation(Where)
            : llvm::DiagnosticLocation(F.getSubprogram())));
}

inline void refuse(const llvm::MachineInstr &MI, const llvm::Twine &What) {
  refuse(MI.getMF()->getFunction(), What, MI.getDebugLoc());
}

} // namespace mvx

#endif // MVX_LLVM_PASSES_REVERSESTACK_DIAGNOSTICS_H
