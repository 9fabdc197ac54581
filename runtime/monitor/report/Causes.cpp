//===- Causes.cpp - Harmless reasons for an alarm -------------------------===//

#include "runtime/monitor/report/Causes.h"
#include "runtime/agent/Shadow.h"
#include "runtime/arch/x86/Sweep.h"
#include "runtime/arch/x86/Unrepeatable.h"
#include "runtime/monitor/local/load/Generators.h"
#include "runtime/monitor/report/Resemblance.h"
#include "runtime/monitor/report/Symbolize.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <set>

namespace mvx::monitor {

using Cause = Incident::Cause;
using syscalls::escape;

/// A sanitizer's shadow is so large that many numbers lie in it.
static bool isShadow(const Variant &V, const Mapping &Mapped) {
  constexpr uint64_t LargestData = uint64_t(1) << 40;
  const arch::Arch &Machine = V.Process.arch();
  auto ShadowOf = [&](uint64_t Address) {
    return agent::shadowOf(Address, Machine.WordSize);
  };
  return Mapped.End - Mapped.Start >= LargestData ||
         (V.Home->Runtime.AsanReport.End &&
          (Mapped.contains(ShadowOf(0)) ||
           Mapped.contains(ShadowOf(Machine.AddressLimit - 1))));
}

static std::vector<Specimen>
specimensOf(const Group &Thread, const Incident &What, CodeFiles &Files) {
  std::vector<Specimen> All;
  for (const Incident::Sample &Taken : What.Samples) {
    const Variant &V = Thread.Members[Taken.Index];
    std::vector<Mapping> Mappings = Files.mappingsOf(V);
    std::erase_if(Mappings, [&](const Mapping &Next) {
      return !Next.Accessible || isShadow(V, Next);
    });
    All.push_back({Taken, std::move(Mappings), V.Process.arch().WordSize});
  }
  return All;
}

static std::string describeForm(const AddressForm &Form) {
  std::string Text = Form.IsCut ? "the lower half of an address" : "an address";
  switch (Form.Base) {
  case 0:
    return Text + " in binary";
  case 10:
    return Text + " in decimal";
  case 16:
    return Text + " in hexadecimal";
  default:
    return Text + " in base " + std::to_string(Form.Base);
  }
}

static Cause blameAddress(const AddressForm &Form, const Program &Source,
                          const Incident &What) {
  Cause Found{Cause::Address,
              Form.IsSure,
              "this looks like " + describeForm(Form) +
                  ", and addresses differ between variants",
              {"if the program is meant to output it, use an index or a name "
               "in its place; if not, this is a leak"}};
  const std::optional<abi::Manifest> &Built = Source.Manifest;
  bool HasEqualData =
      Built && Built->Distribute.size() == 1 && Built->Diversify.empty();
  if (!Form.IsInFile && !HasEqualData)
    Found.Remedies.emplace_back(
        "build with --distribute of one sanitizer and without --diversify, "
        "which gives the heap and the stacks the same addresses in all "
        "variants");
  if (What.Found && What.Found->Offset && What.Targets.size() == 1 &&
      What.Targets[0].IsRegularFile)
    Found.Remedies.push_back("if the file is only a log, run with "
                             "--uncompared=" +
                             What.Targets[0].Text);
  return Found;
}

static Cause blameLeftovers(bool IsLikely) {
  return {Cause::Uninitialized,
          IsLikely,
          "these bytes may be uninitialised, as a struct's padding or the "
          "unused end of a buffer is; a read beyond a buffer looks the same",
          {"clear the object before it is filled, or compile with "
           "-ftrivial-auto-var-init=zero",
           "build with --distribute=msan to find out where they come from"}};
}

/// Whether V is at a lock, an atomic operation, or a wait for one.
static bool isSynchronizing(const Variant &V) {
  const syscalls::Row *Entry = V.Asked.Reduced.Entry;
  return V.isAt(Request::Call) && Entry &&
         ((Entry->How == syscalls::Handling::Meet &&
           V.Made.Args[0] != MVX_MEET_RANDOM) ||
          std::string_view(Entry->Name).starts_with("futex"));
}

static std::optional<Cause> blameRace(const Group &Thread,
                                      const Incident &What) {
  const Family &Owner = *Thread.Owner;
  // A thread that has ended leaves its areas.
  if (Owner.Threads.size() <= 1 && Owner.FreeAreas.empty() && !Owner.TurnAreas)
    return std::nullopt;
  bool IsLate = What.Kind == Incident::Timeout;
  bool IsAtLock = std::ranges::any_of(Thread.Members, isSynchronizing);
  std::string Sign =
      IsAtLock ? "the variants have parted in their locks or atomic operations"
      : IsLate ? "a variant has not arrived, and may be waiting for a thread "
                 "that has gone another way"
               : "the process has used several threads";
  Cause Found{Cause::Race,
              IsLate || IsAtLock,
              "a race between threads: " + Sign,
              {"guard shared data with a lock, or make it atomic; "
               "-fsanitize=thread finds such races"}};
  if (!Thread.Run.Agent.offersTurns())
    Found.Remedies.emplace_back(
        "run with --threads=turns, which tolerates most harmless races");
  return Found;
}

/// The name of the instruction at Address if it is an unrepeatable one. Its
/// function is decoded, since the same bytes occur inside other instructions.
static const char *findInstruction(const Variant &V, uint64_t Address,
                                   CodeFiles &Files) {
  auto [File, Offset] = Files.locate(V, Address);
  std::optional<Range> Function =
      File ? File->table().functionAround(Offset) : std::nullopt;
  if (!Function)
    return nullptr;
  // The monitor gives all variants the same numbers from std::random_device,
  // and from the generators that it knows.
  std::string Name = baseName(File->Path);
  if (Name.starts_with("libstdc++") || isKnownGenerator(Name) ||
      readableNameAt(File->bytes(), Offset).find("::__x86_rd") !=
          std::string::npos)
    return nullptr;
  uint64_t Within = Offset - Function->Start;
  return arch::nameOfUnrepeatable(
      V.fetchCode(Address - Within, Within + arch::LongestInstruction), Within,
      V.Process.abi());
}

/// Looks at the code that was built with the program if IsOwn is set, and
/// otherwise at its libraries, which may well not use what they contain.
static std::optional<Cause> blameInstruction(const Variant &V, bool IsOwn,
                                             CodeFiles &Files) {
  constexpr uint64_t ChunkSize = 1 << 20, Overlap = 2;
  if (V.Process.abi() == Abi::AArch64)
    return std::nullopt;
  MappedFile Keeper;
  std::string_view Image = V.executable(Keeper);
  for (const Mapping &Next : Files.mappingsOf(V)) {
    if (!Next.Executable || !Next.Inode ||
        IsOwn != (Next.Path.starts_with("/memfd:") ||
                  isLoaded(Image, Next.End - PageSize - V.Home->Bias) ||
                  Next.contains(V.Home->Entry)))
      continue;
    for (uint64_t At = Next.Start; At < Next.End; At += ChunkSize)
      for (size_t Offset : arch::findUnrepeatable(
               V.fetchCode(At, std::min(ChunkSize + Overlap, Next.End - At))))
        if (const char *Name = findInstruction(V, At + Offset, Files))
          return Cause{
              Cause::Instruction,
              IsOwn,
              std::string("the instruction ") + Name +
                  " gives each variant another value, and there is one in " +
                  escape(describeCode(V, At + Offset)),
              {std::string("call ") +
               (Name == std::string_view("rdpid") ? "getcpu" : "getrandom") +
               " in its place, whose result all variants share"}};
  }
  return std::nullopt;
}

static std::set<std::string> librariesOf(const Variant &V, CodeFiles &Files) {
  std::set<std::string> Names;
  for (const Mapping &Next : Files.mappingsOf(V))
    if (std::string Name = baseName(Next.Path);
        Next.Executable && Name.starts_with("lib") &&
        !Next.Path.starts_with("/memfd:"))
      Names.insert(Name.substr(0, Name.find(".so")));
  return Names;
}

static std::optional<Cause> blameArchitecture(const Group &Thread,
                                              CodeFiles &Files) {
  if (!Thread.Leader.Source.isMixed())
    return std::nullopt;
  for (const Variant &V : Thread.Members) {
    std::set<std::string> Own = librariesOf(V, Files);
    for (const std::string &Name : librariesOf(Thread.Leader, Files))
      if (!Own.empty() && !Own.contains(Name))
        return Cause{Cause::Architecture,
                     true,
                     V.name() + " has not loaded " + escape(Name) +
                         ", which the leader has",
                     {"install that library for " +
                      std::string(nameOf(V.Process.abi()))}};
  }
  return Cause{Cause::Architecture,
               false,
               "the variants are for different architectures, on which some "
               "code, sizes and roundings differ",
               {"look for #if around the calls above, and for output of a size "
                "or a long double"}};
}

std::vector<Cause> findCauses(const Group &Thread, const Incident &What,
                              CodeFiles &Files) {
  std::vector<Cause> Found;
  if (What.Kind != Incident::Divergence && What.Kind != Incident::Timeout)
    return Found;
  auto Add = [&](const std::optional<Cause> &Next) {
    if (Next)
      Found.insert(Next->IsLikely ? Found.begin() : Found.end(), *Next);
    return Next.has_value();
  };
  auto IsExplained = [&] {
    return std::ranges::any_of(Found, &Cause::IsLikely);
  };
  std::vector<Specimen> All = specimensOf(Thread, What, Files);
  std::optional<AddressForm> Form = findAddress(All);
  if (Form)
    Add(blameAddress(*Form, Thread.Leader.Source, What));
  if (!IsExplained())
    Add(blameArchitecture(Thread, Files));
  if (!IsExplained())
    Add(blameRace(Thread, What));
  if (!IsExplained() && !Add(blameInstruction(Thread.Leader, true, Files)))
    Add(blameInstruction(Thread.Leader, false, Files));
  // Old pointers are the commonest leftovers, so they go with an address too.
  if (Leftovers Seen = findLeftovers(All);
      Seen != Leftovers::None && !(Form && Form->Base))
    Add(blameLeftovers(Seen == Leftovers::Filled));
  return Found;
}

} // namespace mvx::monitor
