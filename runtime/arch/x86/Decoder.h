//===- Decoder.h - Zydis, set up for a word size ----------------*- C++ -*-===//

#ifndef MVX_ARCH_X86_DECODER_H
#define MVX_ARCH_X86_DECODER_H

#include <Zydis/Decoder.h>

namespace mvx::arch {

inline ZydisDecoder decoderFor(unsigned WordSize) {
  ZydisDecoder Decoder;
  if (WordSize == 4)
    ZydisDecoderInit(&Decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                     ZYDIS_STACK_WIDTH_32);
  else
    ZydisDecoderInit(&Decoder, ZYDIS_MACHINE_MODE_LONG_64,
                     ZYDIS_STACK_WIDTH_64);
  return Decoder;
}

} // namespace mvx::arch

#endif // MVX_ARCH_X86_DECODER_H
