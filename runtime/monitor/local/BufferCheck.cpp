//===- BufferCheck.cpp - A call's buffers, and a sanitizer's shadow -------===//

#include "runtime/monitor/local/BufferCheck.h"
#include "runtime/agent/Shadow.h"
#include "runtime/monitor/os/UnwindTable.h"
#include "runtime/support/PrivateCall.h"
#include "runtime/syscalls/Buffers.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Shape.h"

#include <algorithm>

namespace mvx::monitor {

using namespace syscalls;

/// Of shadow, read at once.
constexpr uint64_t ChunkSize = 64 << 10;

static std::optional<Remote> findPoisoned(const Tracee &Process, Extent Where) {
  using agent::GranuleSize;
  uint64_t Limit = Process.arch().AddressLimit;
  uint64_t At = Where.Start.Value, End = std::min(At + Where.Size, Limit);
  while (At < End) {
    uint64_t Skipped = At % GranuleSize;
    std::string Shadow = Process.fetch(
        {agent::shadowOf(At, wordSize(Process.abi()))},
        std::min((Skipped + End - At - 1) / GranuleSize + 1, ChunkSize));
    if (Shadow.empty())
      break;
    uint64_t Size = std::min(End - At, Shadow.size() * GranuleSize - Skipped);
    uint64_t Good = agent::countAddressable(Shadow.data(), At, Size);
    if (Good != Size)
      return Remote{At + Good};
    At += Size;
  }
  return std::nullopt;
}

/// MSan has a byte of shadow for each byte, with a bit set for each that is
/// uninitialised.
static Remote msanShadowOf(const Tracee &Process, Remote Address) {
  return {Address.Value ^ Process.arch().MsanShadowMask};
}

static bool isInitialized(const Tracee &Process, Extent Where) {
  for (uint64_t Done = 0; Done < Where.Size; Done += ChunkSize) {
    std::string Shadow =
        Process.fetch(msanShadowOf(Process, Where.Start + Done),
                      std::min(Where.Size - Done, ChunkSize));
    if (Shadow.find_first_not_of('\0') != Shadow.npos)
      return false;
    if (Shadow.size() != ChunkSize)
      break;
  }
  return true;
}

static bool isInBareWrapper(const Variant &V) {
  auto *IsEnd = V.Process.arch().EndsBareWrapper;
  return IsEnd && V.Home->Libc.contains(V.Raw.Ip) && IsEnd(V.Process, V.Raw.Ip);
}

/// The code that has chosen the arguments of V's call, or 0 if that may be the
/// C library.
static uint64_t directCaller(const Variant &V) {
  uint64_t Site = isInBareWrapper(V)
                      ? V.Process.fetchNumber({V.Raw.Sp}, sizeof(uint64_t))
                      : V.Raw.Ip;
  return V.Home->Libc.contains(Site) || V.originOf(Site) != Origin::Program
             ? 0
             : Site;
}

/// Whether code is in the executable, or in a library's share.
static bool isInstrumented(const Variant &V, uint64_t Code) {
  MappedFile File;
  return isLoaded(V.executable(File), Code - V.Home->Bias) ||
         std::ranges::any_of(
             readMappings(V.Process.pid()), [&](const Mapping &Next) {
               return Next.contains(Code) && Next.Path.starts_with("/memfd:");
             });
}

/// The registers of the code that called the C library, if V's call is made in
/// that library and its unwind tables lead out of it.
static std::optional<arch::Registers> leaveLibc(const Variant &V) {
  std::vector<Mapping> Mappings = V.mappings();
  auto Code = std::ranges::find_if(
      Mappings, [&](const Mapping &Next) { return Next.contains(V.Raw.Ip); });
  if (Code == Mappings.end() || !V.Home->Libc.contains(V.Raw.Ip))
    return std::nullopt;
  MappedFile File(openToRead(Code->Path));
  std::optional<uint64_t> Own =
      addressOfOffset(File.bytes(), V.Raw.Ip - Code->Start + Code->Offset);
  if (!Own)
    return std::nullopt;
  UnwindTable Table(File.bytes());
  FrameState Frame{V.Process.arch(), V.Process, V.Process.registers()};
  arch::Registers &At = Frame.Values;
  At.ip() = V.Raw.Ip;
  At.sp() = V.Raw.Sp;
  for (uint64_t Bias = V.Raw.Ip - *Own; V.Home->Libc.contains(At.ip());)
    if (uint64_t Below = At.sp();
        Table.step(At.ip() - 1 - Bias, Frame) != UnwindTable::Called ||
        At.sp() <= Below)
      return std::nullopt;
  return At;
}

/// Whether V's call is for an interceptor, which was given the stack's Buffer.
static bool isInInterceptedWrapper(const Variant &V, Remote Buffer) {
  auto IsInterceptor = [&](uint64_t Address) {
    return std::ranges::any_of(V.Home->Runtime.Interceptors, [&](Range Code) {
      return Code.contains(Address);
    });
  };
  if (std::optional<arch::Registers> Caller = leaveLibc(V))
    return IsInterceptor(Caller->ip()) && Buffer.Value >= Caller->sp();
  // Then look for a return address right above a small wrapper's frame.
  constexpr unsigned MostWords = 16;
  unsigned Word = wordSize(V.Process.abi());
  std::string Stack = V.Process.fetch({V.Raw.Sp}, MostWords * Word);
  for (size_t At = 0; At < Stack.size(); At += Word)
    if (IsInterceptor(loadUnsigned(Stack, At, Word)))
      return true;
  return false;
}

/// Cancellation unwinds frames without clearing their red zones. The C library
/// may then have a buffer of its own there, for a destructor or a handler.
static bool mayBeAbandoned(const Variant &V, Remote Poisoned) {
  // glibc catches this signal from the first pthread_cancel on.
  constexpr int CancelSignal = 32;
  pid_t Pid = V.Process.pid();
  return (readSignalSets(Pid).Caught & signalBit(CancelSignal)) &&
         !directCaller(V) &&
         std::ranges::any_of(readMappings(Pid),
                             [&](const Mapping &Next) {
                               return Next.contains(V.Raw.Sp) &&
                                      Next.contains(Poisoned.Value);
                             }) &&
         !isInInterceptedWrapper(V, Poisoned);
}

static void noteBadArgument(Variant &V, unsigned Argument) {
  V.BadArgument = Argument;
  V.BadCall = callName(V.Asked.Reduced);
  V.BadCallFiles = V.descriptorsOfCall();
}

static const Access *findUninitialized(const Variant &V,
                                       const std::vector<Access> &All) {
  auto Found = std::ranges::find_if(All, [&](const Access &Next) {
    return Next.Use == Access::Sent && !isInitialized(V.Process, Next.Where);
  });
  return Found == All.end() ? nullptr : &*Found;
}

static bool checkForAsan(Variant &V) {
  for (const auto &[Where, Use, Argument] : findAccesses(V.Made, V.Process)) {
    std::optional<Remote> Bad = findPoisoned(V.Process, Where);
    if (!Bad || mayBeAbandoned(V, *Bad))
      continue;
    if (V.originOfCall() != Origin::Program)
      return false;
    noteBadArgument(V, Argument);
    // The report's first frame is at the call's instruction.
    V.Process.divert(V.Home->Runtime.AsanReport.Start,
                     {V.Raw.Ip, 0, V.Raw.Sp, Bad->Value, Use == Access::Written,
                      Where.Size});
    return true;
  }
  return false;
}

static bool checkForMsan(Variant &V) {
  uint64_t Caller = directCaller(V);
  if (!Caller)
    return false;
  std::vector<Access> All = findAccesses(V.Made, V.Process);
  const Access *Bad = findUninitialized(V, All);
  if (!Bad || !isInstrumented(V, Caller))
    return false;
  noteBadArgument(V, Bad->Argument);
  uint64_t Check = V.Home->Runtime.MsanCheck.Start;
  Arguments Values = {Bad->Where.Start.Value, Bad->Where.Size};
  if (!isInBareWrapper(V)) {
    V.Process.divert(Check, Values);
    return true;
  }
  // As a tail call, so that the report starts at the wrapper's caller.
  V.Process.setArguments(Values);
  V.Process.skip(0);
  V.Process.jump(Check);
  return true;
}

bool divertBadCall(Variant &V) {
  // The code that writes a profile is not instrumented.
  if (V.Source.Manifest && V.Source.Manifest->Training &&
      V.Raw.Registers[5] == MVX_PRIVATE_CALL_MARK)
    return false;
  if (V.Home->Runtime.AsanReport.End)
    return checkForAsan(V);
  return V.Home->Runtime.MsanCheck.End && checkForMsan(V);
}

namespace {
/// A write to this changes the shadow instead of the memory.
class Initializer final : public Memory {
public:
  explicit Initializer(Tracee &Process) : Process(Process) {}

  size_t read(Remote From, char *To, size_t Size) const override {
    return Process.read(From, To, Size);
  }
  size_t write(Remote To, std::string_view Bytes) override {
    return Process.write(msanShadowOf(Process, To),
                         std::string(Bytes.size(), '\0'));
  }

private:
  Tracee &Process;
};
} // namespace

void markOutputsInitialized(Variant &V, int64_t Result) {
  if (!V.Home->Runtime.MsanCheck.End || !directCaller(V))
    return;
  Initializer Shadow(V.Process);
  deliver(V.reply(Result), V.Made, Shadow);
}

} // namespace mvx::monitor
