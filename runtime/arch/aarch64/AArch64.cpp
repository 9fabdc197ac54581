//===- AArch64.cpp - The ABI of AArch64 -----------------------------------===//
//
// Its quirks: a call's result replaces its first argument, and it changes no
// other register. Four flags of open have each other's values. Calls that have
// a newer form, such as open and poll, do not exist.
//
// Such a variant is always a guest (runtime/deputy/guest), in which every `svc`
// is a trap. To lead one of glibc's calls to the agent, the instruction before
// it becomes a branch, as on x86-64:
//
//     mov x8, #64    =>   b 1f          1: mov x8, #64
//     svc #0           2: svc #0           stp x16, x30, [sp, #-16]!
//                      3:                  ldr x16, agent; blr x16
//                                          cbnz x16, 4f
//                                          ldp x16, x30, [sp], #16; b 3b
//                                       4: ldp x16, x30, [sp], #16; b 2b
//
//===----------------------------------------------------------------------===//

#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/arch/Arch.h"

#include <linux/audit.h>

namespace mvx::arch {
namespace {

using namespace aarch64;
using R = Registers;

constexpr size_t InstructionSize = 4, TrampolineSize = 36;

constexpr Register Numbered[] = {
    &R::x0,  &R::x1,  &R::x2,  &R::x3,  &R::x4,  &R::x5,  &R::x6,
    &R::x7,  &R::x8,  &R::x9,  &R::x10, &R::x11, &R::x12, &R::x13,
    &R::x14, &R::x15, &R::x16, &R::x17, &R::x18, &R::x19, &R::x20,
    &R::x21, &R::x22, &R::x23, &R::x24, &R::x25, &R::x26, &R::x27,
    &R::x28, &R::x29, &R::x30, &R::xsp, &R::pc};
constexpr Register SavedByAgent[] = {
    &R::x19, &R::x20, &R::x21, &R::x22, &R::x23, &R::x24, &R::x25, &R::x26,
    &R::x27, &R::x28, &R::x29, &R::x30, &R::x17, &R::pc,  &R::x16, &R::xsp};

/// Whether an instruction does the same at any address.
bool canBeMoved(uint32_t Code) {
  bool Branches = (Code >> 26 & 7) == 5, TakesAddress = (Code >> 24 & 31) == 16;
  return !Branches && !TakesAddress && (Code & 0x3b00'0000) != 0x1800'0000;
}

/// The number that one of the instructions before At puts in x8.
uint64_t numberBefore(std::string_view Code, size_t At) {
  constexpr uint32_t MoveToX8 = 0x5280'0008, Fixed = 0x7fe0'001f;
  constexpr size_t Reach = 8 * InstructionSize;
  for (size_t Back = InstructionSize; Back <= std::min(At, Reach);
       Back += InstructionSize)
    if (uint32_t Word = loadUnsigned(Code, At - Back, InstructionSize);
        (Word & Fixed) == MoveToX8)
      return Word >> 5 & 0xffff;
  return NoCall;
}

CallSites findSites(std::string_view Code, const NumberTest &IsFrequent) {
  CallSites Sites;
  for (size_t At = InstructionSize; At < Code.size(); At += InstructionSize)
    if (size_t Start = At - InstructionSize;
        Code.substr(At).starts_with(Svc) &&
        canBeMoved(loadUnsigned(Code, Start, InstructionSize)) &&
        IsFrequent(numberBefore(Code, At)))
      Sites.push_back({Start, Code.substr(Start, InstructionSize)});
  return Sites;
}

std::string branch(uint64_t From, uint64_t To) {
  return encode(0x1400'0000 | ((To - From) / InstructionSize & 0x3ff'ffff),
                InstructionSize);
}

std::string redirect(const CallSite &Site, uint64_t Address, uint64_t Entry,
                     uint64_t Start, std::string &Page) {
  constexpr uint32_t Push = 0xa9bf'7bf0, Pop = 0xa8c1'7bf0, Load = 0x5800'0010,
                     Enter = 0xd63f'0200, SkipTwoIfDeclined = 0xb500'0070;
  auto Add = [&](uint32_t Code) { Page += encode(Code, InstructionSize); };
  if (Page.empty())
    (Page = encode(Entry, 8)).resize(TrampolineSize);
  uint64_t Origin = Address + Site.Start, Call = Origin + Site.Distance;
  std::string Patch = branch(Origin, Start + Page.size());
  Page += Site.Moved;
  Add(Push);
  Add(Load | (-Page.size() / InstructionSize & 0x7'ffff) << 5);
  Add(Enter);
  Add(SkipTwoIfDeclined);
  for (uint64_t Target : {Call + InstructionSize, Call}) {
    Add(Pop);
    Page += branch(Start + Page.size(), Target);
  }
  return Patch;
}

uint64_t callOfTrampoline(std::string_view Code, uint64_t Start) {
  constexpr size_t Last = TrampolineSize - InstructionSize;
  auto Distance = int32_t(loadUnsigned(Code, Last, InstructionSize) << 6) >> 4;
  return Start + Last + Distance;
}

bool leaveHandler(const Memory &Source, Registers &At) {
  return Source.fetch({At.pc}, SignalReturn.size()) == SignalReturn &&
         loadRegisters(Source, At.xsp + InfoSize + RegistersInContext, 8,
                       Numbered, At);
}

} // namespace

constexpr Arch ForAArch64 = {
    .WordSize = 8,
    .Features = Words64 | DirectCalls,
    .AddressLimit = uint64_t(1) << 48,
    .Audit = AUDIT_ARCH_AARCH64,
    .Mode = ArmRegisters::Mode,
    .Structures = {{{"@stat", "qq4iq8xqi4x7q8x"},
                    {"@semid64_ds", "5ih2xh2xLLqqlLL"},
                    {"@epoll_event", "i4xk"},
                    {"@old_uid", "i"}}},
    .OpenFlags = {0200000, 0400000, 040000, 0100000},
    .LibraryFolder = "/usr/lib/aarch64-linux-gnu",
    .CrossFolder = "/usr/aarch64-linux-gnu",
    .ArgumentRegisters = {&R::orig_x0, &R::x1, &R::x2, &R::x3, &R::x4, &R::x5},
    .Ip = &R::pc,
    .Result = &R::x0,
    .Number = &R::syscallno,
    .Link = &R::x30,
    .MapCall = "mmap",
    .MapUnit = 1,
    .ChildIdArgument = 4,
    .MaskInFrame = InfoSize + MaskInContext,
    .AttachCountOffset = 88,
    .MutexKindOffset = 16,
    .CallInstruction = CallTrap,
    .SignalReturn = SignalReturn,
    .RandomFunction = "\xe0\x43\0\xd1\x81\0\x80\xd2"   // x0 = sp - 16; x1 = 4
                      "\x02\0\x80\xd2\xc8\x22\x80\xd2" // x2 = 0; x8 = 278
                      "\x01\0\0\0"                     // the call
                      "\xe0\x03\x5f\xb8\xc0\x03\x5f\xd6"sv, // w0 = those; ret
    .FindSites = findSites,
    .Redirect = redirect,
    .TrampolineSize = TrampolineSize,
    .Reach = 1 << 26,
    .CallOfTrampoline = callOfTrampoline,
    .DwarfRegisters = std::span(Numbered).first(std::size(Numbered) - 1),
    .SavedByAgent = SavedByAgent,
    .LeaveHandler = leaveHandler,
};

} // namespace mvx::arch
