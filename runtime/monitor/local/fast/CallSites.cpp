//===- CallSites.cpp - Leading glibc's calls to the agent -----------------===//
//
// Changing the library's instructions puts the agent beneath the sanitizers'
// interceptors, and reaches calls that go through no symbol. On x86-64 the
// instruction *before* `syscall` becomes a jump to a trampoline:
//
//     mov $1, %eax     =>   jmp 1f          1: mov $1, %eax
//     syscall            2: syscall            lea 4f(%rip), %r11
//                        3:                    jmp *agent(%rip)
//                                           4: jc 2b
//                                              jmp 3b
//
// So a call that the agent declines is made where it always was, which is where
// signals, cancellation and unwinding expect it. A site that is not recognised
// stays as it is, and its calls go to the monitor.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Shape.h"

#include <bit>
#include <emmintrin.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using namespace std::string_view_literals;
using syscalls::loadUnsigned;

constexpr size_t JumpSize = 5;
constexpr auto Syscall = "\x0f\x05"sv;
/// cmp $-4096, %rax
constexpr auto ErrorTest = "\x48\x3d\x00\xf0\xff\xff"sv;

/// An instruction whose last four bytes are the distance from its end to To.
std::string relative(std::string_view Opcode, uint64_t At, uint64_t To) {
  return std::string(Opcode) +
         std::string(bytesOf(uint32_t(To - (At + Opcode.size() + 4))));
}

struct Site {
  /// The offset of the jump, and the instructions that the trampoline runs.
  uint64_t Start;
  std::string_view Moved = {};
  /// What replaces the bytes after the jump.
  std::string Tail = {};
  /// From the jump to the `syscall`.
  size_t Distance = Moved.size();
};

/// read has only a two-byte instruction to give. But its result is an error
/// exactly if it is negative, and the test for that is three bytes shorter.
std::optional<Site> siteOfRead(std::string_view Code, size_t At) {
  constexpr auto Zero = "\x31\xc0"sv;
  std::string_view Branch = Code.substr(At + Syscall.size() + ErrorTest.size());
  // `ja` becomes `js`.
  std::string_view NewBranch = Branch.starts_with("\x77")       ? "\x78"
                               : Branch.starts_with("\x0f\x87") ? "\x0f\x88"
                                                                : "";
  if (Code.substr(At - Zero.size(), Zero.size()) != Zero || NewBranch.empty())
    return std::nullopt;
  return Site{At - Zero.size(), Zero,
              std::string("\x0f\x05\x48\x85\xc0") += NewBranch, JumpSize};
}

/// The site of what may be a `syscall` at offset At.
std::optional<Site> findSite(std::string_view Code, size_t At,
                             const agent::RuleIndex &Rules) {
  auto Before = [&](size_t Size) { return Code.substr(At - Size, Size); };
  auto Take = [&](size_t Size) { return Site{At - Size, Before(Size)}; };
  auto SetsFrequentNumber = [&](std::string_view Bytes) {
    uint64_t Number = loadUnsigned(Bytes, 1, 4);
    return Bytes[0] == '\xb8' && Number < agent::NumberLimit &&
           Rules.First[Number];
  };
  if (SetsFrequentNumber(Before(5)))
    return Take(5);
  // Anything else counts only with the test of the result after it.
  if (!Code.substr(At + Syscall.size()).starts_with(ErrorTest))
    return std::nullopt;
  // Loads of %edi and %rsi from the stack, and of AT_FDCWD.
  if (SetsFrequentNumber(Before(9)) && Before(4).starts_with("\x8b\x7c\x24"))
    return Take(9);
  if (Before(5).starts_with("\x48\x8b\x74\x24") ||
      Before(5) == "\xbf\x9c\xff\xff\xff")
    return Take(5);
  return siteOfRead(Code, At);
}

/// The code of a C library, and the offsets of its sites in that.
struct Library {
  FileVersion Version;
  MappedFile File;
  std::string_view Code;
  uint64_t Address = 0;
  std::vector<Site> Sites;
};

/// Writes Patches[I] at site I, with one write for each run of close sites.
void apply(const std::vector<std::string> &Patches, const Library &Libc,
           Tracee &Process, uint64_t Address) {
  // Writing to this is quicker than ptrace, but can be forbidden.
  Descriptor Memory(
      open(procPath(Process.pid(), "mem").c_str(), O_WRONLY | O_CLOEXEC));
  for (size_t First = 0, Last = 0; First != Patches.size(); First = Last) {
    uint64_t Start = Libc.Sites[First].Start;
    std::string Run;
    for (; Last != Patches.size() &&
           Libc.Sites[Last].Start < Start + Run.size() + PageSize;
         ++Last) {
      uint64_t At = Libc.Sites[Last].Start, End = Start + Run.size();
      if (At > End)
        Run += Libc.Code.substr(End, At - End);
      Run.replace(At - Start, Run.npos, Patches[Last]);
    }
    if (pwrite(Memory.get(), Run.data(), Run.size(), Address + Start) !=
        ssize_t(Run.size()))
      for (size_t I = First; I != Last; ++I)
        Process.patch({Address + Libc.Sites[I].Start}, Patches[I]);
  }
}

