//===- FastPath.cpp - Putting the agent into variants ---------------------===//

#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/abi/layout.h"
#include "runtime/syscalls/Outputs.h"

#include <sys/mman.h>
#include <sys/random.h>

#define MVX_EMBED(NAME, FILE)                                                  \
  asm(".pushsection .rodata\n.balign 64\n" #NAME ":\n.incbin \"" FILE          \
      "\"\n.popsection");                                                      \
  extern "C" const mvx::agent::Landmarks NAME

MVX_EMBED(MvxAgent64, MVX_AGENT_FOLDER "/agent-64.bin");
MVX_EMBED(MvxAgent32, MVX_AGENT_FOLDER "/agent-32.bin");
MVX_EMBED(MvxAgentArm, MVX_AGENT_FOLDER "/agent-arm.bin");

namespace mvx::monitor {

/// A random page in a range that every sanitizer leaves to the program, and
/// that is variant 0's with layout diversity.
static uint64_t chooseAddress(Abi Which, const Program &First) {
  constexpr uint64_t RoomForAgent = 256 << 10;
  abi::AddressRange Within = abi::gateZone(wordSize(Which) == 4);
  // Other 32-bit programs are better off with nothing so close to null.
  if (wordSize(Which) == 4 &&
      !(First.Manifest && abi::hasLayout(*First.Manifest)))
    Within = {0x4000'0000, 0x5000'0000};
  Within.End -= RoomForAgent;
  uint64_t Random;
  if (getrandom(&Random, sizeof(Random), 0) != sizeof(Random))
    failWithErrno("cannot get random bytes");
  return (Within.Start + Random % (Within.End - Within.Start)) / PageSize *
         PageSize;
}

// A trace must show every call.
FastPath::FastPath(Lockstep Mode, bool IsTracing, const Program &First,
                   Threading Threads, agent::Batching Policy)
    : IsOn(Mode != Lockstep::Isolated && !IsTracing), Mode(Mode),
      Threads(Threads), Policy(IsOn ? Policy : agent::Batching::Never) {
  for (Abi Which : arch::Abis) {
    Addresses[unsigned(Which)] = chooseAddress(Which, First);
    GateEnds[unsigned(Which)] =
        Addresses[unsigned(Which)] + landmarks(Which).GateEnd;
  }
}

const agent::Landmarks &FastPath::landmarks(Abi Which) const {
  return *std::array{&MvxAgent64, &MvxAgent32, &MvxAgentArm}[unsigned(Which)];
}

const std::string &FastPath::imageFor(Abi Which, Abi Leaders) const {
  std::string &Image = Images[unsigned(Which)][unsigned(Leaders)];
  const agent::Landmarks &Code = landmarks(Which);
  if (Image.empty())
    Image = std::string(reinterpret_cast<const char *>(&Code), Code.Rules) +
            compileRules(Which, Mode, Leaders);
  return Image;
}

const agent::RuleIndex &FastPath::rules(Abi Which) const {
  return *reinterpret_cast<const agent::RuleIndex *>(
      &imageFor(Which, Which)[landmarks(Which).Rules]);
}

const agent::Rule *FastPath::rule(Abi Which, unsigned Number) const {
  const agent::RuleIndex &All = rules(Which);
  size_t Size =
      imageFor(Which, Which).size() - landmarks(Which).Rules - sizeof(All);
  return Number && Number < Size / sizeof(agent::Rule) ? &All[Number] : nullptr;
}

void FastPath::install(Variant &V) const {
  if (!IsOn && !offersTurns())
    return;
  Abi Which = V.Process.abi();
  const std::string &Image =
      imageFor(Which, V.Source.isMixed() ? V.Source.Members[0].Machine : Which);
  if (const auto &Build = V.Source.Manifest;
      V.isLeader() && Build && abi::hasLayout(*Build) &&
      !abi::territoryOf(*Build, 0).holds(Addresses[unsigned(Which)],
                                         Image.size()))
    return;
  // MemoryDenyWriteExecute would not let it become executable later.
  constexpr uint64_t Access = PROT_READ | PROT_EXEC;
  int64_t Start =
      V.isLeader()
          ? V.Process.map({Addresses[unsigned(Which)], Image.size(), Access,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
                           uint64_t(-1), 0})
          : V.mapPrivate(Image.size(), Access);
  if (syscalls::isError(Start))
    return;
  V.Process.patch({uint64_t(Start)}, Image);
  V.Home->Agent = {uint64_t(Start), Start + Image.size()};
  auto SetEntry = [&](size_t Offset) {
    V.Process.storeNumber(V.Home->Block + Offset,
                          Start + landmarks(Which).Entry, sizeof(uint64_t));
  };
  if (IsOn)
    SetEntry(offsetof(mvx_process, fast_call));
  if (offersTurns())
    SetEntry(offsetof(mvx_process, turn_call));
}

} // namespace mvx::monitor
