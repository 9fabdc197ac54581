//===- Variant.cpp - One thread of one variant ----------------------------===//

#include "runtime/monitor/Variant.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/FastPath.h"
#include "runtime/monitor/Hooks.h"
#include "runtime/monitor/Image.h"
#include "runtime/monitor/LayoutStart.h"
#include "runtime/monitor/Loading.h"
#include "runtime/syscalls/Layout.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;

/// The monitor's memory in a process: its mvx_process, room for one path at a
/// time, and AT_EXECFN.
constexpr uint64_t ScratchOffset = PageSize,
                   NameOffset = ScratchOffset + PATH_MAX,
                   BlockSize = NameOffset + PATH_MAX;
static_assert(sizeof(mvx_process) <= ScratchOffset);

Variant::Variant(unsigned Index, Tracee Process, std::shared_ptr<Space> Home,
                 const Family &Owner, const Spawner &Lender,
                 const FastPath &Agent)
    : Index(Index), Source(*Owner.Common.Source), Agent(Agent),
      Process(std::move(Process)), Home(std::move(Home)), Owner(Owner),
      Lender(Lender) {
  this->Process.IsFollower = !isLeader();
}

int64_t Variant::mapPrivate(uint64_t Size, int Access) {
  return Process.map({0, Size, uint64_t(Access), MAP_PRIVATE | MAP_ANONYMOUS,
                      uint64_t(-1), 0});
}

bool Variant::placeCode(Remote At, std::string_view Code) {
  return Process.write(At, Code) == Code.size() &&
         Process.inject("mprotect",
                        {At.Value, Code.size(), PROT_READ | PROT_EXEC}) == 0;
}

void Variant::prepareProgram() {
  enterTerritory(*this);
  Remote Stack{Process.sp()};
  Process.plantLoop();
  *Home = {};
  int64_t Block = mapPrivate(BlockSize, PROT_READ | PROT_WRITE);
  if (isError(Block) && Process.isStillStopped())
    fail("cannot map memory in " + name() + ": " + std::strerror(-Block));
  Home->Block = {uint64_t(Block)};
  Home->Scratch = Home->Block + ScratchOffset;
  mvx_process Facts = {};
  Facts.version = MVX_AGENT_VERSION;
  Facts.variant = Index;
  Facts.variants = Source.Members.size();
  Facts.is_linked = bool(Source.Manifest);
  Process.write(Home->Block, bytesOf(Facts));
  if (Source.Manifest)
    Process.inject("prctl", {PR_SET_NAME, stage(baseName(Source.CalledAs))});
  prepareAuxiliaryVector(Stack);
  Agent.install(*this);
  if (!Home->Loader.End)
    endFreeReading(*this);

  // Most executables have no known code, and not to find it loses no check.
  MappedFile Own;
  std::string_view Image = executable(
      Own, Source.Manifest ? MappedFile::Fails : MappedFile::LeavesEmpty);
  Home->Bias = Home->Entry - entryPoint(Image);
  completeImage(*this);
  KnownCode Code = Source.Manifest ? Source.codeOf(Index).movedBy(Home->Bias)
                                   : KnownCode::of(Image).movedBy(Home->Bias);
  adoptRuntime(std::move(Code.Runtime));
  redirectRandomDevice(Code.RandomDevice);
  if (Source.Manifest)
    Home->Images[Source.RealPath] = std::make_shared<Descriptor>(
        openToRead(procPath(Process.pid(), "exe")));
}

std::string_view Variant::executable(MappedFile &Keeper,
                                     MappedFile::Shortage Which) const {
  if (Source.Busy)
    return Source.Members[Index].Image;
  Keeper = MappedFile(openToRead(procPath(Process.pid(), "exe")), Which);
  return Keeper.bytes();
}

void Variant::adoptRuntime(RuntimeCode Code) {
  disableHooks(Process, Code);
  if (Code.AsanReport.End)
    Process.storeNumber(Home->Block + agent::ProcessStateOffset +
                            offsetof(agent::ProcessState, HasShadow),
                        1, sizeof(uint32_t));
  Home->Runtime = std::move(Code);
}

void Variant::redirectRandomDevice(Range Function) {
  using namespace std::string_view_literals;
  // unsigned Value; getrandom(&Value, 4, 0); return Value;
  constexpr auto X86_64 = "\xf3\x0f\x1e\xfa"      // endbr64
                          "\x50\x48\x89\xe7"      // push %rax; mov %rsp, %rdi
                          "\x6a\x04\x5e\x31\xd2"  // %rsi = 4; %edx = 0
                          "\xb8\x3e\x01\0\0"      // mov $318, %eax
                          "\x0f\x05\x58\xc3"sv;   // syscall; pop %rax; ret
  constexpr auto I386 = "\xf3\x0f\x1e\xfb\x53"    // endbr32; push %ebx
                        "\x50\x89\xe3"            // push %eax; mov %esp, %ebx
                        "\x6a\x04\x59\x31\xd2"    // %ecx = 4; %edx = 0
                        "\xb8\x63\x01\0\0"        // mov $355, %eax
                        "\xcd\x80\x58\x5b\xc3"sv; // int $0x80; pop both; ret
  std::string_view Code = Process.abi() == Abi::I386 ? I386 : X86_64;
  if (Function.End - Function.Start >= Code.size())
    Process.patch({Function.Start}, Code);
}