std::vector<Site> findSites64(std::string_view Code,
                              const agent::RuleIndex &Rules) {
  constexpr size_t Margin = 16;
  std::vector<Site> Sites;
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
      if (auto Found = findSite(Code, Block + std::countr_zero(Hits), Rules))
        Sites.push_back(*Found);
  }
  return Sites;
}

/// Every call is `call *%gs:0x10`. That in syscall() is left alone, because the
/// sanitizers make their own calls through it.
std::vector<Site> findSites32(std::string_view Code) {
  constexpr auto Call = "\x65\xff\x15\x10\0\0\0"sv;
  constexpr auto NumberFromStack = "\x8b\x44\x24\x14"sv;
  std::vector<Site> Sites;
  for (size_t At = 0; (At = Code.find(Call, At + Call.size())) != Code.npos;)
    if (!Code.substr(0, At).ends_with(NumberFromStack))
      Sites.push_back({At});
  return Sites;
}

/// All variants and most programs of a run load the same C library, so the last
/// answer is kept.
const Library &study(const Descriptor &File, const FastPath &Agent) {
  static Library Last;
  struct stat Status = {};
  fstat(File.get(), &Status);
  if (Last.Version == versionOf(Status))
    return Last;

  Last = {versionOf(Status), MappedFile(File), {}, 0, {}};
  auto Elf = container::ElfFile::parse(Last.File.bytes());
  if (const auto *Text = Elf ? Elf->findSection(".text") : nullptr) {
    Last.Code = Text->Bytes;
    Last.Address = Text->Address;
    Last.Sites = Elf->Is64Bit ? findSites64(Last.Code, Agent.rules(Abi::X86_64))
                              : findSites32(Last.Code);
  }
  return Last;
}

void redirect64(Variant &V, const Library &Libc, uint64_t Address) {
  const std::vector<Site> &Sites = Libc.Sites;
  constexpr size_t TrampolineSize = 48;
  constexpr uint64_t Reach = 1 << 30;
  uint64_t Size = (Sites.size() + 1) * TrampolineSize;
  uint64_t Start = V.mapPrivate(Size, PROT_READ | PROT_WRITE);
  if (Start - Address + Reach >= 2 * Reach) {
    V.Process.inject("munmap", {Start, Size});
    return;
  }
  std::string Page(
      bytesOf(V.Home->Agent.Start + V.Agent.landmarks(Abi::X86_64).Entry));
  std::vector<std::string> Patches;
  for (const Site &Next : Sites) {
    auto Add = [&](std::string_view Opcode, uint64_t To) {
      Page += relative(Opcode, Start + Page.size(), To);
    };
    Page.resize((Patches.size() + 1) * TrampolineSize, '\xcc');
    uint64_t Origin = Address + Next.Start, Call = Origin + Next.Distance;
    Patches.push_back(relative("\xe9", Origin, Start + Page.size()) +
                      Next.Tail);
    Page += Next.Moved;
    Page += "\x4c\x8d\x1d\x06\0\0\0"sv;
    Add("\xff\x25", Start);
    Add("\x0f\x82", Call);
    Add("\xe9", Call + Syscall.size());
  }
  if (!V.placeCode({Start}, Page))
    return;
  V.Home->Trampolines = {Start, Start + Size};
  apply(Patches, Libc, V.Process, Address);
}

void redirect32(Variant &V, const Library &Libc, uint64_t Address) {
  constexpr auto Nop = "\x66\x90"sv;
  uint64_t Entry = V.Home->Agent.Start + V.Agent.landmarks(Abi::I386).LibcEntry;
  std::vector<std::string> Patches;
  Patches.reserve(Libc.Sites.size());
  for (const Site &Next : Libc.Sites)
    Patches.push_back(
        std::string(Nop) +
        relative("\xe8", Address + Next.Start + Nop.size(), Entry));
  apply(Patches, Libc, V.Process, Address);
}

} // namespace

void studyUsualLibc(const FastPath &Agent) {
  study(openToRead("/lib/x86_64-linux-gnu/libc.so.6"), Agent);
}

void redirectCallSites(Variant &V, const Descriptor &File, uint64_t Bias,
                       Range Mapped) {
  if (!V.Home->Agent.End)
    return;
  const Library &Libc = study(File, V.Agent);
  if (!Libc.Sites.empty() && Mapped.contains(Bias + Libc.Address))
    (V.Process.abi() == Abi::I386 ? redirect32
                                  : redirect64)(V, Libc, Bias + Libc.Address);
}

} // namespace mvx::monitor
