//===- Protocol.h - How variants meet without the monitor -------*- C++ -*-===//
//
// The leader posts each call in a ring, and each follower compares its own call
// with it. Everyone announces how far it is in one word of its own area:
//
//     leader                              follower
//     writes call n, says posted(n)  -->  compares, says posted(n)
//     waits for that, unless it may  <--
//       run ahead; executes the call
//     writes results, says done(n)   -->  copies them, says done(n)
//
// An agent never judges. At any doubt (a difference, a signal, a bad pointer, a
// long wait) it *declines*: the variant makes its call in the ordinary way, and
// the monitor takes over. The monitor can play a follower's part in the ring.
//
// The agent is part of the monitor that maps it, so nothing here has a version
// but that of monitor/link/Messages.h. All of it has one layout for every ABI.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_AGENT_PROTOCOL_H
#define MVX_AGENT_PROTOCOL_H

#include "runtime/abi/agent.h"
#include "runtime/agent/Descriptors.h"
#include "runtime/agent/Outbox.h"
#include "runtime/agent/Turns.h"

#include <stddef.h>

namespace mvx::agent {

inline constexpr unsigned RegisterCount = 6;

//===----------------------------------------------------------------------===//
// The rules: the table's rows, for one ABI and one mode of lockstep.
//===----------------------------------------------------------------------===//

enum class Form : uint8_t {
  Ignored,
  /// A number of 32 bits, or of the register's size.
  Int,
  Word,
  Milliseconds,
  /// The agent declines unless it is null.
  Null,
  ResultCopy,
  Path,
  /// Elements of Operand::Size bytes.
  Array,
  Vector,
  Message,
  /// The epoll_event of epoll_ctl, and those of epoll_wait.
  Event,
  Events,
};

enum class Amount : uint8_t { One, Argument, Result, Pointer };

/// What one register holds.
struct Operand {
  Form What;
  Amount Count;
  uint8_t From;
  bool IsRead, IsWritten;
  uint16_t Size;
  /// The bytes of an element that count, or all ones.
  uint64_t Compared;
};

enum class Pace : uint8_t {
  Decline,
  /// The leader waits until all followers agree.
  Wait,
  RunAhead,
  /// If its first argument is a private file: see Descriptors.h. Otherwise it
  /// waits.
  RunAheadIfPrivate,
  ProcessId,
  ThreadId,
};

/// What a call does to the PrivateDescriptors.
enum class FileEffect : uint8_t {
  None,
  OpensFolder,
  OpensFile,
  Copies,
  Closes,
  Alters,
  Locks,
  Describes,
};

/// What a call means for the Outbox.
enum class Traffic : uint8_t {
  /// It may block or have an effect, so all that is held must leave first.
  Other,
  /// A query. The second kind involves no file, and so takes no time.
  Query,
  QuickQuery,
  Receives,
  /// Its second argument is a buffer, a vector or a message.
  Sends,
  SendsFile,
  Accepts,
  /// Gets or sets an option.
  Tunes,
};

/// Whether a thread may keep its turn through such a call.
constexpr bool mayBeBrief(Traffic Use) {
  return Use == Traffic::QuickQuery || Use == Traffic::Receives ||
         Use == Traffic::Sends;
}

/// As Rule::Timeout: the call's descriptor may have one.
inline constexpr int16_t OnDescriptor = -2;

struct Rule {
  /// The index of its row in the table.
  uint16_t Row;
  /// The next rule for this number, or 0.
  uint16_t Next;
  /// The leader's rule for the same row, which may be another ABI's.
  uint16_t Leaders;
  Pace How;
  /// It has had its effect even if it fails with EINTR.
  bool IsFinal;
  FileEffect Effect;
  Traffic Use;
  /// The register with the flags of a call that Sends, or 0.
  uint8_t Flags;

  // These and Masks follow from Operands, and spare each call a search.
  /// A bit for each register that holds a pointer, or one to output.
  uint8_t Pointers, Outputs;
  /// One more than the register with a descriptor from which the call takes
  /// bytes, or 0.
  uint8_t Source;
  /// The register of each of these forms, or -1.
  int16_t Timeout, Event, Events;

