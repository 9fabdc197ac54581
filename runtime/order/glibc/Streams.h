//===- Streams.h - Taking stdio's locks in the leader's order -------------===//

#ifndef MVX_ORDER_GLIBC_STREAMS_H
#define MVX_ORDER_GLIBC_STREAMS_H

#include "runtime/order/glibc/Library.h"

#include <stdio.h>

#pragma GCC visibility push(hidden)

/// Returns whether unlockStream() must follow.
bool lockStream(FILE *stream);
void unlockStream(void *stream);

/// Locks every stream, and the list of them. If \p isPatient is false, streams
/// that another thread is blocked on are left out. Returns whether
/// unlockAllStreams() must follow.
bool lockAllStreams(bool isPatient);
void unlockAllStreams(void *unused);
void forgetStreamLocks(void);

/// The list's order decides which stream is flushed first. These give a new
/// stream its place, and take it from one that is about to be closed.
void placeStream(FILE *stream);
void withdrawStream(FILE *stream);

#pragma GCC visibility pop

#endif
