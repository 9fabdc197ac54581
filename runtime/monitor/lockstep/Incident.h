//===- Incident.h - Why the monitor stopped a program -----------*- C++ -*-===//
//
// An alarm or a failure, as data. The text on standard error and the JSON of
// --report are two renderings of it:
//
//     mvx: alarm: the variants disagree on write                    Headline
//     mvx:   variant 0 (./a) calls write(1, "total 12\n", 9)        Members
//     mvx:   variant 1 (./b) calls write(1, "total 13\n", 9)
//     mvx: argument 2 differs at byte 7:                            Found
//     ...
//     mvx: in process 4711 (./a), thread 4713 (worker)              Program
//     mvx: descriptor 1 is /var/log/totals                          Targets
//     mvx: backtrace of variant 0 (./a):                            Members
//     ...
//     mvx: likely cause: a race between threads: ...                Causes
//
// Whoever fills one in escapes the bytes that come from the program.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_INCIDENT_H
#define MVX_MONITOR_LOCKSTEP_INCIDENT_H

#include "runtime/monitor/os/Basics.h"

#include <optional>
#include <sys/types.h>
#include <vector>

namespace mvx::monitor {

struct Incident {
  enum KindType {
    Divergence,
    Sanitizer,
    Crash,
    Killed,
    Timeout,
    BadOutput,
    /// Under instruction-set randomization.
    Foreign,
    // The rest are no alarms.
    Refusal,
    Failure,
  };

  /// What is not known of it is empty or 0.
  struct Frame {
    uint64_t Address = 0;
    std::string Function = {}, File = {};
    unsigned Line = 0;
    /// The executable or library, and the address that it gives to the code.
    std::string Module = {};
    uint64_t Offset = 0;
  };

  struct Backtrace {
    /// The innermost is first.
    std::vector<Frame> Frames = {};
    /// Whether they reach the start of the thread.
    bool IsComplete = false;
  };

  /// What one variant was doing.
  struct Standing {
    unsigned Index;
    std::string Name;
    /// One word, and the same in full.
    const char *State;
    std::string Description;
    /// The name of the call that it has arrived at, or nothing.
    std::string Call = {};
    /// It has gone on since, so Stack shows a later point.
    bool HasRunOn = false;
    Backtrace Stack = {};
  };

  /// Something that one variant has or says.
  struct Quotation {
    unsigned Index;
    std::string Text;
  };

  struct Difference {
    /// Counted from 1.
    unsigned Argument;
    std::string Part;
    std::optional<uint64_t> Offset = {};
    std::vector<Quotation> Values = {};
  };

  /// One variant's bytes around the first that differs. These alone are not
  /// escaped, and are never shown.
  struct Sample {
    unsigned Index;
    std::string Bytes;
    size_t Offset = 0;
    /// They are one argument or field, and not data.
    bool IsNumber = false;
  };

  /// What a descriptor refers to.
  struct Target {
    int Number;
    /// Empty if it is not open.
    std::string Text = {};
    bool IsRegularFile = false;
  };

  /// Code that a variant was kept from running.
  struct Listing {
    unsigned Index;
    uint64_t Address;
    /// What the address lies in, and how control got there.
    std::string Place, Way;
    std::vector<std::string> Instructions;
  };

  /// Something that makes a correct program raise such an alarm.
  struct Cause {
    enum KindType {
      Address,
      Architecture,
      Generated,
      Instruction,
      Race,
      Uninitialized
    };

    KindType Kind;
    /// Otherwise the evidence only allows it.
    bool IsLikely;
    std::string Text;
    std::vector<std::string> Remedies;
  };

  /// What the monitor does after an alarm.
  enum Consequence { StopsAll, EndsProcess, GoesOnAlone };

  KindType Kind;
  std::string Headline;
  /// The process and the thread as the program knows them, or 0.
  pid_t Pid = 0, Tid = 0;
  std::vector<Standing> Members = {};
  std::optional<Difference> Found = {};
  /// Sanitizers' messages, in whole lines.
  std::vector<Quotation> Messages = {};
  /// Further whole lines.
  std::vector<std::string> Notes = {};
  /// The error itself may have reached the outside.
  bool MayHaveActed = false;
  Consequence Next = StopsAll;
  std::vector<Sample> Samples = {};
  std::optional<Listing> Code = {};
  /// What report/Evidence.h adds, with the backtraces.
  std::string Program = {}, ThreadName = {};
  std::vector<Target> Targets = {};
  std::vector<Cause> Causes = {};

  static Incident error(const std::string &Message, bool IsRefusal) {
    return {IsRefusal ? Refusal : Failure, Message};
  }

  bool isAlarm() const { return Kind < Refusal; }
  /// What the program then exits with.
  int status() const { return isAlarm() ? AlarmStatus : FailureStatus; }
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_INCIDENT_H
