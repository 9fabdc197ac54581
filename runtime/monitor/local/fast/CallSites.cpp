//===- CallSites.cpp - Leading glibc's calls to the agent -----------------===//
//
// Changing the library's instructions puts the agent beneath the sanitizers'
// interceptors, and reaches calls that go through no symbol. A site that is not
// recognised stays as it is, and its calls go to the monitor.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/ElfFile.h"
#include "runtime/monitor/local/fast/FastPath.h"

#include <sys/mman.h>

namespace mvx::monitor {
namespace {

/// The code of a C library, and the offsets of its sites in that.
struct Library {
  FileVersion Version;
  Abi Which = arch::Native;
  MappedFile File;
  std::string_view Code;
  uint64_t Address = 0;
  arch::CallSites Sites;
};

/// Writes Patches[I] at site I, with one write for each run of close sites.
void apply(const std::vector<std::string> &Patches, const Library &Libc,
           Tracee &Process, uint64_t Address) {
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
    Process.patch({Address + Start}, Run);
  }
}

/// All variants and most programs of a run load the same C library, so the last
/// answer is kept.
const Library &study(const Descriptor &File, Abi Which, const FastPath &Agent) {
  static Library Last;
  struct stat Status = {};
  fstat(File.get(), &Status);
  if (Last.Version == versionOf(Status) && Last.Which == Which)
    return Last;

  Last = {versionOf(Status), Which, MappedFile(File), {}, 0, {}};
  auto Elf = container::ElfFile::parse(Last.File.bytes());
  if (const auto *Text = Elf ? Elf->findSection(".text") : nullptr) {
    Last.Code = Text->Bytes;
    Last.Address = Text->Address;
    Last.Sites = archOf(Which).FindSites(Last.Code, [&](uint64_t Number) {
      return Number < agent::NumberLimit && Agent.rules(Which).First[Number];
    });
  }
  return Last;
}

} // namespace

std::string describeMiss(const Variant &Leader) {
  const Space &Home = *Leader.Home;
  const char *Why =
      !Home.Agent.End ? "the agent could not be mapped"
      : !Home.Loader.End
          ? "the program is statically linked with glibc, or makes them itself"
      : !Home.Libc.contains(Leader.Raw.Ip)
          ? "they are not made by the C library"
          : "they use syscall(), or code in the C library that mvx does not "
            "know";
  return std::string("calls such as ") + Leader.Made.Entry->Name +
         " miss the fast path, and are many times slower: " + Why + "\n";
}

void studyUsualLibc(const FastPath &Agent) {
  study(openToRead(arch::UsualLibc), arch::Native, Agent);
}

void redirectCallSites(Variant &V, const Descriptor &File, uint64_t Bias,
                       Range Mapped) {
  if (!V.Agent.isOn() || !V.Home->Agent.End)
    return;
  const Library &Libc = study(File, V.Process.abi(), V.Agent);
  uint64_t Address = Bias + Libc.Address;
  if (Libc.Sites.empty() || !Mapped.contains(Address))
    return;
  const arch::Arch &Machine = V.Process.arch();
  uint64_t Size = (Libc.Sites.size() + 1) * Machine.TrampolineSize;
  uint64_t Start = Size ? V.mapPrivate(Size, PROT_READ | PROT_EXEC) : 0;
  if (Size && Start - Address + Machine.Reach >= 2 * Machine.Reach) {
    V.Process.inject("munmap", {Start, Size});
    return;
  }
  const agent::Landmarks &Marks = V.Agent.landmarks(Libc.Which);
  uint64_t Entry = V.Home->Agent.Start + (Size ? Marks.Entry : Marks.LibcEntry);
  std::string Page;
  std::vector<std::string> Patches;
  Patches.reserve(Libc.Sites.size());
  for (const arch::CallSite &Next : Libc.Sites)
    Patches.push_back(Machine.Redirect(Next, Address, Entry, Start, Page));
  V.Process.patch({Start}, Page);
  V.Home->Trampolines = {Start, Start + Size};
  apply(Patches, Libc, V.Process, Address);
}

} // namespace mvx::monitor
