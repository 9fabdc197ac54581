//===- Dwarf.cpp - DWARF's numbers and expressions ------------------------===//

#include "runtime/monitor/os/Dwarf.h"

namespace mvx::monitor {

std::string_view DwarfReader::take(uint64_t Size) {
  if (Size > Rest.size()) {
    fail();
    return Rest;
  }
  std::string_view Taken = Rest.substr(0, Size);
  Rest.remove_prefix(Size);
  return Taken;
}

uint64_t DwarfReader::leb(bool IsSigned) {
  constexpr uint64_t More = 0x80, Sign = 0x40;
  uint64_t Value = 0;
  for (unsigned Shift = 0; Shift < 64; Shift += 7) {
    uint64_t Byte = fixed(1);
    Value |= Byte % More << Shift;
    if (!(Byte & More))
      return IsSigned && (Byte & Sign) ? Value - (More << Shift) : Value;
  }
  fail();
  return 0;
}

std::optional<uint64_t> FrameState::get(uint64_t Number) const {
  if (Number >= Machine.DwarfRegisters.size())
    return std::nullopt;
  return cutToWord(Values.*Machine.DwarfRegisters[Number]);
}

std::optional<uint64_t> FrameState::load(uint64_t Address) const {
  std::string Word = Source.fetch({cutToWord(Address)}, Machine.WordSize);
  if (Word.size() != Machine.WordSize)
    return std::nullopt;
  return arch::loadUnsigned(Word, 0, Machine.WordSize);
}

namespace {

/// The DW_OP_* that compilers, linkers and C libraries use in unwind tables.
enum Operation : uint8_t {
  Deref = 0x06,
  Const1u = 0x08,
  Const8s = 0x0f,
  Constu = 0x10,
  Consts = 0x11,
  Dup = 0x12,
  Drop = 0x13,
  And = 0x1a,
  Minus = 0x1c,
  Mul = 0x1e,
  Neg = 0x1f,
  Or = 0x21,
  Plus = 0x22,
  PlusUconst = 0x23,
  Shl = 0x24,
  Shr = 0x25,
  Ge = 0x2a,
  Lit0 = 0x30,
  Lit31 = 0x4f,
  Breg0 = 0x70,
  Breg31 = 0x8f,
};

std::optional<uint64_t> combine(uint8_t Op, uint64_t Left, uint64_t Right) {
  switch (Op) {
  case And:
    return Left & Right;
  case Minus:
    return Left - Right;
  case Mul:
    return Left * Right;
  case Or:
    return Left | Right;
  case Plus:
    return Left + Right;
  case Shl:
    return Right < 64 ? Left << Right : 0;
  case Shr:
    return Right < 64 ? Left >> Right : 0;
  case Ge:
    return int64_t(Left) >= int64_t(Right);
  default:
    return std::nullopt;
  }
}

} // namespace

std::optional<uint64_t>
FrameState::evaluate(std::string_view Expression,
                     std::optional<uint64_t> Given) const {
  DwarfReader Code(Expression);
  std::vector<uint64_t> Stack;
  auto Known = [&](std::optional<uint64_t> Value) {
    if (!Value)
      Code.fail();
    return Value.value_or(0);
  };
  auto Push = [&](uint64_t Value) { Stack.push_back(cutToWord(Value)); };
  auto Pop = [&] {
    if (Stack.empty())
      return Known(std::nullopt);
    uint64_t Top = Stack.back();
    Stack.pop_back();
    return Top;
  };
  if (Given)
    Push(*Given);
  while (!Code.isAtEnd()) {
    uint8_t Op = Code.fixed(1);
    if (Op >= Lit0 && Op <= Lit31) {
      Push(Op - Lit0);
    } else if (Op >= Breg0 && Op <= Breg31) {
      Push(Known(get(Op - Breg0)) + Code.sleb());
    } else if (Op >= Const1u && Op <= Const8s) {
      unsigned Size = 1 << (Op - Const1u) / 2;
      Push(Op % 2 ? Code.signedFixed(Size) : Code.fixed(Size));
    } else if (Op == Constu || Op == Consts) {
      Push(Op == Constu ? Code.uleb() : Code.sleb());
    } else if (Op == Deref) {
      Push(Known(load(Pop())));
    } else if (Op == Dup) {
      uint64_t Top = Pop();
      Stack.insert(Stack.end(), 2, Top);
    } else if (Op == Drop) {
      Pop();
    } else if (Op == Neg) {
      Push(-Pop());
    } else if (Op == PlusUconst) {
      Push(Pop() + Code.uleb());
    } else {
      uint64_t Right = Pop();
      Push(Known(combine(Op, Pop(), Right)));
    }
  }
  uint64_t Result = Pop();
  return Code.hasFailed() ? std::nullopt : std::optional(Result);
}

} // namespace mvx::monitor
