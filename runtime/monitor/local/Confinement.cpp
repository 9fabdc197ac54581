//===- Confinement.cpp - Carries out the program's seccomp filters --------===//

#include "runtime/monitor/local/Confinement.h"

#include "runtime/monitor/local/Dumps.h"
#include "runtime/monitor/local/Processes.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/monitor/trace/Sandbox.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

static bool isAlwaysExempt(std::string_view Name) {
  constexpr std::string_view Names[] = {
      "futex",        "futex_time64",        "sched_yield",   "restart_syscall",
      "clock_getres", "clock_getres_time64", "clock_gettime", "clock_gettime64",
      "getcpu",       "gettimeofday",        "time",          "sysinfo"};
  return std::ranges::count(Names, Name);
}

/// The other uses of these calls stop in the monitor anyway.
static bool isExemptIfPrivate(std::string_view Name) {
  constexpr std::string_view Names[] = {
      "brk",    "madvise",     "mmap",      "mmap2",      "mprotect", "mremap",
      "munmap", "sigaltstack", "getrlimit", "ugetrlimit", "prlimit64"};
  return std::ranges::count(Names, Name);
}

/// Whether a variant's calls of this number need the monitor's judgement.
static bool isDoubtful(const Sandbox &Filters, Abi Which, uint32_t Number) {
  auto Rows = rowsOf(Which, Number);
  return !Filters.alwaysAllows(Which, Number) &&
         (Rows.empty() || (!isAlwaysExempt(Rows.back()->Name) &&
                           !isExemptIfPrivate(Rows.back()->Name)));
}

static void requireFilter(const Tracee &Process, int64_t Result) {
  if (Result != 0 && Process.isStillStopped())
    fail(std::string("cannot install the program's seccomp filter: ") +
         std::strerror(Result > 0 ? ESRCH : -Result));
}

/// This concerns all threads of the process, which costs the others only time.
/// Their kernel filters must stay equal, or none could be added to all later.
static void divertDoubtfulCalls(Variant &V, const Sandbox *Before) {
  const Sandbox &Filters = *V.Process.Confinement;
  Abi Own = V.Process.abi();
  // The kernel has room for only so many filters.
  bool IsNews = !Before;
  for (Abi Which : arch::Abis)
    for (uint32_t Number = 0; !IsNews && Number != NumberLimit; ++Number)
      IsNews = isDoubtful(Filters, Which, Number) &&
               !isDoubtful(*Before, Which, Number);
  if (!IsNews)
    return;
  if (V.Home->Agent.End) {
    Remote Index{V.Home->Agent.Start + V.Agent.landmarks(Own).Rules};
    agent::RuleIndex Rules = {};
    V.Process.read(Index, reinterpret_cast<char *>(&Rules), sizeof(Rules));
    for (uint32_t Number = 0; Number != agent::NumberLimit; ++Number)
      if (isDoubtful(Filters, Own, Number))
        Rules.First[Number] = 0;
    V.Process.patch(Index, bytesOf(Rules));
  }
  // An emulated follower has no gate, and no filter of the kernel's.
  if (Own != Abi::AArch64)
    requireFilter(V.Process,
                  V.Process.addFilterAsIs(
                      buildStoppingFilter([&](Abi Which, uint32_t Number) {
                        return isDoubtful(Filters, Which, Number);
                      }),
                      V.Home->Scratch, SECCOMP_FILTER_FLAG_TSYNC));
}

void renewConfinement(Variant &V) {
  if (V.Process.Confinement)
    divertDoubtfulCalls(V, nullptr);
}

void renewConfinement(Tracee &Helper) {
  if (const Sandbox *Filters = Helper.Confinement.get())
    requireFilter(Helper,
                  Helper.addFilterAsIs(
                      buildStoppingFilter([&](Abi Which, uint32_t Number) {
                        return !Filters->alwaysAllows(Which, Number);
                      }),
                      {Helper.sp() - PageSize}, 0));
}

