//===- Filter.cpp - The seccomp filter ------------------------------------===//
//
// For each architecture, and the numbers with a row that needs no monitor:
//
//     if (number == N || number == M ...) {
//       if (the first row's conditions) return its action;
//       ...
//       return TRACE;
//     }
//
// At the agent's gate the same is done for the frequent rows instead. Each
// variant has the kernel compile a filter when it starts, which takes longer
// the larger that is. So numbers with the same rules share them. The kernel
// also runs it once for every number, so a few comparisons first narrow that
// down.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/trace/Filter.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/os/Files.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/trace/Ptrace.h"
#include "runtime/syscalls/Table.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <linux/seccomp.h>
#include <ranges>
#include <span>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;
using Code = std::vector<sock_filter>;

constexpr uint16_t JumpIfEqual = BPF_JMP | BPF_JEQ | BPF_K;

static sock_filter load(uint32_t Offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, Offset};
}

static sock_filter answer(uint32_t Action) {
  return {BPF_RET | BPF_K, 0, 0, Action};
}

/// Code that runs Body if the accumulator stands to Value as Jump asks.
static Code ifThen(uint16_t Jump, uint32_t Value, Code Body) {
  uint32_t Size = Body.size();
  if (Size <= UINT8_MAX)
    Body.insert(Body.begin(), {Jump, 0, uint8_t(Size), Value});
  else
    Body.insert(Body.begin(),
                {{Jump, 1, 0, Value}, {BPF_JMP | BPF_JA, 0, 0, Size}});
  return Body;
}

static Code ifEqual(uint32_t Value, Code Body) {
  return ifThen(JumpIfEqual, Value, std::move(Body));
}

/// The same, for any of several values.
static Code ifAmong(const std::vector<uint32_t> &Values, Code Body) {
  size_t Size = Body.size();
  Body = ifEqual(Values.back(), std::move(Body));
  for (size_t I = Values.size() - 1; I--;) {
    size_t Distance = Body.size() - Size;
    if (Distance > UINT8_MAX)
      fail("too many calls have the same rule in the seccomp filter");
    Body.insert(Body.begin(), {JumpIfEqual, uint8_t(Distance), 0, Values[I]});
  }
  return Body;
}

static void append(Code &To, const Code &More) {
  To.insert(To.end(), More.begin(), More.end());
}

static uint32_t actionOf(const Row &Entry) {
  if (Entry.has(Trait(Packed | Affinity | Signals | Sleeps)))
    return SECCOMP_RET_TRACE;
  // An outer filter's error would win over a stop, but does not over a trap.
  if (Entry.How == Handling::Meet && !Entry.MadeAs && hasOuterFilter())
    return SECCOMP_RET_TRAP;
  if (Entry.How == Handling::Absent)
    return SECCOMP_RET_ERRNO | ENOSYS;
  return Entry.How == Handling::Private ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRACE;
}

/// The kernel restarts some calls through a call of its own.
static uint32_t actionAtGate(const Row &Entry) {
  return Entry.isFrequent() || Entry.Name == std::string_view("restart_syscall")
             ? SECCOMP_RET_ALLOW
             : SECCOMP_RET_TRACE;
}

static Code compileTests(std::span<const Condition> Tests, Abi Which,
                         uint32_t Action) {
  Code Body = {answer(Action)};
  for (const Condition &Test : Tests)
    for (unsigned Byte = 0; Byte != wordSize(Which); Byte += 4) {
      uint32_t Mask = Test.Mask >> 8 * Byte;
      if (!Mask)
        continue;
      Body = ifEqual(Test.Value >> 8 * Byte, std::move(Body));
      if (Mask != UINT32_MAX)
        Body.insert(Body.begin(), {BPF_ALU | BPF_AND | BPF_K, 0, 0, Mask});
      Body.insert(Body.begin(),
                  load(offsetof(seccomp_data, args) + 8 * Test.Index + Byte));
    }
  return Body;
}

/// Whether some arguments fulfil the conditions of both rows.
static bool overlap(const Row &A, const Row &B) {
  for (const Condition &First : A.Conditions)
    for (const Condition &Second : B.Conditions)
      if (First.Index == Second.Index &&
          ((First.Value ^ Second.Value) & First.Mask & Second.Mask &
           UINT32_MAX))
        return false;
  return true;
}

using Verdict = uint32_t (*)(const Row &);

