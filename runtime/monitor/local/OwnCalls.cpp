//===- OwnCalls.cpp - Calls that a variant makes alone --------------------===//

#include "runtime/monitor/local/OwnCalls.h"
#include "runtime/monitor/local/Guard.h"
#include "runtime/monitor/local/Snapshots.h"
#include "runtime/monitor/local/Views.h"
#include "runtime/monitor/local/far/FarCalls.h"
#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/local/load/Loading.h"
#include "runtime/monitor/local/load/Preload.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

int giveMemoryFile(Variant &V, const std::string &Path,
                   std::string_view Bytes) {
  if (V.Far) {
    V.Far->Files.offerCode(
        *(V.Home->Images[Path] = V.Far->Files.hold(Path, Bytes)));
    return int(V.takeOffer());
  }
  int64_t Fd = V.Process.makeMemoryFile(
      V.stage(Path.substr(0, MaxMemoryFileName)), false);
  Descriptor File = isError(Fd) ? Descriptor() : V.Process.borrow(Fd);
  if (isError(Fd))
    errno = -Fd;
  if ((!File || !fillAndSeal(File.get(), Bytes)) && V.isPresent())
    failWithErrno("cannot give " + V.name() + " its copy of " + escape(Path));
  V.Home->Images[Path] = std::make_shared<Descriptor>(std::move(File));
  return Fd;
}

/// A path that means in a follower what Path means in the leader.
static std::string leadersPath(const std::string &Path, pid_t Leader) {
  for (std::string_view Prefix : {"/proc/self/fd/", "/dev/fd/"})
    if (Path.starts_with(Prefix))
      return procPath(Leader, "fd/" + Path.substr(Prefix.size()));
  return Path;
}

static bool isSpecial(const std::string &Path, struct stat &Status) {
  return stat(Path.c_str(), &Status) == 0 && !S_ISREG(Status.st_mode) &&
         !S_ISDIR(Status.st_mode);
}

