//===- OwnCalls.cpp - Calls that a variant makes alone --------------------===//

#include "runtime/monitor/OwnCalls.h"
#include "runtime/monitor/FastPath.h"
#include "runtime/monitor/Guard.h"
#include "runtime/monitor/Preload.h"
#include "runtime/syscalls/Outputs.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

/// The environment as a sanitizer is to see it. Runtimes read their options
/// from /proc/self/environ, so the program's own environment stays as it is.
static std::string environmentForRuntime(const Variant &V) {
  // Leak detection and the symbolizer need processes of their own, and the
  // report must reach the monitor. All variants must keep the same limits.
  std::string Forced = ":detect_leaks=0:symbolize=0:log_path=stderr:color=never"
                       ":disable_coredump=0";
  // The allocator would read the clock through the C library, and the agent
  // would take that for the program's call.
  if (V.Agent.isOn())
    Forced += ":allocator_release_to_os_interval_ms=-1";
  std::vector<std::string> Variables = readStrings(V.Process.pid(), "environ");
  std::string Text;
  for (std::string Name :
       {"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    auto Users = std::ranges::find_if(Variables, [&](const std::string &Next) {
      return Next.starts_with(Name + '=');
    });
    Text += Name + '=';
    if (Name == "ASAN_OPTIONS") // The ordering library is loaded first.
      Text += "verify_asan_link_order=0:";
    if (Name == "UBSAN_OPTIONS")
      Text += "print_stacktrace=1:halt_on_error=1:";
    Text += (Users != Variables.end() ? Users->substr(Name.size() + 1) : "") +
            Forced + '\0';
  }
  for (const std::string &Next : Variables)
    Text += Next + '\0';
  return Text;
}

