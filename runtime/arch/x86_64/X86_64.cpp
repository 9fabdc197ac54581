//===- X86_64.cpp - The ABI of x86-64 -------------------------------------===//
//
// To lead one of glibc's calls to the agent, the instruction *before* `syscall`
// becomes a jump to a trampoline:
//
//     mov $1, %eax     =>   jmp 1f          1: mov $1, %eax
//     syscall            2: syscall            lea 4f(%rip), %r11
//                        3:                    jmp *agent(%rip)
//                                           4: jc 2b
//                                              jmp 3b
//
// So a call that the agent declines is made where it always was, which is where
// signals, cancellation and unwinding expect it.
//
//===----------------------------------------------------------------------===//

#include "runtime/arch/Arch.h"

#include <bit>
#include <cerrno>
#include <emmintrin.h>
#include <linux/audit.h>
#include <optional>
#include <ucontext.h>
#include <unistd.h>

namespace mvx::arch {
namespace {

using namespace std::string_view_literals;

constexpr size_t JumpSize = 5, TrampolineSize = 48;
constexpr auto Syscall = "\x0f\x05"sv;
/// cmp $-4096, %rax
constexpr auto ErrorTest = "\x48\x3d\x00\xf0\xff\xff"sv;
/// lea 6(%rip), %r11
constexpr auto SetReturn = "\x4c\x8d\x1d\x06\0\0\0"sv;
constexpr auto SignalReturn = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv;

/// struct rt_sigframe has this many words between its return address and these.
constexpr size_t ContextStart = 5;
constexpr Register Context[] = {
    &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
    &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15,
    &Registers::rdi, &Registers::rsi, &Registers::rbp, &Registers::rbx,
    &Registers::rdx, &Registers::rax, &Registers::rcx, &Registers::rsp,
    &Registers::rip};
constexpr Register DwarfRegisters[] = {
    &Registers::rax, &Registers::rdx, &Registers::rcx, &Registers::rbx,
    &Registers::rsi, &Registers::rdi, &Registers::rbp, &Registers::rsp,
    &Registers::r8,  &Registers::r9,  &Registers::r10, &Registers::r11,
    &Registers::r12, &Registers::r13, &Registers::r14, &Registers::r15,
    &Registers::rip};
constexpr Register SavedByAgent[] = {
    &Registers::r15, &Registers::r14, &Registers::r13,
    &Registers::r12, &Registers::rbp, &Registers::rbx,
    &Registers::rip, &Registers::rsp, &Registers::rsp};

/// read has only a two-byte instruction to give. But its result is an error
/// exactly if it is negative, and the test for that is three bytes shorter.
std::optional<CallSite> siteOfRead(std::string_view Code, size_t At) {
  constexpr auto Zero = "\x31\xc0"sv;
  std::string_view Branch = Code.substr(At + Syscall.size() + ErrorTest.size());
  // `ja` becomes `js`.
  std::string_view NewBranch = Branch.starts_with("\x77")       ? "\x78"
                               : Branch.starts_with("\x0f\x87") ? "\x0f\x88"
                                                                : "";
  if (Code.substr(At - Zero.size(), Zero.size()) != Zero || NewBranch.empty())
    return std::nullopt;
  return CallSite{At - Zero.size(), Zero,
                  std::string("\x0f\x05\x48\x85\xc0") += NewBranch, JumpSize};
}

/// The site of what may be a `syscall` at offset At.
std::optional<CallSite> findSite(std::string_view Code, size_t At,
                                 const NumberTest &IsFrequent) {
  auto Before = [&](size_t Size) { return Code.substr(At - Size, Size); };
  auto Take = [&](size_t Size) { return CallSite{At - Size, Before(Size)}; };
  auto SetsFrequentNumber = [&](std::string_view Bytes) {
    return Bytes[0] == '\xb8' && IsFrequent(loadUnsigned(Bytes, 1, 4));
  };
  if (SetsFrequentNumber(Before(5)))
    return Take(5);
  // Since glibc 2.41, all cancellable calls share two sites. One takes its
  // number from the stack, and the other is __syscall_cancel_arch.
  std::string_view After = Code.substr(At + Syscall.size());
  if ((Before(5) == "\x48\x8b\x44\x24\x10" && After.starts_with("\x5b\xc3")) ||
      (Before(5) == "\x4c\x89\x5c\x24\x08" && After.starts_with("\xc3")))
    return Take(5);
  // Anything else counts only with the test of the result after it.
  if (!After.starts_with(ErrorTest))
    return std::nullopt;
  // Loads of %edi and %rsi from the stack, and of AT_FDCWD.
  if (SetsFrequentNumber(Before(9)) && Before(4).starts_with("\x8b\x7c\x24"))
    return Take(9);
  if (Before(5).starts_with("\x48\x8b\x74\x24") ||
      Before(5) == "\xbf\x9c\xff\xff\xff")
    return Take(5);
  return siteOfRead(Code, At);
}

CallSites findSites(std::string_view Code, const NumberTest &IsFrequent) {
  constexpr size_t Margin = 16;
  CallSites Sites;
  // A search for the first byte alone would stop far too often.
  for (size_t Block = Margin; Block + 2 * Margin < Code.size();
       Block += Margin) {
    auto Where = [&](size_t Byte) {
      return _mm_movemask_epi8(
          _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i *>(
                             &Code[Block + Byte])),
                         _mm_set1_epi8(Syscall[Byte])));
    };
    for (unsigned Hits = Where(0) & Where(1); Hits; Hits &= Hits - 1)
      if (auto Found =
              findSite(Code, Block + std::countr_zero(Hits), IsFrequent))
        Sites.push_back(*Found);
  }
  return Sites;
}

