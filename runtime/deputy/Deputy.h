//===- Deputy.h - The monitor's hands on another host -----------*- C++ -*-===//
//
// A deputy holds the followers of one variant, and decides nothing about them.
// It reports their stops, does what the monitor asks, and keeps their copy of
// the leader's rings up to date, so that their agents go on without either.
//
// It runs at the far end of `--remote`, or beside the monitor for a variant
// that only an emulator can run. monitor/link/Messages.h has the protocol.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_DEPUTY_H
#define MVX_DEPUTY_DEPUTY_H

#include "runtime/monitor/os/Files.h"

namespace mvx::deputy {

/// Serves until the link ends or falls silent, and then ends its variants and
/// exits. Code is kept in the folder Cache, or in memory if that is empty.
[[noreturn]] void serve(monitor::Descriptor From, monitor::Descriptor To,
                        const std::string &Cache);

} // namespace mvx::deputy

#endif // MVX_DEPUTY_DEPUTY_H
