//===- Ledgers.h - What built variants say about their checks -------------===//

#ifndef MVX_TOOLS_FILES_LEDGERS_H
#define MVX_TOOLS_FILES_LEDGERS_H

#include "llvm-passes/Checks/Ledger.h"
#include "runtime/abi/manifest.h"

namespace mvx {

/// \p Image is one variant, as ELF or bitcode. One without checks has no pages.
llvm::Expected<checks::Ledger> readLedger(llvm::StringRef Image);

/// Fails if a check is in none of the linked variants \p Images.
llvm::Error auditVariants(const abi::Manifest &Build,
                          llvm::ArrayRef<std::string> Images);

} // namespace mvx

#endif // MVX_TOOLS_FILES_LEDGERS_H
