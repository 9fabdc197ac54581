//===- LayoutScript.h - The linker script that lays out a variant ---------===//

#ifndef MVX_TOOLS_MVX_CC_LAYOUTSCRIPT_H
#define MVX_TOOLS_MVX_CC_LAYOUTSCRIPT_H

#include "tools/src/files/Placement.h"
#include "tools/src/mvx-cc/Arranger.h"
#include "tools/src/mvx-cc/LinkMap.h"
#include "tools/src/mvx-cc/Padding.h"

namespace mvx::cc {

struct LayoutScript {
  std::string Text;
  /// For --symbol-ordering-file, and the sections that it needs between them.
  std::string Order;
  std::vector<Gap> Gaps;
  /// The low byte that each symbol will have, by its identity.
  llvm::StringMap<uint8_t> LowBytes;
};

/// \p Trial and \p Map come from a link of the same inputs without a script.
LayoutScript writeLayoutScript(const abi::Manifest &Build, unsigned Variant,
                               const Placement &Trial,
                               llvm::ArrayRef<MappedOutput> Map,
                               Arranger &Places);

} // namespace mvx::cc

#endif // MVX_TOOLS_MVX_CC_LAYOUTSCRIPT_H
