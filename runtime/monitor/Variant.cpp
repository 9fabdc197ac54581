//===- Variant.cpp - One variant of the program ---------------------------===//

#include "runtime/monitor/Variant.h"
#include "runtime/syscalls/Layout.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;

/// The scratch memory has room for one path at a time, then for AT_EXECFN.
constexpr uint64_t ScratchSize = 2 * PATH_MAX;

Variant::Variant(unsigned Index, pid_t Pid, Descriptor Channel,
                 const Program &Source)
    : Index(Index), Source(Source), Process(Pid), Channel(std::move(Channel)) {}

std::string Variant::name() const {
  const std::string &Label = Source.Members[Index].Label;
  return "variant " + std::to_string(Index) +
         (Label.empty() ? "" : " (" + escape(Label) + ')');
}

int Variant::awaitExec() {
  // Until then the process runs the monitor's own code.
  for (;;) {
    Stop Why = Process.wait();
    switch (Why.Kind) {
    case Stop::End:
      return ESRCH;
    case Stop::Exec:
      prepareProgram();
      return 0;
    case Stop::Boundary:
      if (int64_t Result = Process.result(); isError(Result))
        return -Result;
      Process.resume();
      break;
    case Stop::Call:
      Process.resumeToResult();
      break;
    case Stop::Suspended:
      Process.listen();
      break;
    default:
      Process.resume(Why.Kind == Stop::Signal && isLeader() ? Why.SignalNumber
                                                            : 0);
    }
  }
}

void Variant::prepareProgram() {
  Process.enterNewProgram();
  unsigned Word = wordSize(Process.abi());
  // The stack has argc, then the arguments and the environment, each ending in
  // a null pointer, then the auxiliary vector.
  Remote At{Process.sp()};
  At = At + (Process.fetchNumber(At, Word) + 2) * Word;
  while (Process.fetchNumber(At, Word))
    At = At + Word;

  int64_t Page = Process.inject(Process.abi() == Abi::I386 ? "mmap2" : "mmap",
                                {0, ScratchSize, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0});
  Scratch = {isError(Page) ? 0 : uint64_t(Page)};
  if (Source.Manifest)
    Process.inject("prctl", {PR_SET_NAME, stage(baseName(Source.CalledAs))});
  Process.finish(0);
  prepareAuxiliaryVector(At + Word);

  OwnFiles.clear();
  Descriptor Executable = openToRead(procPath(Process.pid(), "exe"));
  MappedFile File(Executable);
  uint64_t Bias = Entry - entryPoint(File.bytes());
  Runtime = findRuntime(File.bytes(), Bias);
  redirectRandomDevice(File.bytes(), Bias);
  if (Source.Manifest)
    Images[Source.RealPath] = std::move(Executable);
}

