//===- Variant.h - One thread of one variant --------------------*- C++ -*-===//
//
// Only the leader, variant 0, has the program's descriptors. A follower has
// just a socket, over which the monitor lends it files to map, and what its
// loader or sanitizer has open at the moment.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_VARIANT_H
#define MVX_MONITOR_LOCAL_VARIANT_H

#include "runtime/monitor/local/Family.h"
#include "runtime/monitor/local/Space.h"
#include "runtime/monitor/local/load/Follower.h"
#include "runtime/monitor/lockstep/Member.h"
#include "runtime/monitor/trace/StandIn.h"

#include <deque>

namespace mvx::monitor {

class FastPath;

/// Whose instruction made a call.
enum class Origin { Program, Loader, Runtime };

/// A signal that an instruction raised.
struct Fault {
  int Signal = 0;
  uint64_t Address = 0, Ip = 0;
};

/// Why instruction-set randomization has stopped a thread.
struct ForeignCode {
  enum KindType { Outside, Overwritten, Misaligned, Read };
  KindType Kind;
  uint64_t Address;
};

struct Variant final : Member {
  enum StateKind {
    Running,
    /// The steps into a new program: see load/Startup.h.
    BeforeExec,
    AtExec,
    Prepared,
    /// Held by the monitor between two instructions.
    Paused,
    /// On its way out of a call that has made a child.
    Cloning,
  };

  Variant(unsigned Index, Tracee Process, std::shared_ptr<Space> Home,
          const Family &Owner, const Spawner &Lender, const FastPath &Agent);

  bool isPresent() const override { return Process.isStillStopped(); }
  std::optional<int> ending() const override;
  bool isAsleep() const override { return isSleeping(Process.pid()); }
  Seconds processorTime() const override { return Process.processorTime(); }
  RunTimes runTimes() const override { return readRunTimes(Process.pid()); }
  uint64_t position() const override { return Process.ip(); }
  SignalSets signalSets() const override { return Home->Faults.setsOf(*this); }
  void send(int Signal) override { Process.send(Signal); }
  syscalls::Reply reply(int64_t Result) const {
    return gatherReply(Made, Process, Result);
  }
  std::optional<unsigned> accept(const syscalls::Reply &Answer) override;
  /// What its own call returns, if the one whose reply it took returned this.
  int64_t resultFor(int64_t Leaders) const {
    return OwnResult.value_or(Leaders);
  }

  bool isRunning() const { return State == Running && !hasArrived(); }
  /// It no longer waits for the others.
  void enter(StateKind Next) {
    State = Next;
    Asked.Kind = Request::None;
    OwnResult.reset();
  }
  /// Such as "variant 1 (asan)".
  std::string name() const { return Source.nameOf(Index); }

  /// The whole ELF file that it runs, valid while Keeper lives.
  std::string_view executable(MappedFile &Keeper) const;

  void readCall(pid_t Leader);
  /// Brings its request up to date with Made, whose data is in Contents.
  void reduceCall(const syscalls::Memory &Contents);
  /// Reads its futex call again, as if that were marked as being in step.
  void markFutex();
  /// Those among the arguments of its latest call.
  std::vector<int> descriptorsOfCall() const;
  /// Takes the file name of another's call. Returns false if it cannot.
  bool adoptName(const Variant &Other);
  Origin originOf(uint64_t Address) const;
  Origin originOfCall() const;

  /// Sets the word at Offset in its agent::ProcessState.
  void tellAgent(size_t Offset, uint32_t Value = 1);
  /// Copies a string to the variant, for an injected call.
  uint64_t stage(std::string_view Text);
  /// Injects a call for private memory, which may be for the monitor's code.
  int64_t mapPrivate(uint64_t Size, int Access);

  /// These three act as if its code were not encrypted.
  std::string fetchCode(uint64_t Address, uint64_t Size) const;
  void patchCode(uint64_t Address, std::string_view Code);
  std::vector<Mapping> mappings() const;

  /// Injects calls that give a follower File, and returns its number there. A
  /// far one gets a copy of the range that is Wanted.
  int64_t receive(const Descriptor &File, Range Wanted = {});
  /// The same for the file that its deputy has been told to offer.
  int64_t takeOffer();
  /// A descriptor of the monitor's for a file that its loader has open.
  Descriptor borrow(const OwnFile &File) const;

  /// Whether the call's path is a name for the process's own executable, which
  /// is a memfd, whereas the program expects the file that the user started.
  bool namesOwnExecutable(pid_t Leader) const;
  /// Performs such a call on the original file, up to its Boundary.
  int64_t callOnOriginal();

  const Program &Source;
  const FastPath &Agent;
  Tracee Process;
  /// That of its process's leader.
  const pid_t ProcessId;
  /// Null unless a deputy holds it.
  Host *const Far;
  std::shared_ptr<Space> Home;
  StateKind State = Running;
  /// Null unless the monitor needs one.
  std::unique_ptr<StandIn> Substitute;
  /// See Seal.h.
  bool HidesSeal = false;

  // The latest call.
  RawCall Raw;
  syscalls::Call Made;
  /// While Cloning, the result to come.
  pid_t ChildId = 0;

  /// The latest fault since the variants last agreed.
  std::optional<Fault> LastFault;
  std::optional<ForeignCode> Foreign;
  /// CodeCache::fetches() as of its latest trap.
  uint64_t FetchesSeen = 0;
  /// Which of ForcedSignals::All the program blocks. Other bits mean nothing.
  uint64_t BlockedSignals = 0;

  /// What its sanitizer has printed.
  std::string Message;
  /// What it reports on, if the monitor found the error: see BufferCheck.h.
  std::optional<unsigned> BadArgument;
  std::string BadCall;
  /// The descriptors of that call.
  std::vector<int> BadCallFiles;
  /// How many of the program's calls have failed since the report began.
  unsigned FailedCalls = 0;
  /// The leader has already executed its latest call, without the others.
  bool HasRunAhead = false;
  /// An argument whose memory could not take the results of the leader's agent.
  std::optional<unsigned> BadOutput;

private:
  bool isAllocatorsClock() const;

  const Spawner &Lender;
  std::optional<int64_t> OwnResult;
};

using Variants = std::deque<Variant>;

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_VARIANT_H
