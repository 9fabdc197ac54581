//===- Sandbox.cpp - The program's own seccomp filters --------------------===//

#include "runtime/monitor/trace/Sandbox.h"

#include "runtime/arch/Arch.h"

#include <algorithm>
#include <array>
#include <optional>

namespace mvx::monitor {
namespace {

constexpr uint16_t LoadData = BPF_LD | BPF_W | BPF_ABS;

bool isValidOperation(const sock_filter &Next) {
  bool IsConstant = BPF_SRC(Next.code) == BPF_K;
  switch (BPF_OP(Next.code)) {
  case BPF_DIV:
    return !IsConstant || Next.k != 0;
  case BPF_LSH:
  case BPF_RSH:
    return !IsConstant || Next.k < 32;
  case BPF_NEG:
    return IsConstant;
  default:
    return BPF_OP(Next.code) < BPF_NEG || BPF_OP(Next.code) == BPF_XOR;
  }
}

/// Left is the number of instructions after it.
bool isValidInstruction(const sock_filter &Next, size_t Left) {
  switch (Next.code) {
  case LoadData:
    return Next.k < sizeof(seccomp_data) && Next.k % 4 == 0;
  case BPF_LD | BPF_MEM:
  case BPF_LDX | BPF_MEM:
  case BPF_ST:
  case BPF_STX:
    return Next.k < BPF_MEMWORDS;
  case BPF_JMP | BPF_JA:
    return Next.k < Left;
  case BPF_LD | BPF_W | BPF_LEN:
  case BPF_LDX | BPF_W | BPF_LEN:
  case BPF_LD | BPF_IMM:
  case BPF_LDX | BPF_IMM:
  case BPF_MISC | BPF_TAX:
  case BPF_MISC | BPF_TXA:
  case BPF_RET | BPF_K:
  case BPF_RET | BPF_A:
    return true;
  default:
    break;
  }
  if (Next.code > UINT8_MAX)
    return false;
  if (BPF_CLASS(Next.code) == BPF_ALU)
    return isValidOperation(Next);
  return BPF_CLASS(Next.code) == BPF_JMP && BPF_OP(Next.code) != BPF_JA &&
         BPF_OP(Next.code) <= BPF_JSET && Next.jt < Left && Next.jf < Left;
}

/// Whether every path stores to a word of memory before it loads it.
bool storesFirst(const Sandbox::Code &Rules) {
  std::vector<uint16_t> StoredAt(Rules.size(), UINT16_MAX);
  uint16_t Stored = 0;
  for (size_t At = 0; At != Rules.size(); ++At) {
    const sock_filter &Next = Rules[At];
    Stored &= StoredAt[At];
    if (Next.code == BPF_ST || Next.code == BPF_STX)
      Stored |= 1U << Next.k;
    if ((Next.code == (BPF_LD | BPF_MEM) || Next.code == (BPF_LDX | BPF_MEM)) &&
        !(Stored >> Next.k & 1))
      return false;
    if (BPF_CLASS(Next.code) != BPF_JMP)
      continue;
    bool IsAlways = BPF_OP(Next.code) == BPF_JA;
    StoredAt[At + 1 + (IsAlways ? Next.k : Next.jt)] &= Stored;
    StoredAt[At + 1 + (IsAlways ? Next.k : Next.jf)] &= Stored;
    Stored = UINT16_MAX;
  }
  return true;
}

uint32_t compute(unsigned Operation, uint32_t A, uint32_t B) {
  switch (Operation) {
  case BPF_ADD:
    return A + B;
  case BPF_SUB:
    return A - B;
  case BPF_MUL:
    return A * B;
  case BPF_DIV:
    return B ? A / B : 0;
  case BPF_OR:
    return A | B;
  case BPF_AND:
    return A & B;
  case BPF_LSH:
    return A << B % 32;
  case BPF_RSH:
    return A >> B % 32;
  case BPF_NEG:
    return -A;
  default:
    return A ^ B;
  }
}

bool holds(unsigned Test, uint32_t A, uint32_t B) {
  return Test == BPF_JEQ   ? A == B
         : Test == BPF_JGT ? A > B
         : Test == BPF_JGE ? A >= B
                           : (A & B) != 0;
}

/// Nothing if the filter looks at more than the first Known bytes of Data.
std::optional<uint32_t> run(const Sandbox::Code &Rules,
                            const seccomp_data &Data, size_t Known) {
  uint32_t A = 0, X = 0;
  std::array<uint32_t, BPF_MEMWORDS> Memory = {};
  for (size_t At = 0;; ++At) {
    auto [Code, IfTrue, IfFalse, K] = Rules[At];
    uint32_t Operand = BPF_SRC(Code) == BPF_X ? X : K;
    switch (BPF_CLASS(Code)) {
    case BPF_LD:
    case BPF_LDX:
      if (Code == LoadData && K >= Known)
        return std::nullopt;
      (BPF_CLASS(Code) == BPF_LD ? A : X) =
          Code == LoadData            ? arch::loadUnsigned(bytesOf(Data), K, 4)
          : BPF_MODE(Code) == BPF_MEM ? Memory[K]
          : BPF_MODE(Code) == BPF_LEN ? sizeof(Data)
                                      : K;
      break;
    case BPF_ST:
    case BPF_STX:
      Memory[K] = Code == BPF_ST ? A : X;
      break;
    case BPF_ALU:
      if (BPF_OP(Code) == BPF_DIV && !Operand)
        return 0;
      A = compute(BPF_OP(Code), A, Operand);
      break;
    case BPF_JMP:
      At += BPF_OP(Code) == BPF_JA            ? K
            : holds(BPF_OP(Code), A, Operand) ? IfTrue
                                              : IfFalse;
      break;
    case BPF_RET:
      return BPF_RVAL(Code) == BPF_A ? A : K;
    default:
      if (BPF_MISCOP(Code) == BPF_TAX)
        X = A;
      else
        A = X;
    }
  }
}

/// The lowest wins.
int32_t rankOf(uint32_t Action) {
  return int32_t(Action & SECCOMP_RET_ACTION_FULL);
}

} // namespace

bool Sandbox::isValid(const Code &Rules) {
  if (Rules.empty() || Rules.size() > BPF_MAXINSNS ||
      BPF_CLASS(Rules.back().code) != BPF_RET)
    return false;
  for (size_t At = 0; At != Rules.size(); ++At)
    if (!isValidInstruction(Rules[At], Rules.size() - At - 1))
      return false;
  return storesFirst(Rules);
}

Sandbox::Code Sandbox::strictMode(arch::Abi Which) {
  Code Made = {{LoadData, 0, 0, offsetof(seccomp_data, nr)}};
  for (const char *Name :
       {"read", "write", "exit", "sigreturn", "rt_sigreturn"})
    Made.insert(Made.end(), {{BPF_JMP | BPF_JEQ | BPF_K, 0, 1,
                              uint32_t(numberOf(Which, Name))},
                             {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}});
  Made.push_back({BPF_RET | BPF_K, 0, 0, KillStrictly});
  return Made;
}

uint32_t Sandbox::judge(const RawCall &Made) const {
  seccomp_data Data = {
      int(Made.Number), archOf(Made.CallAbi).Audit, Made.Ip, {}};
  std::ranges::copy(Made.Registers, Data.args);
  uint32_t Action = SECCOMP_RET_ALLOW;
  for (const Sandbox *Next = this; Next; Next = Next->Earlier.get())
    if (uint32_t Own = run(Next->Rules, Data, sizeof(Data)).value_or(0);
        rankOf(Own) < rankOf(Action))
      Action = Own;
  return Action;
}

bool Sandbox::lets(uint32_t Action) {
  return rankOf(Action) == SECCOMP_RET_ALLOW ||
         rankOf(Action) == SECCOMP_RET_LOG;
}

bool Sandbox::alwaysAllows(arch::Abi Which, uint32_t Number) const {
  seccomp_data Data = {int(Number), archOf(Which).Audit, 0, {}};
  for (const Sandbox *Next = this; Next; Next = Next->Earlier.get())
    if (!lets(
            run(Next->Rules, Data, offsetof(seccomp_data, instruction_pointer))
                .value_or(0)))
      return false;
  return true;
}

bool Sandbox::includes(const Sandbox *Other) const {
  const Sandbox *Next = this;
  while (Next && Next != Other)
    Next = Next->Earlier.get();
  return Next == Other;
}

size_t Sandbox::size() const {
  constexpr size_t Penalty = 4;
  size_t Sum = 0;
  for (const Sandbox *Next = this; Next; Next = Next->Earlier.get())
    Sum += Next->Rules.size() + Penalty;
  return Sum;
}

} // namespace mvx::monitor
