/* The offsets in this folder's structures that assembly needs, beyond those of
 * runtime/abi/crossing.h. */
#ifndef MVX_UPWARD_OFFSETS_H
#define MVX_UPWARD_OFFSETS_H

#define PAIR_STACK 24
#define PAIR_KEY 40
#define PAIR_OLDER 48
#define THREAD_LIKELY_PAIR 8
#define THREAD_SELF 16
#define THREAD_OWN_STACK 24
#define THREAD_HOME 40
#define FRAME_NUMBER 16

/* How many different signal handlers a process can install, and the size of the
 * code that stands for each. */
#define HANDLER_SLOTS 512
#define HANDLER_SLOT_SIZE 16

#endif /* MVX_UPWARD_OFFSETS_H */
