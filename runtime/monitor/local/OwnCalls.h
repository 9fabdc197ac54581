//===- OwnCalls.h - Calls that a variant makes alone ------------*- C++ -*-===//
//
// Variants load different libraries, and their sanitizers read clocks and
// /proc at times of their own. Such a call skips comparison only if
//
//   1. an instruction of the loader or of a sanitizer's runtime made it, and
//   2. it can change nothing outside the variant: the table marks it Alone, it
//      opens only to read, and it touches only descriptors that were so opened.
//
// The first rule keeps the program's clocks and reads in lockstep. The second
// is what protects, and holds even if a corrupted variant jumps into the
// loader.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_OWNCALLS_H
#define MVX_MONITOR_LOCAL_OWNCALLS_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/local/isr/Provenance.h"

namespace mvx::monitor {

/// If the call that V is stopped at is its own, performs it or lets it pass,
/// so that V only has to be resumed, and returns true.
bool performOwnCall(Variant &V, Origin From, pid_t Leader,
                    const Provenance &Own);

/// Injects calls that give V a sealed file with these contents.
int giveMemoryFile(Variant &V, const std::string &Path, std::string_view Bytes);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_OWNCALLS_H
