//===- FarCalls.h - What a far variant would ask of its own host -*- C++ -*-==//
//
// A follower makes some calls alone: its loader opens libraries, a sanitizer
// reads its limits. For one that a deputy holds, the answer must be this
// host's, and nothing there is its business. So the monitor answers.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_FAR_FARCALLS_H
#define MVX_MONITOR_LOCAL_FAR_FARCALLS_H

#include "runtime/monitor/local/Variant.h"

namespace mvx::monitor {

/// For a call of V's loader or sanitizer, on this File if it has a descriptor.
/// Returns false unless it concerns the host's files.
bool answerFileCall(Variant &V, Origin From, const OwnFile *File);

/// Returns false unless V's call reads a limit, or a thread's processors.
bool answerQuery(Variant &V);

/// For a call that each variant executes, which the leader has. Returns false
/// if V is to execute it as it stands.
bool finishLikeLeader(Variant &V, const Variant &Leader, int64_t Result);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_FAR_FARCALLS_H
