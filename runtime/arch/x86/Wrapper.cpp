//===- Wrapper.cpp - Meeting the monitor after a function -----------------===//

#include "runtime/arch/x86/Wrapper.h"
#include "runtime/abi/agent.h"
#include "runtime/arch/x86/Decoder.h"

namespace mvx::arch {

/// The wrapper, up to the copied instructions, which must follow it.
static std::string wrapperFor(unsigned Word, uint32_t Reason) {
  std::string Before, Between, Meet, Mark = encode(MVX_MEET_MARK + Reason, 4);
  if (Word == 8) {
    Before = "\x56\x52\xff\x74\x24\x18"; // push %rsi, %rdx and argument 7
    Between = "\x5a\x5a\x5e";            // pop %rdx, %rdx and %rsi
    Meet = "\x50\xbf" + Mark +           // push %rax; mov $Mark, %edi
           "\xb8" + encode(MVX_MEET_CALL_X86_64, 4) +
           "\x0f\x05\x58"; // syscall; pop %rax
  } else {
    for (unsigned I = 0; I != 7; ++I)
      Before += "\xff\x74\x24\x1c"; // push 28(%esp)
    Between = "\x83\xc4\x1c";       // add $28, %esp
    Meet = "\x50\x53\xbb" + Mark +  // push %eax, %ebx; mov $Mark, %ebx
           "\x8b\x4c\x24\x10"       // mov 16(%esp), %ecx
           "\x8b\x54\x24\x14"       // mov 20(%esp), %edx
           "\xb8" +
           encode(MVX_MEET_CALL_I386, 4) +
           "\xcd\x80\x5b\x58"; // int $0x80; pop %ebx, %eax
  }
  std::string After = Between + "\x85\xc0\x7e" + // test %eax, %eax; jle
                      encode(Meet.size(), 1) + Meet +
                      std::string(ReturnInstruction);
  return Before + "\xe8" + encode(After.size(), 4) + After;
}

unsigned depthOfWrapper(const Memory &Source, uint64_t Ip, unsigned Word) {
  std::string Whole = wrapperFor(Word, MVX_MEET_RANDOM);
  auto IsAt = [&](size_t Offset) {
    return Source.fetch({Ip - Offset}, Whole.size()) == Whole;
  };
  constexpr size_t CallSize = 5;
  if (IsAt(Whole.find('\xe8') + CallSize))
    return Word == 8 ? 3 : 7;
  // After the meeting, each byte but the last pops a word.
  unsigned Saved = Word == 8 ? 1 : 2;
  return IsAt(Whole.size() - 1 - Saved) ? Saved : 0;
}

std::optional<Wrapping> wrapFunction(const Arch &Machine, std::string_view Code,
                                     uint64_t Address, uint64_t Start,
                                     uint32_t Reason) {
  Wrapping Made{Machine.Jump(Address, Start),
                wrapperFor(Machine.WordSize, Reason)};
  ZydisDecoder Decoder = decoderFor(Machine.WordSize);
  size_t Moved = 0;
  std::optional<uint64_t> Callee;
  while (Moved < Made.Patch.size()) {
    std::string_view Rest = Code.substr(Moved);
    ZydisDecodedInstruction Next;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(
            &Decoder, nullptr, Rest.data(), Rest.size(), &Next)))
      return std::nullopt;
    Moved += Next.length;
    if (Machine.WordSize == 4 && Rest.starts_with('\xe8')) {
      // That is how i386 code learns its address, so the call must return to
      // its old place. It is as long as the jump, so that place is intact.
      Callee = Address + Moved + loadSigned(Rest, 1, 4);
      Made.Wrapper += '\x68' + encode(Address + Moved, 4); // push
    } else if ((Next.attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
               Next.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
      return std::nullopt;
    } else {
      Made.Wrapper += Rest.substr(0, Next.length);
    }
  }
  Made.Wrapper += Machine.Jump(Start + Made.Wrapper.size(),
                               Callee.value_or(Address + Moved));
  return Made;
}

} // namespace mvx::arch
