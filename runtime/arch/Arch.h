//===- Arch.h - All that depends on the architecture ------------*- C++ -*-===//
//
// Each ABI has a folder, which fills in one Arch. The ABIs that one host runs
// share their registers and instructions, which are in the family's folder.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_ARCH_ARCH_H
#define MVX_ARCH_ARCH_H

#include "runtime/arch/Abi.h"
#include "runtime/arch/x86/X86.h"

#include <functional>
#include <span>

namespace mvx::arch {

/// The C library that most of the monitor's programs load.
inline constexpr const char *UsualLibc = "/lib/x86_64-linux-gnu/libc.so.6";

/// What a row of the table of calls may depend on.
enum Feature : uint8_t {
  Words64 = 1 << 0,
  Words32 = 1 << 1,
  /// mmap and select take their arguments in registers, or else in memory.
  DirectCalls = 1 << 2,
  PackedCalls = 1 << 3,
};

/// A place in the C library where a call can be led to the agent.
struct CallSite {
  /// The offset of the jump, and the instructions that the trampoline runs.
  uint64_t Start;
  std::string_view Moved = {};
  /// What replaces the bytes after the jump.
  std::string Tail = {};
  /// From the jump to the call's instruction.
  size_t Distance = Moved.size();
};
using CallSites = std::vector<CallSite>;
using NumberTest = std::function<bool(uint64_t)>;

struct Arch {
  unsigned WordSize, Features;
  uint64_t AddressLimit;
  /// How seccomp and ptrace name it, and its value of Registers::mode().
  uint32_t Audit, Mode;

  /// Names and Shapes of the structures that the word size does not determine.
  std::array<std::pair<std::string_view, std::string_view>, 4> Structures;
  /// O_DIRECT, O_LARGEFILE, O_DIRECTORY and O_NOFOLLOW. No other constant that
  /// a call takes differs between the ABIs.
  std::array<uint32_t, 4> OpenFlags = {040000, 0100000, 0200000, 0400000};
  /// Where its C library expects its own files, and where Debian's packages for
  /// cross-compiling put that library.
  std::string_view LibraryFolder, CrossFolder = {};

  std::array<Register, MaxArguments> ArgumentRegisters;
  Register Ip = &Registers::rip, Result = &Registers::rax,
           Number = &Registers::orig_rax;
  /// Has the return address of a function that has just begun. Null if that is
  /// on the stack.
  Register Link = nullptr;
  /// The mmap that has its arguments in registers, and its offset's unit.
  const char *MapCall;
  uint64_t MapUnit;
  /// The argument of clone that points to the child's copy of its ID.
  unsigned ChildIdArgument;
  /// How far above the stack pointer rt_sigreturn and sigreturn find the mask.
  unsigned MaskInFrame, MaskInOldFrame = 0;
  /// The offsets of shm_nattch, and of the kind of a glibc mutex.
  unsigned AttachCountOffset, MutexKindOffset;
  /// The words of the stack that may be the return address of glibc's wrapper.
  unsigned FirstReturnWord = 0, LastReturnWord = 0;
  /// What turns an address into that of its shadow in MSan, by exclusive or.
  uint64_t MsanShadowMask = 0;

  std::string_view CallInstruction;
  /// Makes a call, exchanges its result with the stack pointer, and repeats.
  /// Empty if that would gain nothing.
  std::string_view CallLoop = {};
  /// Calls rt_sigreturn, in the bytes that unwinders know.
  std::string_view SignalReturn;
  /// unsigned Value; getrandom(&Value, 4, 0); return Value;
  std::string_view RandomFunction;

  // These four are null for an ABI that ptrace never sees.
  std::string (*Jump)(uint64_t From, uint64_t To) = nullptr;
  /// Makes a call in the monitor's own process, and returns its error or 0.
  int (*Attempt)(long Number, const Arguments &Values) = nullptr;
  /// Passes Values to a signal handler. Returns the words of a frame that leads
  /// back to At, from after its return address.
  std::vector<uint64_t> (*EnterHandler)(Registers &At,
                                        const Arguments &Values) = nullptr;
  /// Makes the segment by which a thread's agent finds its data start at Base.
  bool (*SetAgentSegment)(pid_t Thread, Registers &At, uint64_t Base) = nullptr;

  /// The call that one such as socketcall stands for, or null. Puts Values in
  /// its order. Null if there are no such calls.
  const char *(*Unpack)(uint64_t Number, const Memory &Source,
                        Arguments &Values) = nullptr;
  /// For a call in the loader, the code that has chosen to make it. Null unless
  /// glibc makes its calls through the loader.
  uint64_t (*SiteBehindLoader)(const Memory &Source, uint64_t Ip,
                               uint64_t Sp) = nullptr;
  /// Whether the call before Ip is in a function that has no frame, and only
  /// tests the result before it returns. syscall() is one. It may be null.
  bool (*EndsBareWrapper)(const Memory &Source, uint64_t Ip) = nullptr;

  CallSites (*FindSites)(std::string_view Code, const NumberTest &IsFrequent);
  /// The bytes that lead a site in the code at Address to the agent's Entry.
  /// Appends its trampoline to Page, which will be at Start.
  std::string (*Redirect)(const CallSite &Site, uint64_t Address,
                          uint64_t Entry, uint64_t Start, std::string &Page);
  /// Page takes this much for each site and once more, within Reach of them.
  uint64_t TrampolineSize = 0, Reach = 0;
  /// The call's instruction that a trampoline's bytes, at Start, stand for.
  uint64_t (*CallOfTrampoline)(std::string_view Code, uint64_t Start) = nullptr;

  // For backtraces.
  /// By their numbers in unwind tables.
  std::span<const Register> DwarfRegisters;
  /// The words at the end of the agent's stack: see agent/Entry.S.
  std::span<const Register> SavedByAgent;
  /// If At is at the code that ends a signal handler, makes it the registers of
  /// the interrupted code, and returns true.
  bool (*LeaveHandler)(const Memory &Source, Registers &At);
};

extern const Arch ForX86_64, ForI386, ForAArch64;

inline const Arch &archOf(Abi Which) {
  return *std::array{&ForX86_64, &ForI386, &ForAArch64}[unsigned(Which)];
}
inline unsigned wordSize(Abi Which) { return archOf(Which).WordSize; }

/// The ABI that has this Value in a Field, or else the native one.
Abi findAbi(uint32_t Arch::*Field, uint32_t Value);

/// Sets the Listed registers from the words at From. False if those cannot be
/// read.
bool loadRegisters(const Memory &Source, uint64_t From, unsigned Word,
                   std::span<const Register> Listed, Registers &At);

/// Whether a thread has come to the invalid address At by a return.
bool hasReturnedHere(const Arch &Machine, const Memory &Source, Registers At);

/// The flags of open, as another ABI spells them.
uint64_t translateFlags(uint64_t Flags, Abi From, Abi To);

} // namespace mvx::arch

#endif // MVX_ARCH_ARCH_H
