//===- Loader.cpp - What exec would do for a guest ------------------------===//

#include "runtime/deputy/guest/Loader.h"
#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/container/ElfFile.h"

#include <algorithm>
#include <elf.h>
#include <unistd.h>

namespace mvx::deputy {
namespace {

constexpr uint64_t MiB = 1 << 20, GiB = MiB << 10, NoFile = -1,
                   Private = MAP_PRIVATE | MAP_ANONYMOUS;

uint64_t require(int64_t Result) {
  if (errno = int(-Result); isError(Result))
    failWithErrno("cannot load an AArch64 variant");
  return Result;
}

struct Image {
  Elf64_Ehdr Header = {};
  uint64_t Bias = 0, Headers = 0;
  Range Whole;
};

/// Hint is for one that can be anywhere.
Image mapImage(const Descriptor &File, uint64_t Fd, uint64_t Hint, Core &Caller,
               AddressSpace &Space) {
  MappedFile Contents(File);
  auto Elf = container::ElfFile::parse(Contents.bytes());
  if (!Elf || Elf->Machine != EM_AARCH64)
    fail("a variant or its dynamic loader is no file for AArch64");
  std::erase_if(Elf->Segments,
                [](const auto &Next) { return Next.Type != PT_LOAD; });
  require(Elf->Segments.empty() ? -ENOEXEC : 0);
  uint64_t Low = Elf->Segments.front().Address & -PageSize;
  uint64_t Size = roundToPages(Elf->Segments.back().Address +
                               Elf->Segments.back().Size - Low);
  bool IsFixed = Elf->Type == ET_EXEC;
  uint64_t Start = require(Space.mmap(
      Caller, {IsFixed ? Low : Hint, Size, PROT_NONE,
               Private | (IsFixed ? MAP_FIXED_NOREPLACE : 0), NoFile}));
  Space.munmap(Caller, {Start, Size});

  Image Made{{}, Start - Low, 0, {Start, Start + Size}};
  std::memcpy(&Made.Header, Contents.bytes().data(), sizeof(Made.Header));
  for (const container::ElfSegment &Next : Elf->Segments) {
    uint64_t Access = (Next.Flags & PF_R ? PROT_READ : 0) |
                      (Next.Flags & PF_W ? PROT_WRITE : 0) |
                      (Next.Flags & PF_X ? PROT_EXEC : 0);
    uint64_t At = Made.Bias + Next.Address, Zeros = At & -PageSize;
    uint64_t End = At + Next.Bytes.size();
    if (!Next.Bytes.empty()) {
      uint64_t Offset = Next.Bytes.data() - Contents.bytes().data();
      require(Space.mmap(Caller,
                         {Zeros, End - Zeros, Access, MAP_PRIVATE | MAP_FIXED,
                          Fd, Offset & -PageSize}));
      if (Made.Header.e_phoff - Offset < Next.Bytes.size())
        Made.Headers = At + Made.Header.e_phoff - Offset;
      Zeros = roundToPages(End);
      if (Next.Size > Next.Bytes.size())
        Space.write({End}, std::string(Zeros - End, '\0'));
    }
    if (At + Next.Size > Zeros)
      require(Space.mmap(Caller, {Zeros, At + Next.Size - Zeros, Access,
                                  Private | MAP_FIXED, NoFile}));
  }
  Caller.call("close", {Fd});
  return Made;
}

/// Fills a stack from its top down.
struct StackWriter {
  uint64_t push(std::string_view Bytes) {
    Sp -= Bytes.size();
    require(Space.write({Sp}, Bytes) == Bytes.size() ? 0 : -E2BIG);
    return Sp;
  }

  /// Adds the address of each to Words, and then a null pointer.
  Range push(const link::Strings &All, std::vector<uint64_t> &Words) {
    std::string Joined;
    for (const std::string &Next : All)
      Joined += Next + '\0';
    uint64_t End = Sp, At = push(Joined);
    for (const std::string &Next : All)
      Words.push_back(std::exchange(At, At + Next.size() + 1));
    Words.push_back(0);
    return {Sp, End};
  }

  AddressSpace &Space;
  uint64_t Sp;
};

} // namespace

Loaded load(const Order &Given, Core &Caller, AddressSpace &Space) {
  Image Program = mapImage(Given.Image, Core::ImageFd,
                           randomPage(16 * GiB, 16 * GiB), Caller, Space);
  Space.Heap.Start = Space.Heap.End = randomPage(Program.Whole.End, GiB);

  // Nothing makes it grow, so it has all that its limit allows.
  uint64_t Size = roundToPages(std::clamp(Given.Settings.Stack, MiB, GiB));
  StackWriter Stack{Space,
                    Size + require(Space.mmap(Caller,
                                              {randomPage(324 * GiB, 8 * GiB),
                                               Size, PROT_READ | PROT_WRITE,
                                               Private | MAP_NORESERVE, NoFile},
                                              "[stack]"))};
  Space.patch(
      require(Space.mmap(Caller, {0, PageSize, PROT_READ, Private, NoFile},
                         SignalPage)),
      std::string(arch::aarch64::SignalReturn));
  Image Loader;
  if (Given.Loader)
    Loader = mapImage(Given.Loader, Core::LoaderFd, 0, Caller, Space);

  uint64_t Name = Stack.push(std::string(8, '\0'));
  std::vector<uint64_t> Words = {Given.Arguments.size()}, Variables;
  Bounds Where{Program.Whole, {}, Stack.push(Given.Environment, Variables)};
  Where.Arguments = Stack.push(Given.Arguments, Words);
  Words.insert(Words.end(), Variables.begin(), Variables.end());
  // Floating point and vectors, and nothing that a processor may lack.
  constexpr uint64_t Capabilities = 3;
  // The monitor fills in the name, the IDs and the random bytes.
  // clang-format off
  Words.insert(Words.end(), {
      AT_HWCAP, Capabilities, AT_PAGESZ, PageSize, AT_CLKTCK, 100,
      AT_PHDR, Program.Headers, AT_PHENT, sizeof(Elf64_Phdr),
      AT_PHNUM, Program.Header.e_phnum, AT_BASE, Loader.Bias, AT_FLAGS, 0,
      AT_ENTRY, Program.Bias + Program.Header.e_entry,
      AT_UID, 0, AT_EUID, 0, AT_GID, 0, AT_EGID, 0, AT_SECURE, 0,
      AT_RANDOM, Stack.push(std::string(16, '\0')),
      AT_PLATFORM, Stack.push(std::string("aarch64") + '\0'),
      AT_EXECFN, Name, AT_NULL, 0});
  // clang-format on
  std::string_view Vectors(reinterpret_cast<const char *>(Words.data()),
                           Words.size() * sizeof(uint64_t));
  Stack.Sp -= (Stack.Sp - Vectors.size()) % 16;
  const Image &First = Given.Loader ? Loader : Program;
  return {First.Bias + First.Header.e_entry, Stack.push(Vectors), Where};
}

} // namespace mvx::deputy
