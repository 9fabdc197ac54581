//===- PrivateCall.h - System calls of one variant alone ------------------===//
//
// How the code in this folder asks the monitor for something of its own.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_PRIVATECALL_H
#define MVX_SUPPORT_PRIVATECALL_H

/// In a training program each variant writes a profile of its own. It marks
/// those system calls by their sixth argument, and the monitor lets them
/// through uncompared. In any other program the mark means nothing.
#define MVX_PRIVATE_CALL_MARK 0x6d767870L

/// A runtime that reads a link in this folder, which does not exist, gets the
/// contents of the file of that name in /proc/self: see monitor/Snapshots.h.
#define MVX_SNAPSHOT_FOLDER "/proc/mvx/snapshot/"

#endif