//===----------------------------------------------------------------------===//
// Installing
//===----------------------------------------------------------------------===//

/// Reads the struct sock_fprog of V's call. Returns 0, or a negative error.
static int64_t readRules(const Variant &V, Sandbox::Code &Rules) {
  unsigned Word = wordSize(V.Made.CallAbi);
  std::string Head = V.Process.fetch(V.Made.pointer(2), 2 * Word);
  if (Head.size() != 2 * Word)
    return -EFAULT;
  Rules.resize(loadUnsigned(Head, 0, sizeof(uint16_t)));
  Remote Start{loadUnsigned(Head, Word, Word)};
  size_t Size = Rules.size() * sizeof(sock_filter);
  if (!Start || Rules.size() > BPF_MAXINSNS)
    return -EINVAL;
  if (V.Process.read(Start, reinterpret_cast<char *>(Rules.data()), Size) !=
      Size)
    return -EFAULT;
  return Sandbox::isValid(Rules) ? 0 : -EINVAL;
}

int64_t installOwnFilter(Group &Thread) {
  constexpr uint64_t ForAll = SECCOMP_FILTER_FLAG_TSYNC,
                     Known = ForAll | SECCOMP_FILTER_FLAG_LOG |
                             SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                             SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
  constexpr size_t MostInstructions = 32768;
  const Variant &Leader = Thread.Leader;
  const Arguments &Args = Leader.Made.Args;
  bool IsPrctl = Leader.Made.Entry->Name == "prctl"sv;
  bool IsStrict = IsPrctl ? uint32_t(Args[1]) == SECCOMP_MODE_STRICT
                          : uint32_t(Args[0]) == SECCOMP_SET_MODE_STRICT;
  uint32_t Flags = IsPrctl ? 0 : Args[1];
  const Sandbox *Before = Leader.Process.Confinement.get();
  if ((Flags & ~Known) ||
      (IsStrict && (Before || (!IsPrctl && (Flags || Args[2])))))
    return -EINVAL;

  std::vector<std::shared_ptr<const Sandbox>> Made;
  for (const Variant &V : Thread.Members) {
    Sandbox::Code Rules = Sandbox::strictMode(V.Process.abi());
    if (int64_t Error = IsStrict ? 0 : readRules(V, Rules))
      return Error;
    Made.push_back(
        std::make_shared<Sandbox>(std::move(Rules), V.Process.Confinement));
    if (Made.back()->size() > MostInstructions)
      return -ENOMEM;
  }

  std::vector<Group *> Threads = {&Thread};
  if (Flags & ForAll)
    Threads = Thread.Owner->Threads;
  for (const Group *Other : Threads)
    if (const Tracee &Theirs = Other->Leader.Process;
        !Made[0]->includes(Theirs.Confinement.get()))
      return Flags & SECCOMP_FILTER_FLAG_TSYNC_ESRCH ? -ESRCH : Theirs.pid();
  for (Variant &V : Thread.Members) {
    const Sandbox *Earlier = V.Process.Confinement.get();
    for (Group *Other : Threads)
      Other->Members[V.Index].Process.Confinement = Made[V.Index];
    divertDoubtfulCalls(V, Earlier);
  }
  return 0;
}

//===----------------------------------------------------------------------===//
// Enforcing
//===----------------------------------------------------------------------===//

static uint32_t actionFor(const Variant &V) {
  const Row *Entry = V.Made.Entry;
  if (!V.Process.Confinement ||
      (Entry && !V.Asked.IsForeign &&
       (Entry->How == Handling::Meet || isAlwaysExempt(Entry->Name) ||
        (Entry->How == Handling::Private && isExemptIfPrivate(Entry->Name)))))
    return SECCOMP_RET_ALLOW;
  return V.Process.Confinement->judge(V.Raw);
}