int giveMemoryFile(Variant &V, const std::string &Path,
                   std::string_view Bytes) {
  int64_t Fd = V.Process.makeMemoryFile(
      V.stage(Path.substr(0, MaxMemoryFileName)), false);
  Descriptor File = isError(Fd) ? Descriptor() : V.Process.borrow(Fd);
  if (isError(Fd))
    errno = -Fd;
  if (!File || !fillAndSeal(File.get(), Bytes))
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

static bool isSpecial(const std::string &Path) {
  struct stat Status;
  return stat(Path.c_str(), &Status) == 0 && !S_ISREG(Status.st_mode) &&
         !S_ISDIR(Status.st_mode);
}

static bool openOwnFile(Variant &V, Origin From, pid_t Leader) {
  const Row &Entry = *V.Made.Entry;
  int PathIndex = Entry.find(Kind::Path);
  const std::string *Path = V.Reduced.text(PathIndex);
  uint64_t Flags = V.Made.Args[Entry.find(Kind::OpenFlags)];
  if (!Path || (Flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY)
    return false;

  // Even opening a pipe or a device can be seen outside. A name may mean
  // something else to the variant, so what it opened is checked too.
  Arguments Changed = V.Raw.Registers;
  Changed[Entry.find(Kind::OpenFlags)] |= O_NONBLOCK | O_NOCTTY;
  Changed[PathIndex] = V.stage(leadersPath(*Path, Leader));
  std::string Seen = leadersPath(*Path, Leader);
  if (isSpecial(Seen.starts_with('/') ? Seen
                                      : procPath(Leader, "cwd/" + Seen))) {
    V.Process.skip(-EACCES);
    return true;
  }
  int64_t Fd = V.Process.inject(V.Raw.Number, Changed);
  if (!isError(Fd) &&
      isSpecial(procPath(V.Process.pid(), "fd/" + std::to_string(Fd)))) {
    V.Process.inject("close", {uint64_t(Fd)});
    Fd = -EACCES;
  }
  if (!isError(Fd) && !admitOpened(V, Fd))
    Fd = -EACCES;
  if (!isError(Fd)) {
    OwnFile &File = V.Home->OwnFiles[Fd] = {int(Fd), *Path};
    if (From == Origin::Loader) {
      MappedFile Library(V.Process.borrow(Fd));
      if (auto Share = V.Source.findShare(Library.bytes(), *Path, V.Index))
        File.Contents = giveMemoryFile(V, *Path, *Share);
    } else if (*Path == "/proc/self/environ") {
      File.Contents = giveMemoryFile(V, *Path, environmentForRuntime(V));
    }
  }
  V.Process.finish(Fd);
  return true;
}

static void closeOwnFile(Variant &V) {
  int Fd = V.Made.Args[0];
  OwnFile File = std::move(V.Home->OwnFiles.extract(Fd).mapped());
  int Contents = File.Contents;
  // The loader closes a library when all of it is mapped.
  if (File.Start && baseName(File.Path).starts_with("libstdc++."))
    V.redirectRandomDevice(MappedFile(V.Process.borrow(Contents)).bytes(),
                           File.Start);
  bool IsLibc = File.Start && baseName(File.Path).starts_with("libc.so");
  if (!IsLibc && Contents == Fd)
    return;
  if (IsLibc)
    redirectCallSites(V, MappedFile(V.Process.borrow(Contents)).bytes(),
                      File.Start);
  if (Contents != Fd)
    V.Process.inject("close", {uint64_t(Contents)});
  V.Process.finish(V.Process.inject("close", {uint64_t(Fd)}));
}

/// Performs V's call on the descriptor Fd instead of argument Index.
static int64_t callOn(Variant &V, unsigned Index, int Fd) {
  Arguments Changed = V.Raw.Registers;
  Changed[Index] = Fd;
  int64_t Result = V.Process.inject(V.Raw.Number, Changed);
  V.Process.finish(Result);
  return Result;
}

/// The loader's first mapping of a library spans all of it.
static void mapLibrary(Variant &V, unsigned FdIndex, OwnFile &File) {
  std::string Name = baseName(File.Path);
  int64_t Start = callOn(V, FdIndex, File.Contents);
  if (isError(Start))
    return;
  File.Start = Start;
  if (Name.starts_with("libc.so"))
    V.Home->Libc = {uint64_t(Start), Start + V.Made.Args[1]};
  for (const char *Prefix : {"libasan", "libubsan", "libclang_rt."})
    if (Name.starts_with(Prefix) && !V.Home->Runtime.Whole.End)
      V.Home->Runtime = findRuntime(
          MappedFile(V.Process.borrow(File.Contents)).bytes(), Start);
}

static bool performOnView(Variant &V) {
  const Row &Entry = *V.Made.Entry;
  if (Entry.Args[0].What != Kind::Fd ||
      !(Entry.has(Contents) || Entry.has(Closes)))
    return false;
  auto View = V.Home->Views.find(V.Made.Args[0]);
  if (View == V.Home->Views.end())
    return false;
  callOn(V, 0, View->second);
  if (Entry.has(Closes))
    V.Home->Views.erase(View);
  return true;
}

bool performOwnCall(Variant &V, Origin From, pid_t Leader) {
  const Row &Entry = *V.Made.Entry;
  if (hasInheritedMark(V))
    return true;
  if (!Entry.has(Alone) || Entry.has(Packed))
    return false;
  if (performPreloadCall(V, From))
    return true;
  // malloc's secret is in the C library's data. A sanitizer replaces malloc,
  // so only some variants ask for it.
  if (From == Origin::Program)
    return performOnView(V) ||
           (isLibcEntropy(V) && V.Home->Libc.contains(V.Made.Args[0]));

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
  if (Entry.has(Closes)) {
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
      V.Home->OwnFiles[Fd] = {int(Fd), File->Path, File->IsPipe};
  } else if (File && Entry.How == Policy::Map && From == Origin::Loader &&
             !(V.Made.Args[3] & MAP_FIXED)) {
    mapLibrary(V, FdIndex, *File);
  } else if (File && Entry.has(Contents) &&
             File->Contents != int(V.Made.Args[FdIndex])) {
    callOn(V, FdIndex, File->Contents);
  }
  return true;
}

bool isLibcEntropy(const Variant &V) {
  const Row *Entry = V.Made.Entry;
  return Entry && Entry->has(Entropy) && Entry->Args[1].What == Kind::Size &&
         V.Made.Args[1] <= sizeof(uint64_t) && V.Made.Args[2] == GRND_NONBLOCK;
}

bool opensView(const Variant &V) {
  // Libraries look for their own stack and code in this file, and open it
  // close-on-exec. A tool that only copies it, as cat does, gets the leader's.
  const Row &Entry = *V.Made.Entry;
  if (!Entry.has(Opens))
    return false;
  const std::string *Path = V.Reduced.text(Entry.find(Kind::Path));
  return Path && *Path == "/proc/self/maps" &&
         (V.Made.Args[Entry.find(Kind::OpenFlags)] & (O_ACCMODE | O_CLOEXEC)) ==
             (O_RDONLY | O_CLOEXEC);
}

} // namespace mvx::monitor
