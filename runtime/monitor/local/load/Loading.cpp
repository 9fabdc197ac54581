//===- Loading.cpp - The libraries that a variant's loader maps -----------===//

#include "runtime/monitor/local/load/Loading.h"
#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/monitor/local/load/Generators.h"
#include "runtime/monitor/local/load/Preload.h"
#include "runtime/monitor/local/load/Preparation.h"
#include "runtime/monitor/os/ExecUse.h"
#include "runtime/monitor/os/Glance.h"
#include "runtime/monitor/trace/Filter.h"

#include <cstring>
#include <fcntl.h>
#include <set>
#include <sys/prctl.h>

namespace mvx::monitor {

int firstFreeAfterExec() {
  int Fd = 0;
  while (fcntl(Fd, F_GETFD) == 0)
    ++Fd;
  return Fd;
}

void endFreeReading(Variant &V) {
  std::optional<int> Fd = std::exchange(V.Process.FreeFd, std::nullopt);
  if (!Fd)
    return;
  int64_t Result = V.Process.addFilter(
      buildReadingFilter(V.isLeader() ? V.Agent.gates() : nullptr, *Fd),
      V.Home->Scratch);
  if (Result == 0)
    Result = V.Process.inject("prctl", {PR_SET_TSC, PR_TSC_SIGSEGV});
  if (Result != 0 && V.isPresent())
    fail("cannot install a seccomp filter in " + V.name() + ": " +
         std::strerror(-Result));
  if (!identify(procPath(V.Process.pid(), "fd/" + std::to_string(*Fd))))
    V.Home->OwnFiles.erase(*Fd);
}

void takeShare(Variant &V, OwnFile &File, FileVersion Version) {
  // Most have none, and each variant and each program opens the same ones.
  constexpr size_t MaxRemembered = 1024;
  static std::set<FileVersion> Ordinary;
  if (Ordinary.contains(Version))
    return;
  Descriptor Copy = V.borrow(File);
  if (!mayHaveContainer(Copy)) {
    if (Ordinary.size() != MaxRemembered && isReadable(Copy))
      Ordinary.insert(Version);
    return;
  }
  // The descriptor is given up, since the share needs one.
  MappedFile Library(std::exchange(Copy, Descriptor()));
  if (auto Share = V.Source.findShare(Library.bytes(), File.Path, V.Index)) {
    // From now on the monitor must turn each call to the share.
    endFreeReading(V);
    File.Contents = giveMemoryFile(V, File.Path, *Share);
    if (V.Far)
      File.Near = V.Home->Images[File.Path];
  }
}

enum class Library { Other, Libc, Libstdcxx, Generator, Order, Runtime };

static Library kindOf(const OwnFile &File) {
  std::string Name = baseName(File.Path);
  if (Name.starts_with("libc.so"))
    return Library::Libc;
  if (File.Path == OrderLibraryPath)
    return Library::Order;
  if (Name.starts_with("libstdc++."))
    return Library::Libstdcxx;
  if (mayHaveGenerator(Name))
    return Library::Generator;
  return Name.starts_with("libasan") || Name.starts_with("libubsan") ||
                 Name.starts_with("libclang_rt.")
             ? Library::Runtime
             : Library::Other;
}

bool isKnownLibrary(const OwnFile &File) {
  return kindOf(File) != Library::Other;
}

void noteUseOfExec(Variant &V, const OwnFile &File, FileVersion Version) {
  // What these import says nothing about the program.
  if (V.Home->LibraryUsesExec || isKnownLibrary(File))
    return;
  constexpr size_t MaxRemembered = 1024;
  static std::map<FileVersion, bool> Known;
  if (Known.size() == MaxRemembered)
    Known.clear();
  auto Found = Known.find(Version);
  if (Found == Known.end()) {
    Descriptor Library = V.borrow(File);
    if (!isReadable(Library))
      return;
    Found = Known.emplace(Version, libraryUsesExec(Library)).first;
  }
  V.Home->LibraryUsesExec = Found->second;
}

void prepareLibrary(Variant &V, const OwnFile &File, uint64_t Start) {
  Descriptor Copy = V.borrow(File);
  MappedFile Contents(Copy);
  uint64_t Offset = V.Made.Args[5] * V.Process.arch().MapUnit;
  std::optional<Placement> Place = placementOf(Contents.bytes(), Offset, Start);
  if (!Place)
    return;
  auto Code = [&] {
    return KnownCode::of(Contents.bytes()).movedBy(Place->Bias);
  };
  Library Kind = kindOf(File);
  if (Kind == Library::Libc) {
    V.Home->Libc = Place->Whole;
    redirectCallSites(V, Copy, Place->Bias, Place->Segment);
    redirectMappingFunctions(V, Contents.bytes(), Place->Bias);
  } else if (Kind == Library::Order) {
    if (Range End = findExport(Contents.bytes(), "__mvx_end_thread"); End.End)
      V.Home->EndThread = Place->Bias + End.Start;
    if (V.Home->HasCommonZone)
      noteMappingFunctions(V, Contents.bytes(), Place->Bias);
  } else if (Kind == Library::Libstdcxx) {
    if (Range Function = Code().RandomDevice;
        Place->Segment.contains(Function.Start))
      redirectRandomDevice(V, Function);
  } else if (Kind == Library::Generator) {
    wrapGenerators(V, Contents.bytes(), Place->Bias, Place->Segment);
  } else if (!V.Home->Runtime.Whole.End) {
    adoptRuntime(V, Code().Runtime);
  }
}

} // namespace mvx::monitor