/// The rows of one number. Empty if all its calls go to the monitor.
static Code compileNumber(std::span<const Row *const> Rows, Abi Which,
                          Verdict ActionOf) {
  // A row for the monitor is needed only where it hides a later one.
  std::vector<const Row *> Needed;
  for (const Row *Entry : Rows | std::views::reverse)
    if (ActionOf(*Entry) != SECCOMP_RET_TRACE ||
        std::ranges::any_of(
            Needed, [&](const Row *Later) { return overlap(*Entry, *Later); }))
      Needed.push_back(Entry);
  Code Body;
  for (const Row *Entry : Needed | std::views::reverse)
    append(Body, compileTests(Entry->Conditions, Which, ActionOf(*Entry)));
  if (!Needed.empty() && Needed.front()->Conditions[0].Mask)
    Body.push_back(answer(SECCOMP_RET_TRACE));
  return Body;
}

/// Answers Action to the calls of one number that are a loader's free reading,
/// and falls through for the others.
static Code compileReading(std::span<const Row *const> Rows, Abi Which,
                           int FreeFd, uint32_t Action) {
  const Row *Last = Rows.empty() ? nullptr : Rows.back();
  if (!Last || !Last->has(Alone) || Last->has(Packed) || Last->has(ReadsLink) ||
      !(Last->has(Contents) || Last->has(Closes) || Last->has(Query)))
    return {};
  int Index = std::max(Last->find(Kind::Fd), Last->find(Kind::DirFd));
  if (Index < 0)
    return {};
  std::vector<Condition> Tests;
  if (Last->How == Handling::Map)
    Tests = {{2, PROT_EXEC, 0}, {3, MAP_TYPE | MAP_ANONYMOUS, MAP_PRIVATE}};
  Tests.push_back({uint8_t(Index), UINT32_MAX, uint64_t(FreeFd)});
  return compileTests(Tests, Which, Action);
}

namespace {
struct Case {
  uint32_t Number;
  /// Ends in an answer.
  Code Body;
};
} // namespace

/// The cases are in order, and the accumulator has the number.
static Code compileCases(std::span<const Case> Cases, uint32_t Otherwise) {
  constexpr size_t MostInARow = 16;
  if (size_t Half = Cases.size() / 2; Cases.size() > MostInARow) {
    Code Result = ifThen(BPF_JMP | BPF_JGE | BPF_K, Cases[Half].Number,
                         compileCases(Cases.subspan(Half), Otherwise));
    append(Result, compileCases(Cases.first(Half), Otherwise));
    return Result;
  }
  Code Result;
  for (const Case &Next : Cases) {
    std::vector<uint32_t> Alike;
    for (const Case &Other : Cases)
      if (std::ranges::equal(std::as_bytes(std::span(Next.Body)),
                             std::as_bytes(std::span(Other.Body))))
        Alike.push_back(Other.Number);
    if (Alike.front() == Next.Number)
      append(Result, ifAmong(Alike, Next.Body));
  }
  Result.push_back(answer(Otherwise));
  return Result;
}

/// BodyOf gives the code for the rows of one number, or none for Otherwise.
template <typename Function>
static Code compileNumbers(Abi Which, uint32_t Otherwise, Function BodyOf) {
  std::vector<Case> Cases;
  for (uint32_t Number = 0; Number != NumberLimit; ++Number)
    if (Code Body = BodyOf(rowsOf(Which, Number)); !Body.empty())
      Cases.push_back({Number, std::move(Body)});
  Code Result = {load(offsetof(seccomp_data, nr))};
  append(Result, compileCases(Cases, Otherwise));
  return Result;
}

/// Code that runs Body for a call from Agent's gate, if there is one.
template <typename Function>
static Code ifAtGate(Abi Which, const Gates *Agent, Function Body) {
  constexpr size_t Ip = offsetof(seccomp_data, instruction_pointer);
  if (!Agent)
    return {};
  uint64_t Gate = (*Agent)[unsigned(Which)];
  // The kernel skips the filters for a call that they allow by its number
  // alone. Variants on one processor make this one at each meeting.
  Code UpperHalf = {load(Ip + 4)}, Result = {load(offsetof(seccomp_data, nr))};
  append(Result,
         ifEqual(numberOf(Which, "sched_yield"), {answer(SECCOMP_RET_ALLOW)}));
  Result.push_back(load(Ip));
  append(UpperHalf, ifEqual(Gate >> 32, Body()));
  append(Result, ifEqual(Gate, std::move(UpperHalf)));
  return Result;
}

