//===- Tracee.h - One traced process ----------------------------*- C++ -*-===//
//
// A tracee is a thread on some Platform. It can be killed at any moment, so no
// operation fails for that reason: it does nothing, and the death is the next
// status that the monitor sees.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_TRACE_TRACEE_H
#define MVX_MONITOR_TRACE_TRACEE_H

#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/trace/Ptrace.h"
#include "runtime/syscalls/Record.h"

#include <csignal>
#include <linux/filter.h>
#include <memory>
#include <optional>

namespace mvx::monitor {

using syscalls::Abi;
using syscalls::Arguments;
using syscalls::Remote;

/// What waitpid said about a tracee.
struct Stop {
  enum KindType {
    /// It exited or was killed.
    End,
    /// The seccomp filter stopped it before a call.
    Call,
    /// It entered or left a call, after resumeToResult().
    Boundary,
    Exec,
    /// It has made a process or thread, which is traced too.
    Child,
    /// It is about to get a signal.
    Signal,
    /// A stop signal has taken effect.
    Suspended,
    /// It was interrupted, or continued after being suspended.
    Trap,
  };

  explicit Stop(int Status);

  KindType Kind;
  /// The signal that stopped or killed it, or 0.
  int SignalNumber;
};

class CodeRequests;
class Sandbox;
class Tracee;

/// Performs some of a tracee's calls in its own way.
class Interposer {
public:
  virtual ~Interposer() = default;
  virtual bool takes(Abi Which, uint32_t Number) const = 0;
  virtual int64_t perform(Tracee &Process, uint64_t Number,
                          const Arguments &Registers) = 0;
  /// For a child that has memory of its own.
  virtual std::shared_ptr<Interposer> copy() const = 0;
};

class Tracee final : public syscalls::Memory {
public:
  /// Starts tracing. From then on, the process and all that it makes die if the
  /// monitor does.
  static Tracee seize(pid_t Pid);
  /// A thread that is traced already.
  Tracee(pid_t Pid, pid_t ProcessId, Abi OwnAbi, Platform &Holder = thisHost())
      : Holder(&Holder), Pid(Pid), ProcessId(ProcessId), OwnAbi(OwnAbi) {}

  Platform &platform() const { return *Holder; }

  /// The thread's ID, and its process's.
  pid_t pid() const { return Pid; }
  pid_t processId() const { return ProcessId; }
  Abi abi() const { return OwnAbi; }
  const arch::Arch &arch() const { return archOf(OwnAbi); }
  /// Whether it is at a stop that the monitor has seen, and not being killed.
  bool isStillStopped() const;
  const std::optional<Stop> &end() const { return Ended; }

  const std::optional<Stop> &lastStop() const { return LastStop; }
  /// Of the whole process.
  Seconds processorTime() const { return Holder->processorTime(ProcessId); }

  size_t read(Remote From, char *To, size_t Size) const override;
  size_t write(Remote To, std::string_view Bytes) override;

  /// Overwrites code, in this process's private copy of it.
  void patch(Remote At, std::string_view Code);

  /// A descriptor of the monitor's for the same open file as the tracee's Fd,
  /// which must be on this host.
  /// If the host denies that, this opens the file again in the same mode, and
  /// fails if its permissions forbid it.
  Descriptor borrow(int Fd) const;
  /// The same, but the file is opened again with Flags, and this never fails.
  Descriptor borrowFor(int Fd, int Flags) const;

  /// It and all that it makes will stop as they exit: see Waiter.h.
  void stopAtExit() { traceExits(Pid); }

  /// Takes note of a status that waitpid returned for this process.
  Stop noteStatus(int Status);
  Stop wait();
  void resume(int Signal = 0);
  /// Resumes, and stops again when the current call returns.
  void resumeToResult(int Signal = 0);
  /// After resumeToResult(), waits for a follower's call to have its effect. If
  /// an interruption or a stray signal comes first, it drops that and lets the
  /// kernel restart the call.
  Stop awaitUninterrupted();
  /// Leaves a suspended process so until it is continued.
  void listen();
  /// Causes a Trap as soon as the process is on its way to user code.
  void interrupt();
  /// Any other stop uses up an interruption. This makes resume() renew it.
  void keepInterrupting(bool Keep) { Interrupting = Keep; }
  void send(int Signal);
  /// Kills the process without waiting for it.
  void kill();

  // At a Call.
  RawCall call() const;
  /// The call is not executed, and returns Result.
  void skip(int64_t Result);
  /// The call is not executed now, but made again after any signal handler.
  void rewind();
  void setArgument(unsigned Index, uint64_t Value);
  /// The same, until the next stop.
  void changeArgumentForCall(unsigned Index, uint64_t Value);
  void setArguments(const Arguments &Values);
  void setNumber(uint64_t Number);
  /// The call is dropped, and the process runs a Function that does not return.
  void divert(uint64_t Function, const Arguments &Values);
  /// Executes the call, which must not block, and stops at its Boundary.
  int64_t execute();
  /// Does so if the call is one for Places or Withheld, and returns its result.
  std::optional<int64_t> executePlaced();