/// The result of a refused call that the thread survives unharmed.
static std::optional<int64_t> errorOf(uint32_t Action) {
  constexpr int64_t HighestError = 4095;
  switch (Action & SECCOMP_RET_ACTION_FULL) {
  case SECCOMP_RET_ERRNO:
    return -std::min<int64_t>(Action & SECCOMP_RET_DATA, HighestError);
  case SECCOMP_RET_TRACE:
  case SECCOMP_RET_USER_NOTIF:
    return -ENOSYS; // The program has no tracer or listener of its own.
  default:
    return std::nullopt;
  }
}

bool isForbidden(const Variant &V) {
  if (Sandbox::lets(actionFor(V)))
    return false;
  // Sanitizers and malloc make such calls in only some variants. A sanitizer
  // must still not open what the program may not.
  const Row *Entry = V.Made.Entry;
  if (!Entry || V.Asked.IsForeign)
    return true;
  if (V.IsReporting || (V.Asked.Need == Request::ForName &&
                        V.Home->Libc.contains(V.Made.Args[0])))
    return false;
  if (V.originOfCall() != Origin::Runtime)
    return true;
  const std::string *Path = Entry->has(Opens)
                                ? V.Asked.Reduced.text(Entry->find(Kind::Path))
                                : nullptr;
  return Path && *Path != "/proc/self/maps" && *Path != "/proc/self/environ" &&
         *Path != "/proc/self/cmdline";
}

bool settleAgentsCall(Variant &Leader) {
  Tracee &Process = Leader.Process;
  if (!Leader.Home->Agent.End ||
      Process.ip() != Leader.Agent.gate(Process.abi()))
    return false;
  RawCall Made = Process.call();
  const Row *Entry = findRow(Made.CallAbi, Made.Number, Made.Registers);
  if (!Entry || !Entry->isFrequent() || Made.CallAbi != Process.abi())
    return false;
  if (uint32_t Action = Process.Confinement ? Process.Confinement->judge(Made)
                                            : SECCOMP_RET_ALLOW;
      !Sandbox::lets(Action))
    Process.skip(errorOf(Action).value_or(-EPERM));
  Process.resume();
  return true;
}

bool mayHoldOutput(const Tracee &Leader) {
  constexpr const char *Used[] = {
      "sendto", "getsockopt", "getsockname", "getpeername", "fcntl",  "fcntl64",
      "fstat",  "fstat64",    "newfstatat",  "fstatat64",   "pread64"};
  return !Leader.Confinement ||
         std::ranges::all_of(Used, [&](const char *Name) {
           int Number = numberOf(Leader.abi(), Name);
           return Number == NoNumber ||
                  Leader.Confinement->alwaysAllows(Leader.abi(), Number);
         });
}

/// The kernel itself ends the process, so that its parent and the audit log see
/// what they would without the monitor.
static void killAtCall(Tracee &Process, uint32_t Action, Remote Room) {
  if (Action == Sandbox::KillStrictly)
    return Process.kill();
  requireFilter(Process, Process.addFilterAsIs(
                             {{BPF_RET | BPF_K, 0, 0, Action}}, Room, 0));
  Process.finishAndRepeat();
}

static siginfo_t trapOf(const RawCall &Made, uint32_t Action) {
  constexpr int FromSeccomp = 1;
  siginfo_t Info = {};
  Info.si_signo = SIGSYS;
  Info.si_code = FromSeccomp;
  Info.si_errno = int(Action & SECCOMP_RET_DATA);
  Info.si_call_addr = reinterpret_cast<void *>(Made.Ip);
  Info.si_syscall = int(Made.Number);
  Info.si_arch = archOf(Made.CallAbi).Audit;
  return Info;
}