template <typename Function>
static Code compileAbis(Function BodyOf,
                        std::span<const Abi> All = arch::Abis) {
  Code Result = {load(offsetof(seccomp_data, arch))};
  for (Abi Which : All)
    append(Result, ifEqual(archOf(Which).Audit, BodyOf(Which)));
  Result.push_back(answer(SECCOMP_RET_KILL_PROCESS));
  return Result;
}

Code buildFilter(const Gates *Agent, std::optional<int> FreeFd) {
  return compileAbis([&](Abi Which) {
    Code Result = ifAtGate(Which, Agent, [&] {
      return compileNumbers(Which, SECCOMP_RET_TRACE, [&](auto Rows) {
        return compileNumber(Rows, Which, actionAtGate);
      });
    });
    append(Result, compileNumbers(Which, SECCOMP_RET_TRACE, [&](auto Rows) {
             Code Usual = compileNumber(Rows, Which, actionOf), Body;
             if (FreeFd)
               Body = compileReading(Rows, Which, *FreeFd, SECCOMP_RET_ALLOW);
             if (!Body.empty() && Usual.empty())
               Usual = {answer(SECCOMP_RET_TRACE)};
             append(Body, Usual);
             return Body;
           }));
    return Result;
  });
}

/// Another host's kernel knows nothing of the leader's limits.
static uint32_t actionWhenFar(const Row &Entry) {
  return Entry.has(Fills) ? SECCOMP_RET_TRACE : actionOf(Entry);
}

Code buildFarFilter(Abi Own) {
  constexpr Condition IsKnock[] = {{0, UINT32_MAX, HatchFd},
                                   {4, UINT32_MAX, MVX_FUTEX_OWN},
                                   {3, UINT32_MAX, MVX_MEET_KNOCK}};
  auto BodyOf = [&](Abi Which) {
    return compileNumbers(Which, SECCOMP_RET_TRACE, [&](auto Rows) {
      if (Rows.empty() || Rows[0]->Name != std::string_view("write"))
        return compileNumber(Rows, Which, actionWhenFar);
      Code Body = compileTests(IsKnock, Which, SECCOMP_RET_ALLOW);
      Body.push_back(answer(SECCOMP_RET_TRACE));
      return Body;
    });
  };
  return Own == Abi::AArch64 ? compileAbis(BodyOf, {&Own, 1})
                             : compileAbis(BodyOf);
}

Code buildReadingFilter(const Gates *Agent, int FreeFd) {
  return compileAbis([&](Abi Which) {
    // The first filter has the last word on all that this one allows.
    Code Result =
        ifAtGate(Which, Agent, [] { return Code{answer(SECCOMP_RET_ALLOW)}; });
    append(Result, compileNumbers(Which, SECCOMP_RET_ALLOW, [&](auto Rows) {
             Code Body = compileReading(Rows, Which, FreeFd, SECCOMP_RET_TRACE);
             if (!Body.empty())
               Body.push_back(answer(SECCOMP_RET_ALLOW));
             return Body;
           }));
    return Result;
  });
}

/// Code that runs Body, which ends in an answer, for a call from Lane, and
/// otherwise falls through.
static Code ifInLane(Range Lane, Code Body) {
  constexpr size_t Ip = offsetof(seccomp_data, instruction_pointer);
  auto Require = [&](size_t Offset, uint16_t Jump, uint32_t Value, bool Holds) {
    uint8_t Size = Body.size();
    Body.insert(Body.begin(), {load(Offset),
                               {Jump, uint8_t(Holds ? 0 : Size),
                                uint8_t(Holds ? Size : 0), Value}});
  };
  Require(Ip, BPF_JMP | BPF_JGE | BPF_K, Lane.End, false);
  Require(Ip, BPF_JMP | BPF_JGE | BPF_K, Lane.Start, true);
  Require(offsetof(seccomp_data, arch), JumpIfEqual, archOf(arch::Native).Audit,
          true);
  Require(Ip + 4, JumpIfEqual, Lane.Start >> 32, true);
  // As at the gate, this call must not depend on its address.
  Require(offsetof(seccomp_data, nr), JumpIfEqual,
          numberOf(arch::Native, "sched_yield"), false);
  // The monitor stops a process by this one when it injects calls.
  Require(offsetof(seccomp_data, nr), JumpIfEqual, meetingCall(arch::Native),
          false);
  return Body;
}