static Range extentOfFileAt(pid_t Pid, uint64_t Start) {
  Range Extent{Start, Start};
  uint64_t Inode = 0;
  for (const Mapping &Next : readMappings(Pid)) {
    if (Next.Start == Start)
      Inode = Next.Inode;
    if (Inode && Next.Inode == Inode)
      Extent.End = Next.End;
  }
  return Extent;
}

void Variant::prepareAuxiliaryVector(Remote Start) {
  unsigned Word = wordSize(Process.abi());
  std::string Stack;
  auto Load = [&](Remote At) -> uint64_t {
    uint64_t Offset = At.Value - Start.Value;
    if (Offset + Word > Stack.size())
      Stack = Process.fetch(Start, 2 * Offset + PageSize);
    return Offset + Word > Stack.size() ? 0 : loadUnsigned(Stack, Offset, Word);
  };

  // The stack has argc, then the arguments and the environment, each ending in
  // a null pointer, then the auxiliary vector.
  Remote At = Start + (Load(Start) + 2) * Word;
  while (Load(At))
    At = At + Word;
  for (At = At + Word; uint64_t Type = Load(At); At = At + 2 * Word) {
    uint64_t Value = Load(At + Word);
    switch (Type) {
    // Without the vDSO, reading a clock is a call like any other.
    case AT_SYSINFO:
    case AT_SYSINFO_EHDR:
      Process.storeNumber(At, AT_IGNORE, Word);
      break;
    // This entry is always there, and always 0.
    case AT_FLAGS:
      Process.storeNumber(At, MVX_AT_PROCESS, Word);
      Process.storeNumber(At + Word, Home->Block.Value, Word);
      break;
    case AT_RANDOM:
      Process.write({Value}, bytesOf(Owner.Common.Random));
      break;
    case AT_EXECFN: {
      std::string Name =
          Source.Manifest ? Source.CalledAs : Source.Members[0].Label;
      Remote Copy = Home->Block + NameOffset;
      Process.write(Copy, Name.substr(0, PATH_MAX - 1));
      Process.storeNumber(At + Word, Copy.Value, Word);
      break;
    }
    case AT_ENTRY:
      Home->Entry = Value;
      break;
    case AT_BASE:
      if (Value)
        Home->Loader = extentOfFileAt(Process.pid(), Value);
      break;
    default:
      break;
    }
  }
}

void Variant::readCall(pid_t Leader) {
  Raw = Process.call();
  Made = decode(Raw.CallAbi, Raw.Number, Raw.Registers, Process);
  // select stops at the end of the descriptor table. Programs rely on that when
  // they pass their limit on descriptors with a plain fd_set.
  if (Made.Entry && Made.Entry->find(Kind::Bits) >= 0 &&
      int(Made.Args[0]) > FD_SETSIZE)
    Made.Args[0] = std::clamp<uint64_t>(readDescriptorTableSize(Leader),
                                        FD_SETSIZE, Made.Args[0]);
  Reduced = reduce(Made, Process);
}

Origin Variant::originOf(uint64_t Address) const {
  if (Home->Loader.contains(Address))
    return Origin::Loader;
  return Home->Runtime.Whole.contains(Address) ? Origin::Runtime
                                               : Origin::Program;
}

/// The 64-bit allocators read the clock through the C library, to know when to
/// give memory back. That call returns to code in the runtime which multiplies
/// by a billion, and which keeps the time right above its return address.
bool Variant::isAllocatorsClock() const {
  constexpr uint64_t MaxFrames = 128, MaxDistance = 32;
  constexpr std::string_view Billion("\x00\xca\x9a\x3b", 4);
  uint64_t Size = Made.Args[1] - Raw.Sp;
  if (!Home->Runtime.Whole.End || Process.abi() != Abi::X86_64 ||
      Size > MaxFrames)
    return false;
  std::string Stack = Process.fetch({Raw.Sp}, Size);
  for (uint64_t At = 0; At + 8 <= Stack.size(); At += 8) {
    uint64_t Word = loadUnsigned(Stack, At, 8);
    if (At == 0 && Home->Libc.contains(Word))
      return false;
    if (Home->Runtime.Whole.contains(Word) && Size - At <= MaxDistance &&
        Process.fetch({Word}, 24).find(Billion) != std::string::npos)
      return true;
  }
  return false;
}

