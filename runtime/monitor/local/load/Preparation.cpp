//===- Preparation.cpp - What a new program gets from the monitor ---------===//

#include "runtime/monitor/local/load/Preparation.h"
#include "runtime/monitor/local/Hooks.h"
#include "runtime/monitor/local/far/FarStart.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/local/layout/NewProcess.h"
#include "runtime/monitor/local/layout/Relocation.h"
#include "runtime/monitor/local/load/Generators.h"
#include "runtime/monitor/local/load/Image.h"
#include "runtime/monitor/local/load/Loading.h"
#include "runtime/monitor/trace/Lane.h"
#include "runtime/syscalls/Shape.h"

#include <climits>
#include <cstring>
#include <elf.h>
#include <sys/prctl.h>

namespace mvx::monitor {

using namespace syscalls;

/// The monitor's memory in a process: its mvx_process, room for one path at a
/// time, AT_EXECFN, and a follower's command line.
constexpr uint64_t ScratchOffset = PageSize,
                   NameOffset = ScratchOffset + PATH_MAX,
                   TitleOffset = NameOffset + PATH_MAX,
                   BlockSize = TitleOffset + PageSize;
static_assert(sizeof(mvx_process) <= ScratchOffset);

void adoptRuntime(Variant &V, RuntimeCode Code) {
  disableHooks(V.Process, Code);
  if (Code.AsanReport.End)
    V.tellAgent(offsetof(agent::ProcessState, HasShadow));
  V.Home->Runtime = std::move(Code);
}

void redirectRandomDevice(Variant &V, Range Function) {
  std::string_view Code = V.Process.arch().RandomFunction;
  if (Function.End - Function.Start >= Code.size())
    V.Process.patch({Function.Start}, Code);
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

/// Type is one of the auxiliary vector's four.
static uint64_t leadersId(const Variant &V, uint64_t Type) {
  std::vector<uint64_t> Ids =
      readStatusLine(V.ProcessId, Type < AT_GID ? "Uid" : "Gid");
  Ids.resize(2);
  return Ids[Type == AT_EUID || Type == AT_EGID];
}

static void prepareAuxiliaryVector(Variant &V, Remote Start,
                                   const Family::Heritage &Common) {
  unsigned Word = wordSize(V.Process.abi());
  std::string Stack;
  auto Load = [&](Remote At) -> uint64_t {
    uint64_t Offset = At.Value - Start.Value;
    if (Offset + Word > Stack.size())
      Stack = V.Process.fetch(Start, 2 * Offset + PageSize);
    return Offset + Word > Stack.size() ? 0 : loadUnsigned(Stack, Offset, Word);
  };

  // The stack has argc, then the arguments and the environment, each ending in
  // a null pointer, then the auxiliary vector.
  Remote At = Start + (Load(Start) + 2) * Word;
  while (Load(At))
    At = At + Word;
  Remote Vector = At + Word;
  for (At = Vector; uint64_t Type = Load(At); At = At + 2 * Word) {
    uint64_t Value = Load(At + Word);
    switch (Type) {
    // Without the vDSO, reading a clock is a call like any other.
    case AT_SYSINFO:
    case AT_SYSINFO_EHDR:
      V.Process.storeNumber(At, AT_IGNORE, Word);
      break;
    // This entry is always there, and always 0.
    case AT_FLAGS:
      V.Process.storeNumber(At, MVX_AT_PROCESS, Word);
      V.Process.storeNumber(At + Word, V.Home->Block.Value, Word);
      break;
    case AT_RANDOM:
      V.Process.write({Value}, bytesOf(Common.Random));
      break;
    case AT_EXECFN: {
      std::string Name =
          V.Source.Manifest ? V.Source.CalledAs : V.Source.Members[0].Label;
      Remote Copy = V.Home->Block + NameOffset;
      V.Process.write(Copy, Name.substr(0, PATH_MAX - 1));
      V.Process.storeNumber(At + Word, Copy.Value, Word);
      break;
    }
    case AT_UID:
    case AT_EUID:
    case AT_GID:
    case AT_EGID:
      if (V.Far)
        V.Process.storeNumber(At + Word, leadersId(V, Type), Word);
      break;
    case AT_SECURE:
      if (V.Source.IsSecure)
        V.Process.storeNumber(At + Word, 1, Word);
      break;
    case AT_ENTRY:
      V.Home->Entry = Value;
      break;
    case AT_BASE:
      if (Value)
        V.Home->Loader = extentOfFileAt(V.Process.pid(), Value);
      break;
    default:
      break;
    }
  }
  V.Home->AuxiliaryVector =
      V.Process.fetch(Vector, At.Value + 2 * Word - Vector.Value);
}

/// To ps and pidof, only the leader is the program.
static void giveName(Variant &V) {
  constexpr size_t MaxName = 15;
  std::string Name = baseName(V.Source.Manifest ? V.Source.CalledAs
                                                : V.Source.Members[0].Label);
  if (V.isLeader()) {
    if (V.Source.Manifest)
      V.Process.inject("prctl", {PR_SET_NAME, V.stage(Name)});
    return;
  }
  std::string Number = std::to_string(V.Index);
  V.Process.inject(
      "prctl",
      {PR_SET_NAME,
       V.stage(Name.substr(0, MaxName - 1 - Number.size()) + ':' + Number)});
  if (V.Far || !canSetBounds())
    return;
  std::string Title =
      "mvx-variant-" + Number + '\0' + readProcFile(V.Process.pid(), "cmdline");
  Title = Title.substr(0, std::min(Title.size(), PageSize) - 1) + '\0';
  prctl_mm_map Bounds = readBounds(V.Process.pid());
  Bounds.arg_start = V.Home->Block.Value + TitleOffset;
  Bounds.arg_end = Bounds.arg_start + Title.size();
  V.Process.write({Bounds.arg_start}, Title);
  V.Process.write(V.Home->Scratch, bytesOf(Bounds));
  V.Process.inject("prctl", {PR_SET_MM, PR_SET_MM_MAP, V.Home->Scratch.Value,
                             sizeof(Bounds), 0});
}

void prepareProgram(Variant &V, const Family::Heritage &Common, size_t Count) {
  enterTerritory(V);
  if (Common.Zone)
    Common.Zone->enter(V);
  Remote Stack{V.Process.sp()};
  V.Process.plantLoop();
  *V.Home = {};
  int64_t Block = V.mapPrivate(BlockSize, PROT_READ | PROT_WRITE);
  if (isError(Block) && V.Process.isStillStopped())
    fail("cannot map memory in " + V.name() + ": " + std::strerror(-Block));
  V.Home->Block = {uint64_t(Block)};
  V.Home->Scratch = V.Home->Block + ScratchOffset;
  if (int64_t Result = V.isLeader() ? barLane(V.Process, V.Home->Scratch) : 0;
      Result != 0 && V.isPresent())
    fail("cannot install a seccomp filter in " + V.name() + ": " +
         std::strerror(-Result));
  mvx_process Facts = {};
  Facts.version = MVX_AGENT_VERSION;
  Facts.variant = V.Index;
  Facts.variants = Count;
  Facts.is_linked = bool(V.Source.Manifest);
  V.Process.write(V.Home->Block, bytesOf(Facts));
  giveName(V);
  V.Home->IgnoresEnvironment = Common.IgnoresEnvironment;
  prepareAuxiliaryVector(V, Stack, Common);
  if (Common.Zone)
    Common.Zone->announce(V);
  V.Agent.install(V);
  if (!V.Home->Loader.End)
    endFreeReading(V);

  MappedFile Own;
  std::string_view Image = V.executable(Own);
  V.Home->Bias = V.Home->Entry - entryPoint(Image);
  if (V.Far)
    completeFarImage(V, Image);
  else
    completeImage(V);
  KnownCode Code = V.Source.Manifest
                       ? V.Source.codeOf(V.Index).movedBy(V.Home->Bias)
                       : KnownCode::of(Image).movedBy(V.Home->Bias);
  adoptRuntime(V, std::move(Code.Runtime));
  redirectRandomDevice(V, Code.RandomDevice);
  wrapGenerators(V, Image, V.Home->Bias);
  // An AArch64 variant cannot run the x86 code that the leader would need.
  if (Common.IsEncrypted && V.Process.abi() != Abi::AArch64) {
    uint64_t Site = V.mapPrivate(PageSize, PROT_READ | PROT_EXEC);
    if (isError(Site) && V.isPresent())
      fail("cannot map memory in " + V.name() + ": " + std::strerror(-Site));
    V.Process.plantCall(Site);
    V.Home->Cache = std::make_shared<CodeCache>(Site);
  }
  if (V.Source.RunsInPlace && V.isLeader())
    V.Home->Images[V.Source.RealPath] = std::move(V.Source.LeadersImage);
  else if (V.Source.Manifest && !V.Far)
    V.Home->Images[V.Source.RealPath] = std::make_shared<Descriptor>(
        openToRead(procPath(V.Process.pid(), "exe")));
}

} // namespace mvx::monitor