/// What a helper's calls from the lane get.
static Code compileLane() {
  Code Result = {load(offsetof(seccomp_data, nr))};
  // A call gets Action if it fulfils any of the lists of conditions.
  auto Add = [&](const char *Name,
                 std::initializer_list<std::vector<Condition>> Lists,
                 uint32_t Action = SECCOMP_RET_TRACE) {
    Code Body;
    for (const std::vector<Condition> &Tests : Lists)
      append(Body, compileTests(Tests, arch::Native, Action));
    Body.push_back(answer(Action == SECCOMP_RET_TRACE ? SECCOMP_RET_ALLOW
                                                      : SECCOMP_RET_TRACE));
    append(Result, ifEqual(numberOf(arch::Native, Name), std::move(Body)));
  };
  auto Is = [](uint8_t Index, uint32_t Value) {
    return Condition{Index, UINT32_MAX, Value};
  };
  auto Has = [](uint8_t Index, uint32_t Flag) {
    return Condition{Index, Flag, Flag};
  };
  Add("close", {{Is(0, STDOUT_FILENO)}, {Is(0, STDERR_FILENO)}});
  Add("close_range",
      {{Is(0, STDIN_FILENO)}, {Is(0, STDOUT_FILENO)}, {Is(0, STDERR_FILENO)}});
  for (const char *Name : {"dup2", "dup3"})
    Add(Name, {{Is(1, STDOUT_FILENO)}, {Is(1, STDERR_FILENO)}});
  Add("wait4", {{Has(2, __WALL)}, {Has(2, __WCLONE)}});
  Add("waitid", {{Has(3, __WALL)}, {Has(3, __WCLONE)}});
  Add("prlimit64", {{Is(0, 0)}}, SECCOMP_RET_ALLOW);
  Add(archOf(arch::Native).MapCall,
      {{{3, MAP_DENYWRITE | MAP_FIXED, MAP_DENYWRITE}}});
  Result.push_back(answer(SECCOMP_RET_ALLOW));
  return Result;
}

Code firstWithLane(Code Filter, Range Lane) {
  if (!Lane.End)
    return Filter;
  Code Result = ifInLane(Lane, compileLane());
  // An injected call passes the filter too.
  Result.push_back(load(offsetof(seccomp_data, nr)));
  append(Result,
         ifEqual(numberOf(arch::Native, "mseal"), {answer(SECCOMP_RET_TRACE)}));
  append(Result, Filter);
  return Result;
}

Code laterWithLane(const Code &Filter, Range Lane) {
  Code Result = Lane.End ? ifInLane(Lane, {answer(SECCOMP_RET_ALLOW)}) : Code();
  append(Result, Filter);
  return Result;
}

Code buildStoppingFilter(const std::function<bool(Abi, uint32_t)> &IsWanted) {
  // Each word of a bitmap is a constant. That bounds the filter's size.
  return compileAbis([&](Abi Which) {
    Code Result = {load(offsetof(seccomp_data, nr)),
                   {BPF_ALU | BPF_AND | BPF_K, 0, 0, 31},
                   {BPF_MISC | BPF_TAX, 0, 0, 0},
                   load(offsetof(seccomp_data, nr)),
                   {BPF_ALU | BPF_RSH | BPF_K, 0, 0, 5}};
    for (uint32_t Word = 0; Word != NumberLimit / 32; ++Word) {
      uint32_t Bits = 0;
      for (uint32_t Bit = 0; Bit != 32; ++Bit)
        Bits |= uint32_t(IsWanted(Which, Word * 32 + Bit)) << Bit;
      append(Result, ifEqual(Word, {{BPF_LD | BPF_IMM, 0, 0, Bits},
                                    {BPF_ALU | BPF_RSH | BPF_X, 0, 0, 0},
                                    {BPF_JMP | BPF_JSET | BPF_K, 0, 1, 1},
                                    answer(SECCOMP_RET_TRACE),
                                    answer(SECCOMP_RET_ALLOW)}));
    }
    Result.push_back(answer(SECCOMP_RET_TRACE));
    return Result;
  });
}

Code buildLaneBarrier(Range Lane) {
  Code Result = ifInLane(Lane, {answer(SECCOMP_RET_TRACE)});
  Result.push_back(answer(SECCOMP_RET_ALLOW));
  return Result;
}

} // namespace mvx::monitor
