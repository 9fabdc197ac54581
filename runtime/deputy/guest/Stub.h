/* Places in the stub, from its entry: see Stub.S. */
#ifndef MVX_DEPUTY_GUEST_STUB_H
#define MVX_DEPUTY_GUEST_STUB_H

/* Each makes the system call in the registers, and then traps. */
#define MVX_STUB_CALL 4
/* The child traps at MVX_STUB_ARRIVAL instead. x19 is its stack for traps. */
#define MVX_STUB_CLONE 12
#define MVX_STUB_ARRIVAL 24

#define MVX_STUB_STACK_SIZE (128 << 10)

/* The first makes a running thread trap, and the second ends a trap. */
#define MVX_STUB_KICK 10
#define MVX_STUB_WAKE 12

#endif /* MVX_DEPUTY_GUEST_STUB_H */
