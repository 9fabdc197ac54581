/* What the monitor and the code inside a variant share.
 *
 * The monitor prepares every process before its first instruction, and every
 * thread before its own:
 *
 *   auxiliary vector, MVX_AT_PROCESS -> struct mvx_process   private
 *   %gs (x86-64), %fs (i386), or the -> struct mvx_thread    private
 *   word at TPIDR_EL0 + 8 (AArch64)       |-> struct mvx_leader_area
 *                                         `-> struct mvx_follower_area
 *
 * Each area is shared memory that only its owner can write. The leader maps
 * all of them, and a follower its own and the leader's. A new thread's areas
 * are zero, and a child process gets new ones.
 *
 * Without the monitor the auxiliary vector has no such entry, and the segment
 * register must not be used.
 *
 * Addresses are stored in 64 bits, so that the layout is the same for both
 * word sizes. */
#ifndef MVX_ABI_AGENT_H
#define MVX_ABI_AGENT_H

#ifndef __ASSEMBLER__
#include <stdint.h>
#endif

/* Stored objects take any other version for the absence of a monitor, and then
 * order nothing. So these structures may only grow at their ends. Incompatible
 * ones need a new entry in the auxiliary vector, beside MVX_AT_PROCESS. */
#define MVX_AGENT_VERSION 1
#if MVX_AGENT_VERSION != 1
#error "another MVX_AGENT_VERSION turns off ordering in stored objects"
#endif
#define MVX_AT_PROCESS 0x6d7678
#define MVX_MAX_VARIANTS 16

/* A call that does nothing but meet in the monitor, which delivers signals and
 * writes shared mappings there. Its arguments are an MVX_MEET_* value, an
 * address and a size. It is never interrupted.
 *
 * It is made as MVX_MEET_CALL, with MVX_MEET_MARK added to the first argument.
 * That is getpgid, which the allow lists of containers and service managers
 * have, for an ID that no process has. MVX_SYS_MEET is a number of its own for
 * the same call, without the mark. Allow lists lack that. */
#define MVX_MEET_CALL_X86_64 121
#define MVX_MEET_CALL_I386 132
#define MVX_MEET_CALL_AARCH64 155
#if defined __i386__
#define MVX_MEET_CALL MVX_MEET_CALL_I386
#elif defined __aarch64__
#define MVX_MEET_CALL MVX_MEET_CALL_AARCH64
#else
#define MVX_MEET_CALL MVX_MEET_CALL_X86_64
#endif
#define MVX_MEET_MARK 0x6d767800
#define MVX_MEET_REASONS 0xff
#define MVX_SYS_MEET 511
/* Returns 0. */
#define MVX_MEET_VISIT 0
/* An atomic operation has just used the address, which is in a shared mapping.
 * Returns 0 if it has taken effect, and 1 if the variants must repeat it. */
#define MVX_MEET_COMMIT 1
/* Announces the atomic operation that MVX_MEET_COMMIT will end. Returns 0. */
#define MVX_MEET_BEGIN 2
/* These start and end the mvx_lock_request at the address: see locks.h. The
 * first returns a bit for each of its objects that the leader can use. */
#define MVX_MEET_DELEGATE 3
#define MVX_MEET_AWAIT 4
/* MVX_MEET_COMMIT for a volatile store. More may follow it unannounced, each at
 * the end of the last. */
#define MVX_MEET_COMMIT_VOLATILE 8
/* One variant makes these alone: see addresses.h. */
#define MVX_MEET_STALLED 16
#define MVX_MEET_PART 17
/* A library has put random bytes at the address. Afterwards they are the same
 * in all variants. Returns 0. */
#define MVX_MEET_RANDOM 32
/* The leader's agent makes this alone, to have its news sent to other hosts. */
#define MVX_MEET_KNOCK 96

/* As futex's fifth argument, which waiting and waking ignore: all variants make
 * this call, and only the leader executes it. Any other futex call is the
 * variant's own affair. */
#define MVX_FUTEX_IN_STEP 0x6d767866
/* Other marks in that place. A wait of the agent or the ordering code passes at
 * once. Any other stops in the monitor, since the thread may have the turn. */
#define MVX_FUTEX_OWN 0x6d76786f
/* The program has made it through syscall(), on a word that is not ordered. */
#define MVX_FUTEX_OF_LIBRARY 0x6d76786c
/* It stands for sched_yield. */
#define MVX_FUTEX_YIELD 0x6d767879
/* As the fourth argument of clock_gettime: the agent reads its own clock. */
#define MVX_CLOCK_OWN 0x6d767863

/* The number for mvx_process.turn_call. Its first argument is one of the
 * following, and each of those ends the thread's turn. */