void Variant::redirectRandomDevice(std::string_view File, uint64_t Bias) {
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
  Range Function = findFunction(File, "_ZNSt13random_device9_M_getvalEv");
  if (Function.End - Function.Start >= Code.size())
    Process.patch({Bias + Function.Start}, Code);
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

void Variant::prepareAuxiliaryVector(Remote At) {
  constexpr size_t RandomSize = 16;
  unsigned Word = wordSize(Process.abi());
  Loader = {};
  for (; uint64_t Type = Process.fetchNumber(At, Word); At = At + 2 * Word) {
    uint64_t Value = Process.fetchNumber(At + Word, Word);
    switch (Type) {
    case AT_SYSINFO:
    case AT_SYSINFO_EHDR:
      // Without the vDSO, reading a clock is a call like any other.
      Process.storeNumber(At, AT_IGNORE, Word);
      break;
    case AT_RANDOM:
      // The monitor's bytes are as fresh as any, and the same for all.
      Process.write({Value}, {reinterpret_cast<char *>(getauxval(AT_RANDOM)),
                              RandomSize});
      break;
    case AT_EXECFN: {
      std::string Name =
          Source.Manifest ? Source.CalledAs : Source.Members[0].Path;
      Process.write(Scratch + PATH_MAX, Name.substr(0, PATH_MAX - 1));
      Process.storeNumber(At + Word, Scratch.Value + PATH_MAX, Word);
      break;
    }
    case AT_ENTRY:
      Entry = Value;
      break;
    case AT_BASE:
      if (Value)
        Loader = extentOfFileAt(Process.pid(), Value);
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
  if (Loader.contains(Address))
    return Origin::Loader;
  return Runtime.Whole.contains(Address) ? Origin::Runtime : Origin::Program;
}

/// The 64-bit allocators read the clock through the C library, to know when to
/// give memory back. That call returns to code in the runtime which multiplies
/// by a billion, and which keeps the time right above its return address.
bool Variant::isAllocatorsClock() const {
  constexpr uint64_t MaxFrames = 128, MaxDistance = 32;
  constexpr std::string_view Billion("\x00\xca\x9a\x3b", 4);
  uint64_t Size = Made.Args[1] - Raw.Sp;
  if (!Runtime.Whole.End || Process.abi() != Abi::X86_64 || Size > MaxFrames)
    return false;
  std::string Stack = Process.fetch({Raw.Sp}, Size);
  for (uint64_t At = 0; At + 8 <= Stack.size(); At += 8) {
    uint64_t Word = loadUnsigned(Stack, At, 8);
    if (At == 0 && Libc.contains(Word))
      return false;
    if (Runtime.Whole.contains(Word) && Size - At <= MaxDistance &&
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
  if (IsI386 && Loader.contains(Site) && Process.fetch({Site}, 1) == "\xc3") {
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
    auto Found = OwnFiles.find(Made.Args[Fd]);
    return Found != OwnFiles.end() && Found->second.IsPipe ? Origin::Runtime
                                                           : Origin::Program;
  }
  if (Made.Entry->has(Entropy))
    return isAllocatorsClock() ? Origin::Runtime : Origin::Program;
  // The C library's wrapper has no frame, but on i386 may save a register.
  for (unsigned I = IsI386 ? 1 : 0; I != (IsI386 ? 3 : 1); ++I) {
    uint64_t Caller = StackWord(I);
    if (Runtime.Whole.contains(Caller) &&
        std::ranges::none_of(Runtime.Interceptors, [&](const Range &Code) {
          return Code.contains(Caller);
        }))
      return Origin::Runtime;
  }
  return Origin::Program;
}

uint64_t Variant::stage(std::string_view Text) {
  std::string Bytes(Text.substr(0, PATH_MAX - 1));
  Process.write(Scratch, Bytes + '\0');
  return Scratch.Value;
}

int64_t Variant::receive(const Descriptor &File) {
  union {
    cmsghdr Header;
    char Bytes[CMSG_SPACE(sizeof(int))];
  } Control = {};
  Control.Header.cmsg_len = CMSG_LEN(sizeof(int));
  Control.Header.cmsg_level = SOL_SOCKET;
  Control.Header.cmsg_type = SCM_RIGHTS;
  int Fd = File.get();
  std::memcpy(CMSG_DATA(&Control.Header), &Fd, sizeof(Fd));
  msghdr Datagram = {};
  Datagram.msg_control = &Control;
  Datagram.msg_controllen = sizeof(Control);
  if (sendmsg(Channel.get(), &Datagram, MSG_NOSIGNAL) < 0)
    return -errno;

  // The same header in the variant's word size, followed by its control data.
  unsigned Word = wordSize(Process.abi());
  Remote TheirControl = Scratch + MessageHeader::Words * Word;
  Remote TheirSize = Scratch + MessageHeader::ControlSizeField * Word;
  Process.write(Scratch, std::string(sizeof(Datagram) + sizeof(Control), '\0'));
  Process.storeNumber({TheirSize.Value - Word}, TheirControl.Value, Word);
  Process.storeNumber(TheirSize, sizeof(Control), Word);
  int64_t Result =
      Process.inject("recvmsg", {ChannelFd, Scratch.Value, MSG_DONTWAIT});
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
