//===- Relocation.h - Moves a new program into its territory ----*- C++ -*-===//

#ifndef MVX_MONITOR_LOCAL_LAYOUT_RELOCATION_H
#define MVX_MONITOR_LOCAL_LAYOUT_RELOCATION_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// If V's program has layout diversity, moves all that the kernel has mapped
/// into V's territory, and sees to it that all later mappings lie there too.
/// V has entered the program, and nothing else has been done to it.
void enterTerritory(Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LAYOUT_RELOCATION_H
