//===- Unrepeatable.cpp - Instructions that cannot be replayed ------------===//

#include "runtime/arch/x86/Unrepeatable.h"
#include "runtime/arch/x86/Decoder.h"

namespace mvx::arch {

std::vector<size_t> findUnrepeatable(std::string_view Code) {
  // All three have this opcode, with the extension 6 or 7 and a register.
  constexpr std::string_view Opcode = "\x0f\xc7";
  constexpr uint8_t LowestOperand = 0xf0;
  std::vector<size_t> Offsets;
  for (size_t At = 0; (At = Code.find(Opcode, At)) != Code.npos; ++At)
    if (loadUnsigned(Code, At + Opcode.size(), 1) >= LowestOperand)
      Offsets.push_back(At);
  return Offsets;
}

const char *nameOfUnrepeatable(std::string_view Code, size_t Offset, Abi In) {
  ZydisDecoder Decoder = decoderFor(wordSize(In));
  ZydisDecodedInstruction Last = {};
  for (size_t At = 0; At <= Offset; At += Last.length)
    if (At >= Code.size() ||
        ZYAN_FAILED(ZydisDecoderDecodeInstruction(&Decoder, nullptr, &Code[At],
                                                  Code.size() - At, &Last)))
      return nullptr;
  switch (Last.mnemonic) {
  case ZYDIS_MNEMONIC_RDRAND:
    return "rdrand";
  case ZYDIS_MNEMONIC_RDSEED:
    return "rdseed";
  case ZYDIS_MNEMONIC_RDPID:
    return "rdpid";
  default:
    return nullptr;
  }
}

} // namespace mvx::arch