#define MVX_TURN_CALL 0x6d767874
/* All variants do so here. */
#define MVX_TURN_LEAVE 0
/* Other variants may not. */
#define MVX_TURN_FORFEIT 1
/* In the leader: returns a ticket that all variants must wait for, or 0. */
#define MVX_TURN_DRAW 2
/* Waits for the turn of the ticket that is the second argument. */
#define MVX_TURN_AWAIT 3

#define MVX_MAX_SHARED_RANGES 240
#define MVX_BUSY_FAULTED 2

#ifndef __ASSEMBLER__
/* All zero unless the variants have equal addresses: see addresses.h. */
struct mvx_addresses {
  /* The range for the program's mappings. */
  uint64_t start, end;
  /* Where the loader's next small allocation goes, and its next large one. */
  uint64_t loader_next[2];
  /* Written by the variant: its struct mvx_heap_calls. */
  uint64_t calls;
  /* Set for good once the threads allocate in no common order. */
  uint32_t have_parted, unused;
};

struct mvx_process {
  uint32_t version;
  uint32_t variant, variants;
  /* Set for good before a second thread or a shared mapping appears. Until then
   * nothing needs ordering. */
  uint32_t ordering;
  /* The agent's entry, or 0. It takes a system call in the kernel's registers,
   * and its return address in %r11 or, on i386, in mvx_thread.resume. It uses
   * none of the caller's stack. It comes back with the carry flag clear and the
   * result in place, or with it set and the call still to be made.
   * runtime/agent/AArch64.S has that architecture's convention. */
  uint64_t fast_call;
  /* The shared mappings that the monitor keeps. An entry may be empty, with its
   * end below its start. */
  uint32_t shared_count, unused;
  struct {
    uint64_t start, end;
  } shared[MVX_MAX_SHARED_RANGES];
  /* Written by the variant: the functions of order.h, or 0. */
  uint64_t order_begin, order_creation;
  /* Not 0 if mvx-cc linked the variants together. */
  uint64_t is_linked;
  /* An entry like fast_call, for MVX_TURN_CALL; or 0 if threads never take
   * turns. */
  uint64_t turn_call;
  /* Set for good before a second thread appears, if they do. */
  uint32_t has_turns;
  /* Written by the variant: its ordering code can take turns. */
  uint32_t knows_turns;
  /* Written by either: a thread that computes keeps its turn. */
  uint32_t keeps_turns, unused_too;
  struct mvx_addresses addresses;
};

struct mvx_thread {
  uint64_t self, process;
  uint64_t leader;
  /* Indexed by variant. A follower has only its own. */
  uint64_t followers[MVX_MAX_VARIANTS];
  uint64_t resume;
  /* Not 0 while a signal handler must not run. A fault's handler has to, and
   * the monitor then makes this MVX_BUSY_FAULTED. */
  uint32_t busy;
  /* Set when a sanitizer reports an error: the thread follows no order then. */
  uint32_t alone;
  /* How many ordered operations the thread has done. The monitor delivers a
   * signal between calls only if this is the same in all variants. */
  uint64_t operations;
  /* The ordering code's own; zero in a new thread. */
  uint64_t order[16];
  /* The addresses of two 32-bit words that are equal while the thread has the
   * turn and may keep it. The first is 0 if the thread takes no turns. */
  uint64_t turn_served, turn_held;
};
#endif

/* mvx_thread starts this much private memory, which ends in the agent's stack.
 */
#define MVX_THREAD_SIZE (16 << 10)

#define MVX_ORDER_RING_SIZE (64 << 10)
#define MVX_HEAP_RING_SIZE (32 << 10)
#define MVX_CALL_RING_SIZE (544 << 10)

/* Why the monitor wants a visit. The leader reads these for all variants, so
 * that they come at the same point. */
#define MVX_ATTENTION_SIGNAL 1
#define MVX_ATTENTION_SHARED 2
/* This concerns only calls: a follower waits in the monitor, or the process is
 * failing. */
#define MVX_ATTENTION_WAITING 8
/* And this: the process has both threads and shared mappings. */
#define MVX_ATTENTION_MAPPED 16

#ifndef __ASSEMBLER__
struct mvx_leader_area {
  /* Written by the monitor. */
  uint32_t attention;
  /* Set for good, while all variants of the thread are stopped, once the
   * process can store to a shared mapping. */
  uint32_t orders_barriers;
  uint32_t unused[14];
  uint64_t order[56];
  uint64_t calls[448];
  unsigned char order_ring[MVX_ORDER_RING_SIZE];
  unsigned char call_ring[MVX_CALL_RING_SIZE];
  uint32_t heap_ring[MVX_HEAP_RING_SIZE / 4];
};

struct mvx_follower_area {
  uint64_t order[64];
  uint64_t calls[448];
};
#endif

#endif /* MVX_ABI_AGENT_H */
