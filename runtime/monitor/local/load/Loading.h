//===- Loading.h - The libraries that a variant's loader maps ---*- C++ -*-===//
//
// A loader makes about ten calls for each library, all on one descriptor: the
// lowest free one. A new process's filter lets it read, measure and close that
// descriptor, and map it unless as code. So the monitor sees two calls for each
// library: it judges the file when that is opened, and prepares its code when
// that is mapped.
//
// This *free reading* ends with a second filter, at the first call that is not
// the loader's own. glibc's and musl's loaders make one before any library's
// code runs. Until then the descriptor is closed, or is a file that the monitor
// has admitted.
//
// rdtsc is trapped only from then on. The loader's times are its own affair,
// and in some virtual machines the trap makes each stop half as slow again.
//
// Without free reading, short runs of sed, git, curl and perl take 20% to 38%
// longer.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_LOADING_H
#define MVX_MONITOR_LOCAL_LOAD_LOADING_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// The descriptor that this process's loader will get after exec.
int firstFreeAfterExec();

/// Injects calls that end free reading, unless that has ended.
void endFreeReading(Variant &V);

/// Gives V its share of the library that its loader has opened, if that has
/// variants. Injects calls.
void takeShare(Variant &V, OwnFile &File, FileVersion Version);

/// Notes whether the library that V's loader has opened uses exec.
void noteUseOfExec(Variant &V, const OwnFile &File, FileVersion Version);

/// Whether the monitor must know where a library's code is.
bool isKnownLibrary(const OwnFile &File);

/// V's call has mapped code of such a library at Start. Injects calls.
void prepareLibrary(Variant &V, const OwnFile &File, uint64_t Start);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_LOADING_H