std::string redirect(const CallSite &Site, uint64_t Address, uint64_t Entry,
                     uint64_t Start, std::string &Page) {
  auto Add = [&](std::string_view Opcode, uint64_t To) {
    Page += relative(Opcode, Start + Page.size(), To);
  };
  if (Page.empty())
    Page = encode(Entry, 8);
  Page.append((TrampolineSize - Page.size() % TrampolineSize) % TrampolineSize,
              '\xcc');
  uint64_t Origin = Address + Site.Start, Call = Origin + Site.Distance;
  std::string Patch = relative("\xe9", Origin, Start + Page.size()) + Site.Tail;
  Page += Site.Moved;
  Page += SetReturn;
  Add("\xff\x25", Start);
  Add("\x0f\x82", Call);
  Add("\xe9", Call + Syscall.size());
  return Patch;
}

uint64_t callOfTrampoline(std::string_view Code, uint64_t Start) {
  // The second of the jumps that follow leads there.
  constexpr size_t TwoJumps = 12;
  size_t At = Code.find(SetReturn);
  if (At == Code.npos)
    return 0;
  At += SetReturn.size() + TwoJumps;
  return Start + At + loadSigned(Code, At - 4, 4);
}

std::string jump(uint64_t, uint64_t To) {
  return std::string("\xff\x25\0\0\0\0"sv) + encode(To, 8); // jmp *0(%rip)
}

int attempt(long Number, const Arguments &Values) {
  auto [A, B, C, D, E, F] = Values;
  return syscall(Number, A, B, C, D, E, F) == -1 ? errno : 0;
}

std::vector<uint64_t> enterHandler(Registers &At, const Arguments &Values) {
  // struct rt_sigframe, up to the instruction pointer.
  std::vector<uint64_t> Words(ContextStart);
  for (Register Next : Context)
    Words.push_back(At.*Next);
  std::tie(At.rdi, At.rsi, At.rdx, At.rcx, At.r8, At.r9) =
      std::tuple_cat(Values);
  return Words;
}

bool leaveHandler(const Memory &Source, Registers &At) {
  return Source.fetch({At.rip}, SignalReturn.size()) == SignalReturn &&
         loadRegisters(Source, At.rsp + ContextStart * 8, 8, Context, At);
}

bool setAgentSegment(pid_t, Registers &At, uint64_t Base) {
  At.gs_base = Base;
  return true;
}

bool endsBareWrapper(const Memory &Source, uint64_t Ip) {
  // cmp $-4095 or $-4096, %rax; a short jump; ret
  std::string Code = Source.fetch({Ip}, 9);
  return Code.size() == 9 && Code.starts_with("\x48\x3d") &&
         Code.compare(3, 3, "\xf0\xff\xff") == 0 && (Code[6] & 0xf0) == 0x70 &&
         Code.ends_with(ReturnInstruction);
}

} // namespace

constexpr Arch ForX86_64 = {
    .WordSize = 8,
    .Features = Words64 | DirectCalls,
    .AddressLimit = uint64_t(1) << 47,
    .Audit = AUDIT_ARCH_X86_64,
    .Mode = 0x33,
    .Structures = {{{"@stat", "qqqi~ii4x10q24x"},
                    {"@semid64_ds", "5ih2xh2xLLq8xq8xlLL"},
                    {"@epoll_event", "ik"},
                    {"@old_uid", "i"}}},
    .LibraryFolder = "/usr/lib/x86_64-linux-gnu",
    .ArgumentRegisters = {&Registers::rdi, &Registers::rsi, &Registers::rdx,
                          &Registers::r10, &Registers::r8, &Registers::r9},
    .MapCall = "mmap",
    .MapUnit = 1,
    .ChildIdArgument = 3,
    .MaskInFrame = offsetof(ucontext_t, uc_sigmask),
    .AttachCountOffset = 88,
    .MutexKindOffset = 16,
    .MsanShadowMask = 0x5000'0000'0000,
    .CallInstruction = Syscall,
    .CallLoop = "\x0f\x05\x48\x94\xeb\xfa", // syscall; xchg %rax, %rsp; jmp
    .SignalReturn = SignalReturn,
    .RandomFunction = "\xf3\x0f\x1e\xfa"     // endbr64
                      "\x50\x48\x89\xe7"     // push %rax; mov %rsp, %rdi
                      "\x6a\x04\x5e\x31\xd2" // %rsi = 4; %edx = 0
                      "\xb8\x3e\x01\0\0"     // mov $318, %eax
                      "\x0f\x05\x58\xc3"sv,  // syscall; pop %rax; ret
    .Jump = jump,
    .Attempt = attempt,
    .EnterHandler = enterHandler,
    .SetAgentSegment = setAgentSegment,
    .EndsBareWrapper = endsBareWrapper,
    .FindSites = findSites,
    .Redirect = redirect,
    .TrampolineSize = TrampolineSize,
    .Reach = 1 << 30,
    .CallOfTrampoline = callOfTrampoline,
    .DwarfRegisters = DwarfRegisters,
    .SavedByAgent = SavedByAgent,
    .LeaveHandler = leaveHandler,
};

} // namespace mvx::arch
