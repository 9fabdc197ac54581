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
// the larger that is. So numbers with the same rules share them.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Filter.h"
#include "runtime/monitor/FastPath.h"
#include "runtime/syscalls/Table.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <ranges>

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

/// Code that runs Body if the accumulator equals Value.
static Code ifEqual(uint32_t Value, Code Body) {
  uint32_t Size = Body.size();
  if (Size <= UINT8_MAX)
    Body.insert(Body.begin(), {JumpIfEqual, 0, uint8_t(Size), Value});
  else
    Body.insert(Body.begin(),
                {{JumpIfEqual, 1, 0, Value}, {BPF_JMP | BPF_JA, 0, 0, Size}});
  return Body;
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
  if (Entry.has(Packed) || Entry.has(Affinity))
    return SECCOMP_RET_TRACE;
  if (Entry.How == Policy::Absent)
    return SECCOMP_RET_ERRNO | ENOSYS;
  return Entry.How == Policy::Private ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRACE;
}

/// The kernel restarts some calls through a call of its own.
static uint32_t actionAtGate(const Row &Entry) {
  return Entry.isFrequent() || Entry.Name == std::string_view("restart_syscall")
             ? SECCOMP_RET_ALLOW
             : SECCOMP_RET_TRACE;
}

static Code compileRow(const Row &Entry, Abi Which, uint32_t Action) {
  Code Body = {answer(Action)};
  for (const Condition &Test : Entry.Conditions)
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
    append(Body, compileRow(*Entry, Which, ActionOf(*Entry)));
  if (!Needed.empty() && Needed.front()->Conditions[0].Mask)
    Body.push_back(answer(SECCOMP_RET_TRACE));
  return Body;
}

static Code compileRows(Abi Which, Verdict ActionOf) {
  struct Case {
    std::vector<uint32_t> Numbers;
    Code Body;
  };
  std::vector<Case> Cases;
  for (uint32_t Number = 0; Number != NumberLimit; ++Number) {
    Code Body = compileNumber(rowsOf(Which, Number), Which, ActionOf);
    if (Body.empty())
      continue;
    auto Same = std::ranges::find_if(Cases, [&](const Case &Next) {
      return std::ranges::equal(std::as_bytes(std::span(Next.Body)),
                                std::as_bytes(std::span(Body)));
    });
    if (Same == Cases.end())
      Cases.push_back({{Number}, std::move(Body)});
    else
      Same->Numbers.push_back(Number);
  }

  Code Result = {load(offsetof(seccomp_data, nr))};
  for (Case &Next : Cases)
    append(Result, ifAmong(Next.Numbers, std::move(Next.Body)));
  Result.push_back(answer(SECCOMP_RET_TRACE));
  return Result;
}

static Code compileAbi(Abi Which, const FastPath *Agent) {
  constexpr size_t Ip = offsetof(seccomp_data, instruction_pointer);
  Code Result;
  if (Agent && Agent->isOn()) {
    uint64_t Gate = Agent->gate(Which);
    Code UpperHalf = {load(Ip + 4)};
    append(UpperHalf, ifEqual(Gate >> 32, compileRows(Which, actionAtGate)));
    Result = {load(Ip)};
    append(Result, ifEqual(Gate, std::move(UpperHalf)));
  }
  append(Result, compileRows(Which, actionOf));
  return Result;
}

Code buildFilter(const FastPath *Agent) {
  Code Result = {load(offsetof(seccomp_data, arch))};
  append(Result, ifEqual(AUDIT_ARCH_X86_64, compileAbi(Abi::X86_64, Agent)));
  append(Result, ifEqual(AUDIT_ARCH_I386, compileAbi(Abi::I386, Agent)));
  Result.push_back(answer(SECCOMP_RET_KILL_PROCESS));
  return Result;
}

} // namespace mvx::monitor
