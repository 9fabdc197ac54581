//===- BufferCheck.h - A call's buffers, and a sanitizer's shadow -*- C++
//-*-===//
//
// The sanitizers check a call's buffers after it has run, or not at all. So the
// monitor looks at the shadow first. If that shows an error, the call is
// dropped, and the variant runs its sanitizer's report function instead.
//
// ASan's shadow holds for every call. An agent looks at it too, and declines a
// call that the monitor would stop.
//
// MSan's holds only for what instrumented code has written, and not for the C
// library's own buffers. So it counts only in a call whose arguments come
// straight from the program, and only for data: a name may be one that the
// library has made, as nftw does. support/Output.c has the other calls that
// send the program's data.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_BUFFERCHECK_H
#define MVX_MONITOR_LOCAL_BUFFERCHECK_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// V is stopped at a call. Returns true if it has a bad buffer. It then has a
/// BadArgument, and will report that when it is resumed.
bool divertBadCall(Variant &V);

/// Tells MSan what V's call has written, where no interceptor does.
void markOutputsInitialized(Variant &V, int64_t Result);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_BUFFERCHECK_H
