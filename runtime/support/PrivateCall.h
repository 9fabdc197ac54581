//===- PrivateCall.h - System calls of one variant alone ------------------===//
//
// In a training program each variant writes a profile of its own. It marks
// those system calls by their sixth argument, and the monitor lets them through
// uncompared. In any other program the mark means nothing.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_SUPPORT_PRIVATECALL_H
#define MVX_SUPPORT_PRIVATECALL_H

#define MVX_PRIVATE_CALL_MARK 0x6d767870L

#endif