static bool isTrap(uint32_t Action, const SignalSets &Sets) {
  return (Action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_TRAP &&
         (Sets.Caught & ~Sets.Blocked & signalBit(SIGSYS));
}

static bool killsOnlyThread(uint32_t Action) {
  return (Action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_KILL_THREAD;
}

static uint32_t fatalFormOf(uint32_t Action) {
  return Action == Sandbox::KillStrictly || killsOnlyThread(Action)
             ? Action
             : SECCOMP_RET_KILL_PROCESS;
}

bool settleLoadersCall(Variant &V) {
  if (!V.Made.Entry || V.originOfCall() != Origin::Loader)
    return false;
  uint32_t Action = actionFor(V);
  if (std::optional<int64_t> Error = errorOf(Action)) {
    V.Process.skip(*Error);
    return true;
  }
  // The followers wait at their calls until the leader is dead.
  if (!V.isLeader() || isTrap(Action, V.signalSets()))
    return false;
  killAtCall(V.Process, SECCOMP_RET_KILL_PROCESS, V.Home->Scratch);
  return true;
}

/// The ordering library must hear of it, or a join would wait for ever. From
/// here on the thread may do nothing but exit.
static void killThread(Group &Thread) {
  bool IsOrdered = std::ranges::all_of(
      Thread.Members, [](const Variant &V) { return V.Home->EndThread != 0; });
  for (Variant &V : Thread.Members) {
    uint32_t Exit = numberOf(V.Made.CallAbi, "exit");
    V.Process.Confinement = std::make_shared<Sandbox>(
        Sandbox::Code{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0},
                      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, Exit},
                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW},
                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS}},
        nullptr);
    if (IsOrdered)
      V.Process.divert(V.Home->EndThread, {});
    else
      V.Process.setNumber(Exit);
  }
  if (IsOrdered)
    Thread.setOut();
  else
    retireThread(Thread);
}

bool enforceFilters(Group &Thread, Execution &Leading) {
  Variant &Leader = Thread.Leader;
  uint32_t Action = actionFor(Leader);
  if (Sandbox::lets(Action))
    return false;
  if (std::optional<int64_t> Error = errorOf(Action)) {
    Leading.answer(*Error);
    return true;
  }
  if (Thread.Run.IsTracing)
    Thread.Run.trace(printCall(Leader.Asked.Reduced) +
                     " is refused by the program's seccomp filter");
  if (isTrap(Action, Leader.signalSets())) {
    for (Variant &V : Thread.Members) {
      V.Process.skip(int64_t(V.Raw.Number));
      Thread.Signals.expect(V, trapOf(V.Raw, Action));
    }
    Thread.Meetings.noteHandler();
    Thread.setOut();
  } else if (killsOnlyThread(Action) && Thread.Owner->Threads.size() > 1) {
    killThread(Thread);
  } else {
    withholdCore(Thread);
    Leader.Substitute.reset();
    killAtCall(Leader.Process, fatalFormOf(Action), Leader.Home->Scratch);
    Thread.proceed(Leader);
  }
  return true;
}

bool enforceFilters(Tracee &Helper) {
  if (!Helper.Confinement)
    return false;
  RawCall Made = Helper.call();
  uint32_t Action = Helper.Confinement->judge(Made);
  if (Sandbox::lets(Action))
    return false;
  constexpr uint64_t BelowRedZone = 256;
  if (std::optional<int64_t> Error = errorOf(Action)) {
    Helper.skip(*Error);
  } else if (isTrap(Action, readSignalSets(Helper.pid()))) {
    Helper.skip(int64_t(Made.Number));
    Helper.send(SIGSYS);
    Helper.resume();
    Stop Why = Helper.wait();
    int Signal = Why.Kind == Stop::Signal ? Why.SignalNumber : 0;
    if (Signal == SIGSYS)
      Helper.setSignalInfo(trapOf(Made, Action));
    Helper.resume(Signal);
    return true;
  } else {
    killAtCall(Helper, fatalFormOf(Action), {Made.Sp - BelowRedZone});
  }
  Helper.resume();
  return true;
}

} // namespace mvx::monitor