static bool openOwnFile(Variant &V, Origin From, pid_t Leader) {
  const Row &Entry = *V.Made.Entry;
  int PathIndex = Entry.find(Kind::Path);
  const std::string *Path = V.Asked.Reduced.text(PathIndex);
  uint64_t Flags = V.Made.Args[Entry.find(Kind::OpenFlags)];
  if (!Path || (Flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY)
    return false;
  if (V.Far)
    return answerFileCall(V, From, nullptr);

  // Even opening a pipe or a device can be seen outside. A name may mean
  // something else to the variant, so what it opened is checked too.
  Arguments Changed = V.Raw.Registers;
  Changed[Entry.find(Kind::OpenFlags)] |= O_NONBLOCK | O_NOCTTY;
  Changed[PathIndex] = V.stage(leadersPath(*Path, Leader));
  std::string Seen = leadersPath(*Path, Leader);
  struct stat Status = {};
  if (isSpecial(Seen.starts_with('/') ? Seen : procPath(Leader, "cwd/" + Seen),
                Status)) {
    V.Process.skip(-EACCES);
    return true;
  }
  int64_t Fd = V.Process.inject(V.Raw.Number, Changed);
  if (!isError(Fd) &&
      isSpecial(procPath(V.Process.pid(), "fd/" + std::to_string(Fd)),
                Status)) {
    V.Process.inject("close", {uint64_t(Fd)});
    Fd = -EACCES;
  }
  if (!isError(Fd) && !admitOpened(V, Fd))
    Fd = -EACCES;
  if (!isError(Fd)) {
    OwnFile &File = V.Home->OwnFiles[Fd] = {int(Fd), *Path};
    if (From == Origin::Loader) {
      noteUseOfExec(V, File, versionOf(Status));
      takeShare(V, File, versionOf(Status));
    }
  }
  V.Process.finish(Fd);
  return true;
}

static void closeOwnFile(Variant &V) {
  int Fd = V.Made.Args[0];
  int Contents = V.Home->OwnFiles.extract(Fd).mapped().Contents;
  if (Contents == Fd)
    return;
  V.Process.inject("close", {uint64_t(Contents)});
  V.Process.finish(V.Process.inject("close", {uint64_t(Fd)}));
}

/// Injects V's call, on the descriptor Fd instead of argument Index.
static int64_t injectOn(Variant &V, unsigned Index, int Fd) {
  Arguments Changed = V.Raw.Registers;
  Changed[Index] = Fd;
  return V.Process.inject(V.Raw.Number, Changed);
}

static int64_t callOn(Variant &V, unsigned Index, int Fd) {
  int64_t Result = injectOn(V, Index, Fd);
  V.Process.finish(Result);
  return Result;
}

static void mapCode(Variant &V, unsigned FdIndex, const OwnFile &File,
                    const Provenance &Own) {
  int64_t Start = injectOn(V, FdIndex, File.Contents);
  if (!isError(Start) && isKnownLibrary(File))
    prepareLibrary(V, File, Start);
  if (!isError(Start) && V.Home->Cache) {
    // The monitor's own library has no origin to judge.
    Descriptor Outer =
        File.Path == OrderLibraryPath ? Descriptor()
        : V.Far ? openToRead(procPath(V.ProcessId, File.Path.starts_with('/')
                                                       ? "root"
                                                       : "cwd/") +
                             File.Path)
                : V.Process.borrow(V.Made.Args[FdIndex]);
    encryptMapping(V, Outer, V.borrow(File), Start, Own);
  }
  V.Process.finish(Start);
}

bool performOwnCall(Variant &V, Origin From, pid_t Leader,
                    const Provenance &Own) {
  const Row &Entry = *V.Made.Entry;
  if (hasInheritedMark(V) || (From == Origin::Program && performOnView(V)))
    return true;
  if (!Entry.has(Alone) || Entry.has(Packed))
    return false;
  if (performPreloadCall(V, From) ||
      (From == Origin::Runtime && performOnSnapshot(V)))
    return true;
  // malloc's secret is in the C library's data. A sanitizer replaces malloc,
  // so only some variants ask for it.
  if (From == Origin::Program)
    return V.Asked.Need == Request::ForName &&
           V.Home->Libc.contains(V.Made.Args[0]);

  int FdIndex = std::max(Entry.find(Kind::Fd), Entry.find(Kind::DirFd));
  OwnFile *File = nullptr;
  if (FdIndex >= 0 && int(V.Made.Args[FdIndex]) != AT_FDCWD) {
    auto Found = V.Home->OwnFiles.find(V.Made.Args[FdIndex]);
    if (Found == V.Home->OwnFiles.end() || Entry.has(Opens))
      return false;
    File = &Found->second;
  } else if (Entry.find(Kind::Fd) >= 0) {
    return false;
  }

  if (Entry.has(Opens))
    return openOwnFile(V, From, Leader);
  if (V.Far && answerFileCall(V, From, File))
    return true;
  if (Entry.has(Signals)) {
    foreseeSignalMask(V);
  } else if (Entry.has(Closes)) {
    closeOwnFile(V);
  } else if (Entry.has(ReadsLink) && V.namesOwnExecutable(Leader)) {
    V.callOnOriginal();
  } else if (Entry.has(MakesPipe)) {
    if (V.Process.execute() == 0)
      for (unsigned End = 0; End != 2; ++End) {
        int Fd = V.Process.fetchNumber(V.Made.pointer(0) + 4 * End, 4);
        V.Home->OwnFiles[Fd] = {Fd, "", true};
      }
  } else if (File && Entry.has(Copies)) {
    // The copy of a file with a stand-in is a copy of the stand-in.
    if (int64_t Fd = callOn(V, FdIndex, File->Contents); !isError(Fd))
      V.Home->OwnFiles[Fd] = {int(Fd), File->Path, File->IsPipe, File->Near};
  } else if (File && Entry.How == Handling::Map && From == Origin::Loader &&
             (V.Made.Args[2] & PROT_EXEC) &&
             (V.Home->Cache || isKnownLibrary(*File))) {
    mapCode(V, FdIndex, *File, Own);
  } else if (File && Entry.has(Contents) &&
             File->Contents != int(V.Made.Args[FdIndex])) {
    callOn(V, FdIndex, File->Contents);
  }
  return true;
}

} // namespace mvx::monitor
