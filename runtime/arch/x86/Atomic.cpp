//===- Atomic.cpp - One atomic instruction or fence -----------------------===//

#include "runtime/arch/x86/Atomic.h"
#include "runtime/arch/x86/Decoder.h"

#include <Zydis/Register.h>
#include <cstring>

namespace mvx::arch {
namespace {

/// In the order of their numbers in an instruction.
constexpr Register General[] = {
    &Registers::rax, &Registers::rcx, &Registers::rdx, &Registers::rbx,
    &Registers::rsp, &Registers::rbp, &Registers::rsi, &Registers::rdi,
    &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
    &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15};
constexpr int Accumulator = 0, Data = 2, StackPointer = 4;
constexpr uint64_t Carry = 1, Zero = 0x40, Arithmetic = 0x8d5;

bool isCandidate(const ZydisDecodedInstruction &Found) {
  return Found.mnemonic == ZYDIS_MNEMONIC_SFENCE ||
         Found.mnemonic == ZYDIS_MNEMONIC_MFENCE ||
         Found.mnemonic == ZYDIS_MNEMONIC_XCHG ||
         (Found.attributes & ZYDIS_ATTRIB_HAS_LOCK);
}

/// Writing half of a register clears the rest, and writing less does not.
template <typename Word>
void assign(Registers &Values, int Number, unsigned Shift, Word Value) {
  uint64_t Kept = sizeof(Word) >= 4 ? 0 : ~(uint64_t(Word(-1)) << Shift);
  uint64_t &Whole = Values.*General[Number];
  Whole = (Whole & Kept) | uint64_t(Value) << Shift;
}

} // namespace

std::optional<Atomic> Atomic::decode(std::string_view Code, Abi In) {
  ZydisDecoder Decoder = decoderFor(wordSize(In));
  ZydisDecodedInstruction Found;
  ZydisDecodedOperand Operands[ZYDIS_MAX_OPERAND_COUNT];
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&Decoder, Code.data(), Code.size(),
                                         &Found, Operands)) ||
      !isCandidate(Found))
    return std::nullopt;
  auto PlaceOf = [](ZydisRegister Name) -> Place {
    if (Name >= ZYDIS_REGISTER_AH && Name <= ZYDIS_REGISTER_BH)
      return {Name - ZYDIS_REGISTER_AH, 8};
    return {ZydisRegisterGetId(
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, Name))};
  };

  Atomic Made;
  Made.Code = Code.substr(0, Found.length);
  Made.Mnemonic = Found.mnemonic;
  if (!Found.operand_count_visible)
    return Made;
  // Globals and thread-local variables are not shared.
  const ZydisDecodedOperandMem &Memory = Operands[0].mem;
  if (Operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY ||
      Memory.base == ZYDIS_REGISTER_RIP || Memory.base == ZYDIS_REGISTER_EIP ||
      Memory.segment == ZYDIS_REGISTER_FS ||
      Memory.segment == ZYDIS_REGISTER_GS)
    return std::nullopt;
  Made.Size = Operands[0].size / 8;
  Made.Base = PlaceOf(Memory.base);
  Made.Index = PlaceOf(Memory.index);
  Made.Scale = Memory.scale;
  Made.Displacement = Memory.disp.value;
  Made.AddressMask = UINT64_MAX >> (64 - Found.address_width);
  if (Found.operand_count_visible == 2) {
    if (Operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
      Made.Source = PlaceOf(Operands[1].reg.value);
    else
      Made.Immediate = Operands[1].imm.value.u;
  }
  if (Made.Base.Number != StackPointer)
    return Made;

  // Compilers make a fence of an operation that leaves the stack as it is.
  if (Made.Source.Number >= 0 || Made.Immediate ||
      (Made.Mnemonic != ZYDIS_MNEMONIC_OR &&
       Made.Mnemonic != ZYDIS_MNEMONIC_ADD))
    return std::nullopt;
  Made.Size = 0;
  return Made;
}

std::vector<size_t> Atomic::findAll(std::string_view Function, Abi In) {
  // Each has one of these bytes, as its prefix or opcode.
  if (Function.find_first_of("\xf0\x86\x87\xae") == Function.npos)
    return {};
  ZydisDecoder Decoder = decoderFor(wordSize(In));
  std::vector<size_t> Offsets;
  ZydisDecodedInstruction Next;
  for (size_t At = 0; At != Function.size(); At += Next.length) {
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(
            &Decoder, nullptr, &Function[At], Function.size() - At, &Next)))
      return {};
    if (isCandidate(Next) && decode(Function.substr(At), In))
      Offsets.push_back(At);
  }
  return Offsets;
}

uint64_t Atomic::source(const Registers &Values) const {
  return Source.Number < 0 ? Immediate
                           : Values.*General[Source.Number] >> Source.Shift;
}

bool Atomic::isBitTest() const {
  return Mnemonic == ZYDIS_MNEMONIC_BTS || Mnemonic == ZYDIS_MNEMONIC_BTR ||
         Mnemonic == ZYDIS_MNEMONIC_BTC;
}

