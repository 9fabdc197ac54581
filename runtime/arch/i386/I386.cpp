//===- I386.cpp - The ABI of i386 -----------------------------------------===//
//
// socketcall and ipc each stand for many calls. glibc makes every call by
// `call *%gs:0x10`, which leads to "int $0x80; ret" in the loader.
//
//===----------------------------------------------------------------------===//

#include "runtime/arch/Arch.h"

#include <asm/ldt.h>
#include <cerrno>
#include <linux/audit.h>
#include <sys/ptrace.h>

namespace mvx::arch {
namespace {

using namespace std::string_view_literals;

/// The call in glibc's syscall(), by which sanitizers make their own.
constexpr auto GenericCall = "\x8b\x44\x24\x14"          // mov 20(%esp), %eax
                             "\x65\xff\x15\x10\0\0\0"sv; // call *%gs:0x10

/// These call rt_sigreturn and sigreturn.
constexpr auto SignalReturn = "\xb8\xad\0\0\0\xcd\x80"sv,
               OldSignalReturn = "\x58\xb8\x77\0\0\0\xcd\x80"sv;

/// struct rt_sigframe and struct sigframe have this many words between their
/// return address and these. The two before the last describe a fault.
constexpr size_t ContextStart = 44, OldContextStart = 5;
constexpr Register Context[] = {
    &Registers::rdi,      &Registers::rsi, &Registers::rbp,
    &Registers::rsp,      &Registers::rbx, &Registers::rdx,
    &Registers::rcx,      &Registers::rax, &Registers::orig_rax,
    &Registers::orig_rax, &Registers::rip};
constexpr Register DwarfRegisters[] = {
    &Registers::rax, &Registers::rcx, &Registers::rdx,
    &Registers::rbx, &Registers::rsp, &Registers::rbp,
    &Registers::rsi, &Registers::rdi, &Registers::rip};
constexpr Register SavedByAgent[] = {
    &Registers::rbx, &Registers::rcx, &Registers::rdx,
    &Registers::rsi, &Registers::rdi, &Registers::rbp,
    &Registers::rax, &Registers::rip, &Registers::rsp};

const char *unpackIpc(const Memory &Source, Arguments &Values) {
  auto [Request, First, Second, Third, Pointer, Fifth] = Values;
  auto Is = [&](const char *Name, const Arguments &Own) {
    Values = Own;
    return Name;
  };
  switch (Request & 0xffff) {
  case 1:
    return Is("semop", {First, Pointer, Second});
  case 2:
    return Is("semget", {First, Second, Third});
  case 3:
    return Is("semctl",
              {First, Second, Third, Source.fetchNumber({Pointer}, 4)});
  case 4:
    return Is("semtimedop", {First, Pointer, Second, Fifth});
  case 11:
    return Is("msgsnd", {First, Pointer, Second, Third});
  case 12:
    // Version 0 points to the buffer's address and the type.
    if (Request >> 16 == 0) {
      Fifth = Source.fetchNumber({Pointer + 4}, 4);
      Pointer = Source.fetchNumber({Pointer}, 4);
    }
    return Is("msgrcv", {First, Pointer, Second, Fifth, Third});
  case 13:
    return Is("msgget", {First, Second});
  case 14:
    return Is("msgctl", {First, Second, Pointer});
  case 21:
    return Is("shmat", {First, Pointer, Second, Third});
  case 22:
    return Is("shmdt", {Pointer});
  case 23:
    return Is("shmget", {First, Second, Third});
  case 24:
    return Is("shmctl", {First, Second, Pointer});
  default:
    return nullptr;
  }
}

const char *unpack(uint64_t Number, const Memory &Source, Arguments &Values) {
  constexpr uint64_t SocketCall = 102, Ipc = 117;
  static constexpr const char *Names[] = {
      nullptr,      "socket",      "bind",        "connect",    "listen",
      "accept",     "getsockname", "getpeername", "socketpair", "send",
      "recv",       "sendto",      "recvfrom",    "shutdown",   "setsockopt",
      "getsockopt", "sendmsg",     "recvmsg",     "accept4",    "recvmmsg",
      "sendmmsg"};
  if (Number == Ipc)
    return unpackIpc(Source, Values);
  uint64_t Request = Values[0];
  if (Number != SocketCall || !Request || Request >= std::size(Names))
    return nullptr;
  Values = Source.fetchArguments({Values[1]}, 4);
  return Names[Request];
}

CallSites findSites(std::string_view Code, const NumberTest &) {
  constexpr auto Call = GenericCall.substr(4);
  CallSites Sites;
  for (size_t At = 0; (At = Code.find(Call, At + Call.size())) != Code.npos;)
    if (!Code.substr(0, At + Call.size()).ends_with(GenericCall))
      Sites.push_back({At});
  return Sites;
}

std::string redirect(const CallSite &Site, uint64_t Address, uint64_t Entry,
                     uint64_t, std::string &) {
  return relative("\x66\x90\xe8", Address + Site.Start, Entry); // nop; call
}

std::string jump(uint64_t From, uint64_t To) {
  return relative("\xe9", From, To);
}

int attempt(long Number, const Arguments &Values) {
  auto [A, B, C, D, E, F] = Values;
  int Result = Number;
  asm volatile("int $0x80"
               : "+a"(Result)
               : "b"(A), "c"(B), "d"(C), "S"(D), "D"(E)
               : "r8", "r9", "r10", "r11", "memory");
  return Result < 0 && Result > -4096 ? -Result : 0;
}

std::vector<uint64_t> enterHandler(Registers &At, const Arguments &Values) {
  // struct rt_sigframe, whose start has room for the arguments.
  std::vector<uint64_t> Words(Values.begin(), Values.end());
  Words.resize(ContextStart);
  Words.insert(Words.end(), {At.rdi, At.rsi, At.rbp, At.rsp, At.rbx, At.rdx,
                             At.rcx, At.rax, 0, 0, At.rip});
  return Words;
}

bool leaveHandler(const Memory &Source, Registers &At) {
  std::string Code = Source.fetch({At.rip}, OldSignalReturn.size());
  size_t Start = Code == OldSignalReturn ? OldContextStart : ContextStart;
  return (Code == OldSignalReturn || Code.starts_with(SignalReturn)) &&
         loadRegisters(Source, At.rsp + Start * 4, 4, Context, At);
}

bool setAgentSegment(pid_t Thread, Registers &At, uint64_t Base) {
  // The last of the three descriptors that a thread has. C libraries take the
  // first.
  constexpr unsigned Entry = 14, UserLevel = 3;
  user_desc Segment = {};
  Segment.entry_number = Entry;
  Segment.base_addr = Base;
  Segment.limit = 0xfffff;
  Segment.seg_32bit = Segment.limit_in_pages = Segment.useable = 1;
  At.fs = Entry * 8 + UserLevel;
  At.fs_base = Base;
  return ptrace(PTRACE_SET_THREAD_AREA, Thread, long(Entry), &Segment) == 0 ||
         errno == ESRCH;
}

uint64_t siteBehindLoader(const Memory &Source, uint64_t Ip, uint64_t Sp) {
  if (Source.fetch({Ip}, 1) != ReturnInstruction)
    return Ip;
  uint64_t Site = Source.fetchNumber({Sp}, 4), Size = GenericCall.size();
  // syscall() has pushed four words.
  return Source.fetch({Site - Size}, Size) == GenericCall
             ? Source.fetchNumber({Sp + 5 * 4}, 4)
             : Site;
}

} // namespace

constexpr Arch ForI386 = {
    .WordSize = 4,
    .Features = Words32 | PackedCalls,
    .AddressLimit = uint64_t(1) << 32,
    .Audit = AUDIT_ARCH_I386,
    .Mode = 0x23,
    .Structures = {{{"@stat", "iihhhh10i8x"},
                    {"@semid64_ds", "5ih2xh2xLLqqlLL"},
                    {"@epoll_event", "ik"},
                    {"@old_uid", "h"}}},
    .LibraryFolder = "/usr/lib32",
    .ArgumentRegisters = {&Registers::rbx, &Registers::rcx, &Registers::rdx,
                          &Registers::rsi, &Registers::rdi, &Registers::rbp},
    .MapCall = "mmap2",
    .MapUnit = 4096,
    .ChildIdArgument = 4,
    .MaskInFrame = 248,
    .MaskInOldFrame = 80,
    .AttachCountOffset = 72,
    .MutexKindOffset = 12,
    .FirstReturnWord = 1,
    .LastReturnWord = 2,
    .CallInstruction = "\xcd\x80",
    .CallLoop = "\xcd\x80\x94\xeb\xfb", // int $0x80; xchg %eax, %esp; jmp
    .SignalReturn = SignalReturn,
    .RandomFunction = "\xf3\x0f\x1e\xfb\x53"    // endbr32; push %ebx
                      "\x50\x89\xe3"            // push %eax; mov %esp, %ebx
                      "\x6a\x04\x59\x31\xd2"    // %ecx = 4; %edx = 0
                      "\xb8\x63\x01\0\0"        // mov $355, %eax
                      "\xcd\x80\x58\x5b\xc3"sv, // int $0x80; pop both; ret
    .Jump = jump,
    .Attempt = attempt,
    .EnterHandler = enterHandler,
    .SetAgentSegment = setAgentSegment,
    .Unpack = unpack,
    .SiteBehindLoader = siteBehindLoader,
    .FindSites = findSites,
    .Redirect = redirect,
    .DwarfRegisters = DwarfRegisters,
    .SavedByAgent = SavedByAgent,
    .LeaveHandler = leaveHandler,
};

} // namespace mvx::arch
