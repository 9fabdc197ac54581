//===- Generators.h - Libraries that make random numbers --------*- C++ -*-===//
//
// A generator that depends only on system calls gives all variants the same
// numbers, as those of GnuTLS and libsodium do. Others mix in addresses, or the
// results of rdrand, which cannot be trapped. Generators.cpp has a table of
// such libraries, with one of two remedies for each:
//
//   * The library reads a file of settings, and the monitor adds lines to it.
//   * All its numbers pass through one public function, after which the
//     variants meet. Each still runs the library's own generator, with its
//     reseeding, its locks and its care after fork. Bytes that are equal stay,
//     so a generator with a fixed seed gives its known results. Otherwise all
//     variants get the leader's bytes, combined by exclusive or with new ones
//     from the kernel. Those are as strong as the stronger of the two, and a
//     corrupted leader can neither choose them nor hide data in them.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_GENERATORS_H
#define MVX_MONITOR_LOCAL_LOAD_GENERATORS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// Whether the table has a library of this name.
bool isKnownGenerator(std::string_view FileName);

/// Whether a library of this name may have such a function.
bool mayHaveGenerator(std::string_view FileName);

/// Makes those in the Mapped part of an ELF File end in a meeting. The file is
/// loaded Bias above its own addresses. Injects calls.
void wrapGenerators(Variant &V, std::string_view File, uint64_t Bias,
                    Range Mapped = {0, UINT64_MAX});

/// If the members are at that meeting, gives them all the same bytes.
void reconcileRandomBytes(Variants &Members);

/// If the leader's call is that of a library that opens its settings, performs
/// it up to its Boundary, and returns its result.
std::optional<int64_t> openGeneratorSettings(Variant &Leader);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_GENERATORS_H