  /// They end at the first with no Mask.
  alignas(8) struct {
    uint64_t Mask, Value, Index;
  } Conditions[2];
  /// The bits that count in a register with a number, and otherwise 0.
  uint64_t Masks[RegisterCount];
  Operand Operands[RegisterCount];
};
static_assert(sizeof(Rule) == 216);

inline constexpr unsigned NumberLimit = 512;

/// Follows the agent's code, and is followed by the rules. Rule 0 declines.
struct RuleIndex {
  uint16_t First[NumberLimit];

  const Rule &operator[](unsigned Index) const {
    return reinterpret_cast<const Rule *>(this + 1)[Index];
  }

  unsigned find(uint64_t Number, const uint64_t *Registers) const {
    unsigned Index = Number < NumberLimit ? First[Number] : 0;
    for (; Index; Index = (*this)[Index].Next) {
      bool Holds = true;
      for (const auto &Test : (*this)[Index].Conditions) {
        if (!Test.Mask)
          break;
        Holds &= (Registers[Test.Index] & Test.Mask) == Test.Value;
      }
      if (Holds)
        break;
    }
    return Index;
  }
};

/// The start of the agent's image: offsets into it.
struct Landmarks {
  /// mvx_process.fast_call, and what replaces glibc's way in on i386.
  uint32_t Entry, LibcEntry;
  /// The last look for a signal, and the end of the instruction that seccomp
  /// lets through.
  uint32_t GateStart, GateEnd;
  /// Where the monitor sends an agent that has faulted, to decline.
  uint32_t Recovery;
  /// The instruction that copies the program's memory, and the next.
  uint32_t CopyStart, CopyEnd;
  /// Where the monitor sends a thread after a call, to wait for its turn.
  uint32_t TurnReturn;
  uint32_t Rules;
};

//===----------------------------------------------------------------------===//
// The ring.
//===----------------------------------------------------------------------===//

/// Values of a word of progress. They wrap round.
constexpr uint32_t posted(uint32_t Call) { return Call * 4 + 2; }
constexpr uint32_t done(uint32_t Call) { return Call * 4 + 4; }
/// The call that is not done yet.
constexpr uint32_t current(uint32_t Progress) { return Progress / 4; }
constexpr bool hasReached(uint32_t Progress, uint32_t Goal) {
  return int32_t(Progress - Goal) >= 0;
}
/// Set by the monitor in the word of a variant that waits there.
inline constexpr uint32_t Away = 1;

/// What the gate returns for a call that it has not made, or that the monitor
/// has cut short. The kernel uses the number for the same, and never returns
/// it.
inline constexpr long NotMade = -512;

enum class Outcome : uint32_t {
  Returned,
  /// The leader has not executed it, and has gone to the monitor.
  Declined,
  /// It has a result, but a signal must be delivered first. So all make the
  /// call again, and the monitor answers with that result.
  Signalled,
};

struct alignas(64) Entry {
  /// Numbers as they are; for a pointer, 0 if it is null.
  uint64_t Arguments[RegisterCount];
  uint32_t RuleNumber;
  /// Where its bytes start, counting all that were ever in the ring. What the
  /// call reads comes first, and then what it wrote.
  uint32_t Start, InputSize;
  /// The leader does not wait for the followers to agree.
  bool IsAhead;
  /// The call is brief, and all variants keep their turn through it.
  bool KeepsTurn;
  alignas(64) int64_t Result;
  Outcome End;
  /// For the turn after the call, or 0.
  uint32_t Ticket;
  /// For epoll_ctl: the leader's data, and the key for each variant's.
  uint64_t EventData, EventKey;
  /// That of its input and its output.
  uint32_t Size;
};

inline constexpr uint32_t EntryCount = 256, DataSize = 512 << 10;
/// A call with more data is worth a round through the monitor.
inline constexpr uint32_t MaxCallSize = DataSize / 2;

struct Ring {
  Entry Entries[EntryCount];
  char Data[DataSize];

