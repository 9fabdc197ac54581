//===- Encryption.h - Bringing code into a variant's cache ------*- C++ -*-===//
//
// Code is encrypted as it lies in memory when the monitor has made its own
// changes, such as those that lead glibc's calls to the agent.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_ISR_ENCRYPTION_H
#define MVX_MONITOR_LOCAL_ISR_ENCRYPTION_H

#include "runtime/monitor/local/Variant.h"
#include "runtime/monitor/local/isr/Provenance.h"

namespace mvx::monitor {

/// V is at the first instruction of a program, with no injection under way.
/// Afterwards nothing of the program's can run but by a fetch.
void encryptProgram(Variant &V);

/// V's call has mapped File at Start. If it asked for a segment of code, and
/// the file is the program's own, this injects calls that encrypt that.
/// Contents is the variant's share of the file, or the file itself.
void encryptMapping(Variant &V, const Descriptor &File,
                    const Descriptor &Contents, uint64_t Start,
                    const Provenance &Own);

/// Injects calls that encrypt the segment around Address, if that was left for
/// the loader to relocate. Returns whether it was.
bool encryptRelocated(Variant &V, uint64_t Address);

/// For the trace: how much of each file's code has been decrypted.
std::vector<std::string> describeFetched(const Variant &V);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_ISR_ENCRYPTION_H
