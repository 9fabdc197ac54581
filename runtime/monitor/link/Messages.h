//===- Messages.h - What a monitor and its deputy tell each other -*- C++ -*-=//
//
// docs/hosts.md describes the protocol. Any change here, or in the layout of
// the areas, needs a new Version. IDs of threads are those of the deputy's
// host.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINK_MESSAGES_H
#define MVX_MONITOR_LINK_MESSAGES_H

#include "runtime/monitor/link/Areas.h"
#include "runtime/monitor/link/Channel.h"
#include "runtime/monitor/link/Digest.h"
#include "runtime/monitor/os/Platform.h"

#include <linux/filter.h>

namespace mvx::monitor::link {

/// The deputy's first line is this and the version. Frames follow.
inline constexpr std::string_view Greeting = "mvx-link ", Version = "1";

/// No message has more of a variant's bytes or of a file's.
inline constexpr uint32_t MaxChunk = 1 << 20;

/// A thread as it is at a stop, so that the monitor need not ask.
struct Halt {
  Event What;
  pid_t Other = 0;
  uint64_t Mask = 0;
  RawCall Call;
  arch::Registers Values = {};
  siginfo_t Info = {};
};

struct Launch {
  arch::Abi Machine = arch::Native;
  /// The dynamic loader is empty for a static program. Only a guest has a stub.
  Digest Image, Loader, Stub;
  uint64_t BlockedSignals = 0, IgnoredSignals = 0;
  /// The soft RLIMIT_STACK, RLIMIT_DATA and RLIMIT_AS.
  uint64_t Stack = 0, Data = 0, Addresses = 0;
};

/// A file that the deputy may have too, and the size of its blocks.
struct Candidate {
  uint64_t Size;
  Digest Contents;
};
inline constexpr uint32_t BlockSize = 4096;

/// A piece of some bytes. Without a File, it is the next of the literal ones.
struct Run {
  /// One more than the number of a file that both hosts have.
  uint32_t File, Size;
  uint64_t Offset, Checksum;
};

/// Sets the bytes in Mask of a word, except those that are no longer Old.
struct Change {
  uint64_t Offset, Mask, Old, New;
};

struct PageSum {
  uint64_t Offset, Checksum;
};

using Bytes = std::string_view;
using Strings = std::vector<std::string>;
using Runs = std::vector<Run>;
/// Names memory that the deputy shares with variants.
using MemoryId = uint32_t;

// From the deputy, beside Answer.
inline constexpr Notice<> Pong{1};
inline constexpr Notice<Bytes> Failed{2};
inline constexpr Notice<Halt> Halted{3};
/// For a follower's area.
inline constexpr Notice<MemoryId, Standing> Advanced{4};

// From the monitor.
/// With the milliseconds of silence after which the deputy is to give up.
inline constexpr Notice<uint32_t> Ping{16};

// As in Platform.h.
inline constexpr Notice<pid_t, Platform::Resumption, int> Resume{20};
inline constexpr Notice<pid_t> Interrupt{21};
inline constexpr Notice<pid_t, pid_t, int> Signal{22};
inline constexpr Notice<pid_t, arch::Registers> SetRegisters{23};
inline constexpr Notice<pid_t, uint64_t> SetMask{24};
inline constexpr Notice<pid_t, siginfo_t> SetInfo{25};
inline constexpr Question<arch::Registers, pid_t, arch::Registers, uint64_t>
    SetSegment{{26}};
inline constexpr Question<std::string, pid_t, uint64_t, uint32_t> Read{{27}};
inline constexpr Question<uint32_t, pid_t, uint64_t, Runs, Bytes> Write{{28}};
inline constexpr Notice<pid_t, uint64_t, Bytes> Patch{29};
inline constexpr Question<double, pid_t> Time{{30}};
inline constexpr Question<std::string, pid_t, Bytes> Describe{{31}};
/// With the filter, the arguments and the environment. It stops as at exec.
inline constexpr Question<pid_t, Launch, std::vector<sock_filter>, Strings,
                          Strings>
    Spawn{{32}};

// Code, which is cached. An offer puts a descriptor where a variant can take
// it.
inline constexpr Question<uint32_t, Digest> HasCode{{40}};
/// The bytes so far, and then the name of the whole.
inline constexpr Notice<Bytes> AddCode{41};
inline constexpr Notice<Digest> KeepCode{42};
inline constexpr Notice<Digest> OfferCode{43};
/// With the seed of checksums, and the path. Returns 1 if it has the same file,
/// which then gets the next number.
inline constexpr Question<uint32_t, uint64_t, Bytes, Candidate> HasFile{{44}};

// Memory.
/// With its size, and the name that it is to have in a variant's maps.
inline constexpr Notice<MemoryId, uint64_t, Digest> MakeMemory{50};
/// With 1 if the variant may write to it.
inline constexpr Notice<MemoryId, uint32_t> OfferMemory{51};
inline constexpr Notice<MemoryId> DropMemory{52};
inline constexpr Notice<MemoryId, uint64_t, Runs, Bytes> Store{53};
inline constexpr Notice<MemoryId, Range> Erase{54};
inline constexpr Notice<MemoryId, std::vector<Change>> Merge{55};
/// Each page, or nothing in its place if it has the checksum.
inline constexpr Question<Strings, MemoryId, std::vector<PageSum>> Fetch{{56}};

// A thread's areas: the leader's, and the follower's.
/// Makes them as new.
inline constexpr Notice<MemoryId, MemoryId> Pair{60};
inline constexpr Notice<MemoryId, Positions> Publish{61};
inline constexpr Notice<MemoryId, uint32_t> Announce{62};
/// In the follower's areas with the TurnState, and with the Seat.
inline constexpr Notice<MemoryId, MemoryId, TurnStep> StepTurns{63};

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_MESSAGES_H