Extent Atomic::operand(const Registers &Values) const {
  auto ValueOf = [&](Place Part) {
    return Part.Number < 0 ? 0 : Values.*General[Part.Number];
  };
  uint64_t Start = ValueOf(Base) + ValueOf(Index) * Scale + Displacement;
  // A bit's number in a register is signed, and reaches beyond the word.
  if (unsigned Unused = 64 - 8 * Size; isBitTest() && Source.Number >= 0)
    Start += int64_t(source(Values) << Unused) >> (Unused + 3) & -int64_t(Size);
  return {{Start & AddressMask}, Size};
}

/// The processor itself computes the result and the flags.
#define COMPUTE(Instruction)                                                   \
  asm("btl $0, %k[Flags]\n" Instruction "\n"                                   \
      "lea -128(%%rsp), %%rsp; pushfq; pop %[Flags]; lea 128(%%rsp), %%rsp"    \
      : [Left] "+&r"(Left), [Flags] "+&r"(Flags)                               \
      : [Right] "r"(Right)                                                     \
      : "cc")

template <typename Word>
bool Atomic::operate(Registers &Values, Word &Operand) const {
  uint64_t Flags = Values.eflags;
  Word Old = Operand, Left = Old, Right = source(Values);
  Word Bit = Word(1) << Right % (8 * sizeof(Word));
  switch (Mnemonic) {
  // NOLINTNEXTLINE(bugprone-branch-clone): it ignores the assembly's text.
  case ZYDIS_MNEMONIC_ADD:
  case ZYDIS_MNEMONIC_XADD:
    COMPUTE("add %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_ADC:
    COMPUTE("adc %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_SUB:
    COMPUTE("sub %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_SBB:
    COMPUTE("sbb %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_AND:
    COMPUTE("and %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_OR:
    COMPUTE("or %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_XOR:
    COMPUTE("xor %[Right], %[Left]");
    break;
  case ZYDIS_MNEMONIC_INC:
    COMPUTE("inc %[Left]");
    break;
  case ZYDIS_MNEMONIC_DEC:
    COMPUTE("dec %[Left]");
    break;
  case ZYDIS_MNEMONIC_NEG:
    COMPUTE("neg %[Left]");
    break;
  case ZYDIS_MNEMONIC_NOT:
    Left = ~Old;
    break;
  case ZYDIS_MNEMONIC_BTS:
    Left |= Bit;
    break;
  case ZYDIS_MNEMONIC_BTR:
    Left &= ~Bit;
    break;
  case ZYDIS_MNEMONIC_BTC:
    Left ^= Bit;
    break;
  case ZYDIS_MNEMONIC_XCHG:
    Left = Right;
    break;
  case ZYDIS_MNEMONIC_CMPXCHG:
    Left = Values.rax;
    Right = Old;
    COMPUTE("cmp %[Right], %[Left]");
    Left = Flags & Zero ? Word(source(Values)) : Old;
    if (!(Flags & Zero))
      assign(Values, Accumulator, 0, Old);
    break;
  default:
    return false;
  }
  Operand = Left;
  if (isBitTest())
    Flags = (Flags & ~Carry) | (Old & Bit ? Carry : 0);
  if (Mnemonic == ZYDIS_MNEMONIC_XADD || Mnemonic == ZYDIS_MNEMONIC_XCHG)
    assign(Values, Source.Number, Source.Shift, Old);
  Values.eflags = (Values.eflags & ~Arithmetic) | (Flags & Arithmetic);
  return true;
}

/// cmpxchg8b and cmpxchg16b.
void Atomic::exchangePair(Registers &Values, char *Operand) const {
  size_t Half = Size / 2;
  uint64_t Low = 0, High = 0, Mask = UINT64_MAX >> (64 - 8 * Half);
  std::memcpy(&Low, Operand, Half);
  std::memcpy(&High, Operand + Half, Half);
  if (Low == (Values.rax & Mask) && High == (Values.rdx & Mask)) {
    std::memcpy(Operand, &Values.rbx, Half);
    std::memcpy(Operand + Half, &Values.rcx, Half);
    Values.eflags |= Zero;
  } else {
    assign(Values, Accumulator, 0, Low);
    assign(Values, Data, 0, High);
    Values.eflags &= ~Zero;
  }
}

bool Atomic::execute(Registers &Values, char *Operand) const {
  bool IsKnown = true;
  auto OperateOn = [&](auto Word) {
    std::memcpy(&Word, Operand, sizeof(Word));
    IsKnown = operate(Values, Word);
    std::memcpy(Operand, &Word, sizeof(Word));
  };
  if (Mnemonic == ZYDIS_MNEMONIC_CMPXCHG8B ||
      Mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B)
    exchangePair(Values, Operand);
  else if (Size == 1)
    OperateOn(uint8_t());
  else if (Size == 2)
    OperateOn(uint16_t());
  else if (Size == 4)
    OperateOn(uint32_t());
  else if (Size == 8)
    OperateOn(uint64_t());
  Values.rip += Code.size();
  return IsKnown;
}

} // namespace mvx::arch
