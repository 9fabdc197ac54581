//===- Divert.cpp - Making a tracee run a function instead of its call ----===//
//
// The function is entered as if it were a signal handler: its return address is
// at code for rt_sigreturn, and above that are the registers at the call. An
// unwinder knows that code by its bytes, and so finds the frames beyond.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/trace/Ptrace.h"

#include <sys/mman.h>

namespace mvx::monitor {

using namespace tracing;
using namespace std::string_view_literals;

/// The kernel's struct rt_sigframe after the return address, up to the saved
/// instruction pointer. On i386 its start has room for the arguments.
static std::vector<uint64_t> frameFor(Abi Which, const Registers &At,
                                      const Arguments &Values) {
  constexpr size_t WordsBefore64 = 5, WordsBefore32 = 44;
  std::vector<uint64_t> Words;
  if (Which == Abi::X86_64) {
    Words.resize(WordsBefore64);
    Words.insert(Words.end(), {At.r8, At.r9, At.r10, At.r11, At.r12, At.r13,
                               At.r14, At.r15, At.rdi, At.rsi, At.rbp, At.rbx,
                               At.rdx, At.rax, At.rcx, At.rsp, At.rip});
    return Words;
  }
  Words.assign(Values.begin(), Values.end());
  Words.resize(WordsBefore32);
  Words.insert(Words.end(), {At.rdi, At.rsi, At.rbp, At.rsp, At.rbx, At.rdx,
                             At.rcx, At.rax, 0, 0, At.rip});
  return Words;
}

void Tracee::divert(uint64_t Function, const Arguments &Values) {
  constexpr uint64_t RedZone = 128, Alignment = 16;
  Registers At = registers();
  uint64_t Return = map({0, PageSize, PROT_READ | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0});
  finish(0);
  // An unwinder also looks up the byte before a return address.
  Return += Alignment;
  if (!fetch({Return}, 1).empty())
    patch({Return}, OwnAbi == Abi::I386 ? "\xb8\xad\0\0\0\xcd\x80"sv
                                        : "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv);

  unsigned Word = syscalls::wordSize(OwnAbi);
  std::string Frame(bytesOf(Return).substr(0, Word));
  for (uint64_t Value : frameFor(OwnAbi, At, Values))
    Frame += bytesOf(Value).substr(0, Word);
  At.rsp = (At.rsp - RedZone - Frame.size()) / Alignment * Alignment - Word;
  write({At.rsp}, Frame);
  if (OwnAbi == Abi::X86_64) {
    loadCall(At, 0, Values);
    At.rcx = At.r10;
  }
  At.rip = Function;
  At.orig_rax = NoCall;
  setRegisters(At);
}

} // namespace mvx::monitor