  /// Makes the process execute a call of the monitor's choice, which must not
  /// block. It starts from a Call, which is lost, and ends with finish().
  int64_t inject(uint64_t Number, const Arguments &Registers);
  int64_t inject(std::string_view Name, const Arguments &Registers);
  /// The same, for the monitor's own code: it can make memory executable.
  int64_t injectForCode(std::string_view Name, const Arguments &Registers);
  /// The same, without asking Places either.
  int64_t injectAsIs(uint64_t Number, const Arguments &Registers);
  /// Injects mmap, with the offset in units of Arch::MapUnit.
  int64_t map(const Arguments &Registers);
  /// Injects memfd_create, even if the process is at its limit of descriptors.
  int64_t makeMemoryFile(uint64_t Name, bool IsExecutable);
  /// Injects seccomp, with its argument in the page at Room.
  int64_t addFilter(const std::vector<sock_filter> &Rules, Remote Room,
                    unsigned Flags = 0);
  /// The same, without letting the calls of helpers past it: see Lane.h.
  int64_t addFilterAsIs(const std::vector<sock_filter> &Rules, Remote Room,
                        unsigned Flags);
  /// Injects execveat. If that succeeds, the process is at an Exec.
  int64_t injectExec(const Arguments &Registers);
  /// From finish() on, the agent's segment starts at Base.
  void setAgentSegment(uint64_t Base);
  /// Puts back the registers, as if the lost call had returned Result.
  void finish(int64_t Result);
  /// Puts them back so that the lost call is made again.
  void finishAndRepeat();

  bool isInjecting() const { return SavedRegisters.has_value(); }
  /// Allows inject() at any stop outside a call, by the instruction at Site.
  void detour(uint64_t Site) { DetourSite = Site; }
  void endDetour();
  /// Writes a system call instruction, and returns the word that it replaced.
  long plantCall(uint64_t Address);

  /// Deals with a stop of a process that runs the monitor's own code up to an
  /// Exec. Returns 0 once it is there, or the error.
  std::optional<int> stepToExec(Stop Why, bool PassSignals);
  /// Takes the process from an Exec to the first instruction of its new
  /// program, where inject() and finish() can be used as at a Call.
  void enterNewProgram();
  /// Says how far that instruction has been moved, and where the stack is.
  void moveStart(uint64_t Distance, uint64_t Sp);
  /// Says that another instruction is to be the first, and ends a detour.
  void replaceStart(uint64_t Entry);
  /// Makes inject() take one stop there instead of two: a loop hands each
  /// result over with its next call. The code must not move after this.
  void plantLoop();

  /// Makes the process exit from any stop. Its code at Spare is overwritten.
  void forceExit(int Status, uint64_t Spare);
  /// Makes it die of SIGSEGV from any stop, whatever its handlers are, and
  /// waits for that. A core file shows it where it was.
  void forceCrash();

  // At a Boundary, or at the Signal that follows it.
  int64_t result() const;
  void setResult(int64_t Result);
  /// Makes it stop at a Call before any other instruction, or undoes that.
  void armProbe();
  void disarmProbe(int64_t Result);
  /// Whether the kernel has yet to decide between EINTR and a restart.
  bool isInInterruptedCall() const;

  /// At a Child, the new thread's ID. At an Exec, the thread's ID before.
  pid_t otherThread() const;

  uint64_t signalMask() const;
  void setSignalMask(uint64_t Mask);

  // At a Signal.
  siginfo_t signalInfo() const;
  void setSignalInfo(const siginfo_t &Info);

  arch::Registers registers() const;
  void setRegisters(const arch::Registers &Registers);
  uint64_t ip() const { return registers().ip(); }
  void jump(uint64_t Address);
  uint64_t sp() const { return registers().sp(); }

  /// At an instruction that reads the time stamp counter.
  void emulateCounter(uint64_t Value);

  /// With layout diversity, it performs all calls that make mappings, injected
  /// or not.
  std::shared_ptr<Interposer> Places;
  /// With instruction-set randomization, it performs those that ask for code.
  std::shared_ptr<CodeRequests> Withheld;
  /// The seccomp filters that the program has given the thread, or null.
  std::shared_ptr<const Sandbox> Confinement;
  /// The descriptor that its filter leaves to its loader: see Loading.h.
  std::optional<int> FreeFd;
  /// Signals from outside do not count for a follower.
  bool IsFollower = false;

private:
  bool redirectMeeting();
  bool isForPlaces(uint64_t Number) const;
  bool isWithheld(uint64_t Number, const Arguments &Values) const;
  void loadCall(arch::Registers &To, uint64_t Number,
                const Arguments &Values) const;
  void blockSignals();
  void restoreSignals();
  int passOver(Stop Why);
  uint64_t callSite() const;
  int64_t asResult(int64_t Register) const;
  void runToCall();
  void runToNextCall();
  int64_t runToResult();

  Platform *Holder;
  pid_t Pid, ProcessId;
  Abi OwnAbi;
  bool Stopped = false, AtCall = false, Interrupting = false;
  std::optional<Stop> Ended, LastStop;
  /// The index and value of an argument that the next stop puts back.
  std::optional<std::pair<unsigned, uint64_t>> ChangedArgument;

  // What finish() puts back.
  std::optional<arch::Registers> SavedRegisters;
  std::optional<uint64_t> SavedMask;
  std::optional<long> SavedCode;
  uint64_t DetourSite = 0;
  bool IsInLoop = false;
  /// It was suspended during an injection. An interruption shows if it still
  /// is.
  bool MayBeSuspended = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_TRACE_TRACEE_H