Origin Variant::originOfCall() const {
  uint64_t Site = Raw.Ip;
  bool IsI386 = Process.abi() == Abi::I386;
  unsigned Word = wordSize(Process.abi());
  auto StackWord = [&](unsigned I) {
    return Process.fetchNumber({Raw.Sp + I * Word}, Word);
  };

  // On i386, glibc makes its calls through "int $0x80; ret" in the loader, and
  // runtimes make theirs through glibc's syscall(), which pushes four words:
  //     mov 20(%esp), %eax; call *%gs:16
  if (IsI386 && Home->Loader.contains(Site) &&
      Process.fetch({Site}, 1) == "\xc3") {
    using namespace std::string_view_literals;
    constexpr auto GenericCall = "\x8b\x44\x24\x14\x65\xff\x15\x10\0\0\0"sv;
    Site = StackWord(0);
    if (Process.fetch({Site - GenericCall.size()}, GenericCall.size()) ==
        GenericCall)
      Site = StackWord(5);
  }
  Origin Direct = originOf(Site);
  if (Direct != Origin::Program || !Made.Entry->has(ViaLibc))
    return Direct;

  if (int Fd = Made.Entry->find(Kind::Fd); Fd >= 0) {
    auto Found = Home->OwnFiles.find(Made.Args[Fd]);
    return Found != Home->OwnFiles.end() && Found->second.IsPipe
               ? Origin::Runtime
               : Origin::Program;
  }
  if (Made.Entry->has(Entropy))
    return isAllocatorsClock() ? Origin::Runtime : Origin::Program;
  // The C library's wrapper has no frame, but on i386 may save a register.
  for (unsigned I = IsI386 ? 1 : 0; I != (IsI386 ? 3 : 1); ++I) {
    uint64_t Caller = StackWord(I);
    if (Home->Runtime.Whole.contains(Caller) &&
        std::ranges::none_of(
            Home->Runtime.Interceptors,
            [&](const Range &Code) { return Code.contains(Caller); }))
      return Origin::Runtime;
  }
  return Origin::Program;
}

uint64_t Variant::stage(std::string_view Text) {
  std::string Bytes(Text.substr(0, PATH_MAX - 1));
  Process.write(Home->Scratch, Bytes + '\0');
  return Home->Scratch.Value;
}

int64_t Variant::receive(const Descriptor &File) {
  constexpr size_t ControlSize = CMSG_SPACE(sizeof(int));
  if (!Lender.offer(File))
    return -errno;

  // A msghdr in the variant's word size, followed by its control data.
  unsigned Word = wordSize(Process.abi());
  Remote TheirControl = Home->Scratch + MessageHeader::Words * Word;
  Remote TheirSize = Home->Scratch + MessageHeader::ControlSizeField * Word;
  Process.write(Home->Scratch, std::string(sizeof(msghdr) + ControlSize, '\0'));
  Process.storeNumber({TheirSize.Value - Word}, TheirControl.Value, Word);
  Process.storeNumber(TheirSize, ControlSize, Word);
  int64_t Result =
      Process.inject("recvmsg", {ChannelFd, Home->Scratch.Value, MSG_DONTWAIT});
  if (isError(Result))
    return Result;
  if (!Process.fetchNumber(TheirSize, Word))
    return -EMFILE;
  return Process.fetchNumber(TheirControl + Word + 8, 4);
}

bool Variant::namesOwnExecutable(pid_t Leader) const {
  const Row &Called = *Made.Entry;
  if (!Source.Manifest || !(Called.has(ReadsLink) || Called.has(Follows)))
    return false;
  if (int Flags = Called.find(Kind::Flags);
      Flags >= 0 && (Made.Args[Flags] & AT_SYMLINK_NOFOLLOW))
    return false;
  const std::string *Path = Reduced.text(Called.find(Kind::Path));
  return Path && Path->ends_with("/exe") &&
         (*Path == "/proc/self/exe" || *Path == "/proc/thread-self/exe" ||
          *Path == procPath(Leader, "exe"));
}

int64_t Variant::callOnOriginal() {
  int PathIndex = Made.Entry->find(Kind::Path);
  Arguments Changed = Raw.Registers;
  if (Made.Entry->has(Follows))
    Changed[PathIndex] = stage(Source.RealPath);
  int64_t Result = Process.inject(Raw.Number, Changed);
  if (Made.Entry->has(ReadsLink) && !isError(Result)) {
    std::string Target = Source.RealPath.substr(0, Made.Args[PathIndex + 2]);
    // Leave nothing of the memfd's name behind the end of the path.
    std::string Padded = Target;
    Padded.resize(std::max<size_t>(Result, Target.size()));
    bool Fits =
        Process.write(Made.pointer(PathIndex + 1), Padded) == Padded.size();
    Result = Fits ? int64_t(Target.size()) : -EFAULT;
  }
  Process.finish(Result);
  return Result;
}

} // namespace mvx::monitor