  Entry &entry(uint32_t Call) { return Entries[Call % EntryCount]; }
  char *bytes(const Entry &Call) { return Data + Call.Start % DataSize; }
};
static_assert(sizeof(Ring) == MVX_CALL_RING_SIZE);

/// A party that a link separates from the reader of its area, which is then a
/// copy. It hears of the reader's progress only when that is sent, so whoever
/// is about to wait for it first *knocks*, which has it sent at once.
enum class Distance : uint32_t { Near, FarFollower, FarLeader };

/// The start of the `calls` in each area.
struct Party {
  alignas(64) uint32_t Progress;
  /// Only a follower's: its epoll data is not the leader's.
  uint32_t DataDiffers;
  /// Another thread may sleep in the leader's name, so this is a count.
  alignas(64) uint32_t IsAsleep;
  uint32_t Processor;
  /// Only the leader's, and set by the monitor: only a follower can check the
  /// buffers of a call, so the leader must not run ahead with any.
  uint32_t NeedsChecks;
  /// Only the leader's: its outbox was open at its last call. Otherwise its
  /// next will not keep the turn.
  uint32_t IsBatching;
  Distance Apart;
  /// The latest of its progress that has been sent over a link.
  uint32_t Told;
  /// Only the leader's, and set by the monitor, which no longer looks for news
  /// by itself.
  uint32_t WantsKnock;

  // No other variant reads these. Some processors give a line away when another
  // reads it, so an agent never reads back what it has announced.
  /// current(Progress).
  alignas(64) uint32_t Number;
  /// The progress of those that it waits for is at least this.
  uint32_t Slowest;

  // The rest is only the leader's.
  /// Where the bytes of the call current(Slowest) start, and where the next
  /// call's will, unless the ring wraps round.
  uint32_t Tail, Head;
  /// The call before ended as Signalled, or was Declined after it had waited.
  uint32_t IsSignalled, WasInterrupted;
  /// The agent has seen the call that the leader now brings to the monitor.
  uint32_t HasDeclined, Unused;
  /// On CLOCK_MONOTONIC: when the call with a timeout began, or else a recent
  /// time at which the variants were together.
  alignas(8) int64_t Seconds, Nanoseconds;
  PrivateDescriptors Private;

  // Each variant has these again.
  alignas(64) Seat Place;
  /// Only in the thread that made its process's second.
  TurnState Turns;
};
static_assert(sizeof(Party) <= sizeof(mvx_follower_area::calls));
static_assert(offsetof(Party, Seconds) % 8 == 0,
              "i386 must agree on the layout");

template <typename Area> Party &partyOf(Area &Whole) {
  return *reinterpret_cast<Party *>(Whole.calls);
}
inline Ring &ringOf(mvx_leader_area &Area) {
  return *reinterpret_cast<Ring *>(Area.call_ring);
}

//===----------------------------------------------------------------------===//
// What the monitor tells one variant, in its private memory.
//===----------------------------------------------------------------------===//

/// In the page of its mvx_process.
struct ProcessState {
  /// See Events.h. 0 until the program uses epoll.
  uint64_t EventTable;
  /// The monitor wants to see every call.
  uint32_t StandsAside;
  /// Another thread may close and open its descriptors.
  uint32_t SharesDescriptors;
  /// Only the leader's: see monitor/DescriptorHints.h.
  uint32_t HasTimeouts, HasSignalFiles;
  /// It has ASan's shadow memory: see Shadow.h.
  uint32_t HasShadow;
  /// Only the leader's: the marks of the inodes whose bytes the monitor must
  /// see. See monitor/local/Channels.h.
  uint32_t HoldingInodes;
};
constexpr uint32_t markOfInode(uint32_t Inode) { return 1U << Inode % 32; }
inline constexpr size_t ProcessStateOffset = 4032;
static_assert(sizeof(mvx_process) <= ProcessStateOffset);

/// After its mvx_thread.
struct ThreadState {
  uint32_t ProcessId, ThreadId;
  /// Only the leader's: its process's Outbox, or 0.
  uint64_t Box;
};
inline constexpr size_t ThreadStateOffset = 1024;

} // namespace mvx::agent

#endif // MVX_AGENT_PROTOCOL_H
