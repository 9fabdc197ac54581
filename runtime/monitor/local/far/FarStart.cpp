//===- FarStart.cpp - Starting a variant that a deputy holds --------------===//

#include "runtime/monitor/local/far/FarStart.h"
#include "runtime/container/ElfFile.h"
#include "runtime/monitor/trace/Filter.h"
#include "runtime/syscalls/Print.h"

#include <elf.h>
#include <sys/resource.h>

asm(".pushsection .rodata\nMvxStub:\n.incbin \"" MVX_STUB_FILE
    "\"\nMvxStubEnd:\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const char MvxStub[], MvxStubEnd[];

namespace mvx::monitor {

using syscalls::escape;

std::string nearPath(const std::string &Path, Abi Which, pid_t Leader) {
  if (!Path.starts_with('/'))
    return procPath(Leader, "cwd/" + Path);
  for (std::string_view Own : {"/proc/self/fd/", "/dev/fd/"})
    if (Path.starts_with(Own))
      return procPath(Leader, "fd/" + Path.substr(Own.size()));

  // The variant has read the leader's list of character set converters.
  std::string Meant = Path;
  if (std::string_view Leaders = archOf(arch::Native).LibraryFolder;
      Path.starts_with(std::string(Leaders) + "/gconv/"))
    Meant.replace(0, Leaders.size(), archOf(Which).LibraryFolder);
  std::string Root = procPath(Leader, "root");
  std::string Crossed = Root + std::string(archOf(Which).CrossFolder) + Meant;
  return identify(Root + Meant) || !identify(Crossed) ? Root + Meant : Crossed;
}

static std::optional<container::ElfSegment> findLoader(std::string_view Image) {
  if (auto Elf = container::ElfFile::parse(Image))
    for (const container::ElfSegment &Next : Elf->Segments)
      if (Next.Type == PT_INTERP)
        return Next;
  return std::nullopt;
}

static std::shared_ptr<Descriptor> openImage(Host &There, const Program &Source,
                                             unsigned Index) {
  const Program::Member &Own = Source.Members[Index];
  if (Source.Manifest)
    return There.Files.hold(Source.RealPath, Own.Image);
  return std::make_shared<Descriptor>(openToRead(Own.Path));
}

Tracee spawnFar(Host &There, const Program &Source, unsigned Index,
                const Inheritance &Given) {
  Source.verify(Index);
  Abi Which = Source.Members[Index].Machine;
  // completeFarImage finds this again, unless it is gone by then.
  static std::array<std::shared_ptr<Descriptor>, MVX_MAX_VARIANTS> Latest;
  Latest[Index] = openImage(There, Source, Index);
  MappedFile Image(*Latest[Index]);
  if (!container::ElfFile::hasMagic(Image.bytes()))
    fail("cannot run " + Source.nameOf(Index) +
         " on another host: it is no ELF executable");

  link::Launch Settings;
  Settings.Machine = Which;
  Settings.Image = There.Files.sendCode(*Latest[Index]);
  if (auto Named = findLoader(Image.bytes())) {
    std::string Path(Named->Bytes.substr(0, Named->Bytes.find('\0')));
    Descriptor Loader = openToRead(nearPath(Path, Which, Given.Leader));
    if (!Loader)
      fail("cannot run " + Source.nameOf(Index) + ": its dynamic loader " +
           escape(Path) + " is missing" +
           (Which == Abi::AArch64 ? "; install the package libc6-arm64-cross"
                                  : ""));
    Settings.Loader = There.Files.sendCode(Loader);
  }
  if (Which == Abi::AArch64)
    Settings.Stub = There.Files.sendCode(
        *There.Files.hold("mvx-stub", {MvxStub, MvxStubEnd}));
  Settings.BlockedSignals = Given.BlockedSignals;
  Settings.IgnoredSignals = Given.IgnoredSignals;
  for (auto [Resource, Field] : {std::pair(RLIMIT_STACK, &Settings.Stack),
                                 std::pair(RLIMIT_DATA, &Settings.Data),
                                 std::pair(RLIMIT_AS, &Settings.Addresses)}) {
    rlimit Limit = {RLIM_INFINITY, RLIM_INFINITY};
    prlimit(Given.Leader, Resource, nullptr, &Limit);
    *Field = Limit.rlim_cur;
  }
  pid_t Id = There.spawn(Settings, buildFarFilter(Which), Given.Arguments,
                         Given.Environment);
  return {Id, Id, Which, There};
}

void completeFarImage(Variant &V, std::string_view Image) {
  if (auto Named = findLoader(Image))
    V.Process.patch({V.Home->Bias + Named->Address}, Named->Bytes);
  if (V.Source.Manifest)
    V.Home->Images[V.Source.RealPath] = openImage(*V.Far, V.Source, V.Index);
}

} // namespace mvx::monitor
