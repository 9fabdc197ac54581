//===- Filter.cpp - The seccomp filter ------------------------------------===//
//
// For each architecture, and each number with a row that needs no monitor:
//
//     if (number == N) {
//       if (the first row's conditions) return its action;
//       ...
//       return TRACE;
//     }
//
// At the agent's gate the same is done for the frequent rows instead.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Filter.h"
#include "runtime/monitor/FastPath.h"
#include "runtime/syscalls/Table.h"

#include <cerrno>
#include <cstddef>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <map>

namespace mvx::monitor {

using namespace syscalls;
using Code = std::vector<sock_filter>;

static sock_filter load(uint32_t Offset) {
  return {BPF_LD | BPF_W | BPF_ABS, 0, 0, Offset};
}

static sock_filter answer(uint32_t Action) {
  return {BPF_RET | BPF_K, 0, 0, Action};
}

/// Code that runs Body if the accumulator equals Value.
static Code ifEqual(uint32_t Value, Code Body) {
  constexpr uint16_t JumpIfEqual = BPF_JMP | BPF_JEQ | BPF_K;
  uint32_t Size = Body.size();
  if (Size <= UINT8_MAX)
    Body.insert(Body.begin(), {JumpIfEqual, 0, uint8_t(Size), Value});
  else
    Body.insert(Body.begin(),
                {{JumpIfEqual, 1, 0, Value}, {BPF_JMP | BPF_JA, 0, 0, Size}});
  return Body;
}

static void append(Code &To, const Code &More) {
  To.insert(To.end(), More.begin(), More.end());
}

static uint32_t actionOf(const Row &Entry) {
  if (Entry.has(Packed))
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
      Body.insert(Body.begin(),
                  {load(offsetof(seccomp_data, args) + 8 * Test.Index + Byte),
                   {BPF_ALU | BPF_AND | BPF_K, 0, 0, Mask}});
    }
  return Body;
}

static Code compileRows(Abi Which, uint32_t (*ActionOf)(const Row &)) {
  std::map<int, std::vector<const Row *>> ByNumber;
  for (const Row &Entry : allRows())
    if (Entry.number(Which) != NoNumber)
      ByNumber[Entry.number(Which)].push_back(&Entry);

  Code Result = {load(offsetof(seccomp_data, nr))};
  for (auto &[Number, Rows] : ByNumber) {
    while (!Rows.empty() && ActionOf(*Rows.back()) == SECCOMP_RET_TRACE)
      Rows.pop_back();
    if (Rows.empty())
      continue;
    Code Body;
    for (const Row *Entry : Rows)
      append(Body, compileRow(*Entry, Which, ActionOf(*Entry)));
    if (Rows.back()->Conditions[0].Mask)
      Body.push_back(answer(SECCOMP_RET_TRACE));
    append(Result, ifEqual(Number, std::move(Body)));
  }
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
