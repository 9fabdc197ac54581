//===- Sweep.cpp - Decoding code from end to end --------------------------===//

#include "runtime/arch/x86/Sweep.h"
#include "runtime/arch/Arch.h"
#include "runtime/arch/x86/Decoder.h"

#include <Zydis/Formatter.h>
#include <algorithm>
#include <optional>
#include <utility>

namespace mvx::arch {

using Instruction = ZydisDecodedInstruction;

/// Without its operands and attributes, which is much quicker.
static std::optional<Instruction> decodeFirst(std::string_view Code, Abi In) {
  ZydisDecoder Decoder = decoderFor(wordSize(In));
  ZydisDecoderEnableMode(&Decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
  Instruction Found;
  if (Code.empty() || ZYAN_FAILED(ZydisDecoderDecodeInstruction(
                          &Decoder, nullptr, &Code[0], Code.size(), &Found)))
    return std::nullopt;
  return Found;
}

/// Whether it is of the kind that data decodes to, and programs have no use
/// for: two zeros, input and output, segments, decimal arithmetic and the like.
static bool isOdd(const Instruction &Next) {
  using namespace std::string_view_literals;
  constexpr auto Opcodes = "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x6c"
                           "\x6d\x6e\x6f\x9a\xc8\xca\xcb\xce\xcf\xd4\xd5\xd6"
                           "\xd7\xe4\xe5\xe6\xe7\xea\xec\xed\xee\xef\xf1\xf5"
                           "\xfa\xfb"sv;
  if (Next.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
      Next.opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
    return false;
  return Opcodes.find(char(Next.opcode)) != Opcodes.npos ||
         (Next.opcode == 0 && Next.length == 2 && !Next.raw.modrm.mod &&
          !Next.raw.modrm.reg && !Next.raw.modrm.rm);
}

static bool isPadding(const Instruction &Next) {
  // Assemblers pad 32-bit code with `lea 0(%esi), %esi` and `mov %esi, %esi`.
  const auto &Form = Next.raw.modrm;
  bool Is32Bit = Next.machine_mode != ZYDIS_MACHINE_MODE_LONG_64;
  uint8_t Base = Form.rm == 4 && Form.mod != 3 ? Next.raw.sib.base : Form.rm;
  return Next.mnemonic == ZYDIS_MNEMONIC_NOP ||
         Next.mnemonic == ZYDIS_MNEMONIC_INT3 ||
         (Is32Bit && Form.reg == Base && !Next.raw.disp.value &&
          (Next.mnemonic == ZYDIS_MNEMONIC_LEA ||
           (Next.opcode == 0x89 && Form.mod == 3)));
}

static bool neverFallsThrough(const Instruction &Next) {
  return Next.mnemonic == ZYDIS_MNEMONIC_RET ||
         Next.mnemonic == ZYDIS_MNEMONIC_JMP ||
         Next.mnemonic == ZYDIS_MNEMONIC_UD2 ||
         Next.mnemonic == ZYDIS_MNEMONIC_HLT;
}

static bool entersKernel(const Instruction &Next) {
  return Next.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
         Next.mnemonic == ZYDIS_MNEMONIC_SYSENTER ||
         Next.mnemonic == ZYDIS_MNEMONIC_INT;
}

/// End is the address after the instruction.
static void noteReferences(const Instruction &Next, uint64_t End,
                           std::vector<uint64_t> &To) {
  const auto &Raw = Next.raw;
  bool IsRelative = Next.machine_mode == ZYDIS_MACHINE_MODE_LONG_64 &&
                    Raw.modrm.mod == 0 && Raw.modrm.rm == 5;
  if (Raw.disp.size >= 32)
    To.push_back(Raw.disp.value + (IsRelative ? End : 0));
  if (Raw.imm[0].size >= 32 && !Raw.imm[0].is_relative)
    To.push_back(Raw.imm[0].value.u);
}

Sweep::Sweep(std::string_view Code, uint64_t Address, Abi In)
    : Tags(Code.size()) {
  std::vector<size_t> Targets;
  bool IsApart = false;
  for (size_t At = 0; At != Code.size();) {
    std::optional<Instruction> Next = decodeFirst(Code.substr(At), In);
    IsPlausible &= Next && !isOdd(*Next);
    Tags[At] |= Start;
    if (!Next) {
      IsPadding = false;
      ++At;
      continue;
    }
    if (!isPadding(*Next)) {
      Tags[At] |= std::exchange(IsApart, neverFallsThrough(*Next)) ? Apart : 0;
      IsClosed = IsApart || Next->mnemonic == ZYDIS_MNEMONIC_CALL ||
                 entersKernel(*Next);
      IsPadding = false;
    } else if (IsApart) {
      std::fill_n(&Tags[At], Next->length, Unreached);
      Tags[At] |= Start;
    }
    At += Next->length;
    noteReferences(*Next, Address + At, References);
    const auto &Operand = Next->raw.imm[0];
    if (size_t To = At + Operand.value.s;
        Operand.is_relative && To < Code.size()) {
      bool IsCall = Next->mnemonic == ZYDIS_MNEMONIC_CALL;
      FindsItself |= IsCall && To == At;
      Tags[To] |= IsCall ? Called : 0;
      Targets.push_back(To);
    }
  }

  // glibc branches over a lock prefix.
  constexpr char Lock = '\xf0';
  std::vector<bool> IsTarget(Code.size());
  for (size_t To : Targets) {
    IsPlausible &= (Tags[To] & Start) || Code[To - 1] == Lock;
    IsTarget[To] = true;
  }
  bool IsReached = true;
  for (size_t At = 0; At != Code.size(); ++At) {
    IsReached = IsTarget[At] || (IsReached && !(Tags[At] & Apart));
    Tags[At] |= IsReached ? 0 : Unreached;
  }
}

bool mayRefer(std::string_view Code, uint64_t Address, Abi In,
              const std::function<bool(uint64_t)> &IsWanted) {
  // A displacement from the next instruction follows this ModRM byte.
  constexpr uint8_t Mask = 0xc7, Relative = 0x05;
  for (size_t At = 1; At + 4 <= Code.size(); ++At) {
    bool IsRelative = In == Abi::X86_64 && (Code[At - 1] & Mask) == Relative;
    if (!IsRelative && Address > UINT32_MAX)
      continue;
    int64_t Value = loadSigned(Code, At, 4);
    if (IsWanted(IsRelative ? Address + At + 4 + Value : uint32_t(Value)))
      return true;
  }
  return false;
}

unsigned sizeOfInstruction(std::string_view Code, Abi In) {
  std::optional<Instruction> First = decodeFirst(Code, In);
  return First ? First->length : 0;
}

bool entersKernel(std::string_view Code, Abi In) {
  std::optional<Instruction> First = decodeFirst(Code, In);
  return First && entersKernel(*First);
}

bool endsInCall(std::string_view Code, Abi In) {
  for (; !Code.empty(); Code.remove_prefix(1))
    if (std::optional<Instruction> Last = decodeFirst(Code, In);
        Last && Last->length == Code.size() &&
        Last->mnemonic == ZYDIS_MNEMONIC_CALL)
      return true;
  return false;
}

using OperandList = ZydisDecodedOperand[ZYDIS_MAX_OPERAND_COUNT];

static bool decodeInFull(std::string_view Code, Abi In, Instruction &First,
                         OperandList &Operands) {
  ZydisDecoder Decoder = decoderFor(wordSize(In));
  return !Code.empty() &&
         ZYAN_SUCCESS(ZydisDecoderDecodeFull(&Decoder, &Code[0], Code.size(),
                                             &First, Operands));
}

bool storesTo(std::string_view Code, Abi In) {
  Instruction First;
  OperandList Operands;
  return decodeInFull(Code, In, First, Operands) &&
         std::none_of(Operands, Operands + First.operand_count,
                      [](const ZydisDecodedOperand &Next) {
                        return Next.type == ZYDIS_OPERAND_TYPE_MEMORY &&
                               !(Next.actions &
                                 ZYDIS_OPERAND_ACTION_MASK_WRITE);
                      });
}

std::string disassemble(std::string_view Code, uint64_t Address, Abi In) {
  Instruction First;
  OperandList Operands;
  ZydisFormatter Formatter;
  ZydisFormatterInit(&Formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&Formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
                            ZYAN_FALSE);
  char Text[256];
  if (!decodeInFull(Code, In, First, Operands) ||
      ZYAN_FAILED(ZydisFormatterFormatInstruction(
          &Formatter, &First, Operands, First.operand_count_visible, Text,
          sizeof(Text), Address, nullptr)))
    return "(no instruction)";
  return Text;
}

} // namespace mvx::arch
