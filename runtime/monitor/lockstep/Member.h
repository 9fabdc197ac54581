//===- Member.h - One thread of one variant ---------------------*- C++ -*-===//
//
// All that the lockstep knows of a thread: what it asks for, and a few facts
// about its health. It does not know how the thread is watched, nor where it
// runs. Member 0 is the leader, which acts for all.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_MEMBER_H
#define MVX_MONITOR_LOCKSTEP_MEMBER_H

#include "runtime/monitor/os/ProcFs.h"
#include "runtime/syscalls/Outputs.h"

#include <span>

namespace mvx::monitor {

/// What can be told of a crash without comparing addresses.
struct Crash {
  enum KindType { Access, NullAccess, Jump, Return };

  int Signal = 0;
  KindType Kind = Access;
  /// Names the code, if variants that crash alike must do so in the same.
  std::string Place = {};
};

/// Why a member has stopped for the others.
struct Request {
  enum KindType {
    /// It has not.
    None,
    Call,
    /// At instructions: one that reads the processor's clock, and those that
    /// concern shared memory.
    Counter,
    Atomic,
    Fence,
    // The rest are errors.
    Crashed,
    /// Its sanitizer has finished a report.
    Reported,
  };
  /// Whether the other members must make the call too.
  enum NeedKind {
    Needed,
    Incidental,
    /// It is incidental while the C library invents a name.
    ForName,
    /// It writes to a log, and equals any other call that does.
    Uncompared,
  };

  KindType Kind = None;
  /// The latest call. It stays while that is executed.
  syscalls::Record Reduced = {};
  NeedKind Need = Needed;
  /// It came through another architecture's interface.
  bool IsForeign = false;
  /// It creates a file or folder that must not exist yet.
  bool MakesName = false;
  Crash Fatal = {};
  /// Set if the members have different ABIs: see syscalls/Meaning.h.
  std::optional<syscalls::Record> Meaning = {};

  const syscalls::Record &compared() const {
    return Meaning ? *Meaning : Reduced;
  }
};

class Member {
public:
  explicit Member(unsigned Index) : Index(Index) {}
  virtual ~Member() = default;

  bool isLeader() const { return Index == 0; }
  bool hasArrived() const { return Asked.Kind != Request::None; }
  bool isAt(Request::KindType Kind) const { return Asked.Kind == Kind; }
  bool hasFailed() const { return Asked.Kind >= Request::Crashed; }

  /// Whether it is stopped and stays so. A member can be killed at any moment,
  /// and its request then means nothing.
  virtual bool isPresent() const = 0;
  /// Once it has ended: the signal that killed it, or 0.
  virtual std::optional<int> ending() const = 0;
  virtual bool isAsleep() const = 0;
  /// Of its whole process.
  virtual Seconds processorTime() const = 0;
  virtual RunTimes runTimes() const = 0;
  /// The address of its next instruction. It is stopped.
  virtual uint64_t position() const = 0;

  virtual SignalSets signalSets() const = 0;
  virtual void send(int Signal) = 0;
  /// Takes the outputs of the call that it is at, as if it had executed that.
  /// Returns the index of an argument whose memory cannot take them.
  virtual std::optional<unsigned> accept(const syscalls::Reply &Answer) = 0;

  const unsigned Index;
  Request Asked;
  /// Its sanitizer has begun to report an error.
  bool IsReporting = false;
};

/// The same thread in all variants, by index.
using MemberList = std::span<Member *const>;

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_MEMBER_H
