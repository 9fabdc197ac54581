//===- FarCalls.cpp - What a far variant would ask of its own host --------===//

#include "runtime/monitor/local/far/FarCalls.h"
#include "runtime/monitor/local/far/FarStart.h"
#include "runtime/monitor/local/load/Loading.h"
#include "runtime/syscalls/Meaning.h"

#include <climits>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {
namespace {

using namespace syscalls;
using namespace std::literals;

constexpr std::string_view OwnFolder = "/proc/self/";

std::string executableOf(const Variant &V) {
  return V.Source.Manifest ? V.Source.RealPath : V.Source.Members[V.Index].Path;
}

/// Returns a descriptor or an error. Of /proc and /sys it opens a copy.
int64_t openNear(Variant &V, const std::string &Path, Descriptor &File) {
  bool IsOwn = Path.starts_with(OwnFolder) && Path != "/proc/self/exe" &&
               !Path.starts_with("/proc/self/fd/");
  if (IsOwn) {
    File = makeMemoryFile(
        Path, readProcFile(V.Process.pid(), Path.c_str() + OwnFolder.size()));
    return File.get();
  }
  std::string Near = Path == "/proc/self/exe"
                         ? executableOf(V)
                         : nearPath(Path, V.Process.abi(), V.ProcessId);
  struct stat Status = {};
  if (stat(Near.c_str(), &Status) != 0)
    return -errno;
  if (!S_ISREG(Status.st_mode))
    return -EACCES;
  File = openToRead(Near);
  if (!File)
    return -errno;
  if (Path.starts_with("/proc/") ? !Path.starts_with(OwnFolder)
                                 : Path.starts_with("/sys/"))
    File = makeMemoryFile(Path, readAll(File.get()));
  return File.get();
}

void open(Variant &V, Origin From, const std::string &Path) {
  OwnFile File{-1, Path, false, std::make_shared<Descriptor>()};
  if (int64_t Error = openNear(V, Path, *File.Near); Error < 0)
    return V.Process.skip(Error);
  struct stat Status = {};
  fstat(File.Near->get(), &Status);
  if (From == Origin::Loader) {
    noteUseOfExec(V, File, versionOf(Status));
    takeShare(V, File, versionOf(Status));
  }
  if (File.Contents < 0) {
    if (From == Origin::Loader)
      V.Far->Files.offerCode(*File.Near);
    else
      V.Far->Files.offerData(*File.Near, {0, UINT64_MAX});
    File.Contents = int(V.takeOffer());
  }
  if (File.Contents >= 0)
    V.Home->OwnFiles[File.Contents] = File;
  V.Process.finish(File.Contents);
}

/// The monitor's, for a call that it has made itself.
struct OwnMemory final : Memory {
  size_t read(Remote From, char *To, size_t Size) const override {
    std::memcpy(To, reinterpret_cast<const char *>(From.Value), Size);
    return Size;
  }
  size_t write(Remote, std::string_view) override { return 0; }
};

void answer(Variant &V, const Reply &Answer) {
  bool Fits = !V.accept(Answer);
  V.Process.skip(Fits ? V.resultFor(Answer.Result) : -EFAULT);
}

/// For readlink and getcwd.
void answerWithText(Variant &V, unsigned Buffer, std::string_view Text) {
  Text = Text.substr(0, V.Made.Args[Buffer + 1]);
  bool Fits = V.Process.write(V.Made.pointer(Buffer), Text) == Text.size();
  V.Process.skip(Fits ? int64_t(Text.size()) : -EFAULT);
}

/// Makes the most general form of a call that only looks at a file.
void examine(Variant &V, const OwnFile *File) {
  Record Meant = meaningOf(V.Asked.Reduced, V.Process.abi());
  const std::string *Path = Meant.text(Meant.Entry->find(Kind::Path));
  if (!Path)
    return V.Process.skip(-EFAULT);
  if (*Path == "/proc/self/exe" && Meant.Entry->has(ReadsLink))
    return answerWithText(V, V.Made.Entry->find(Kind::Path) + 1,
                          executableOf(V));

  std::string Near =
      File ? *Path : nearPath(*Path, V.Process.abi(), V.ProcessId);
  std::array<char, PATH_MAX> Room = {};
  Arguments Args = {};
  for (const Item &Next : Meant.Items)
    Args[Next.Argument] = Next.Form == Item::Number   ? Next.Numbers[0]
                          : Next.Form == Item::Text   ? uintptr_t(Near.c_str())
                          : Next.Form == Item::Output ? uintptr_t(Room.data())
                                                      : 0;
  Args[0] = File && File->Near ? File->Near->get() : AT_FDCWD;
  if (Meant.Entry->has(ReadsLink))
    Args[3] = std::min<uint64_t>(Args[3], Room.size());
  int Number = Meant.Entry->number(arch::Native);
  long Result = syscall(Number, Args[0], Args[1], Args[2], Args[3], Args[4]);
  Result = Result < 0 ? -errno : Result;
  OwnMemory Own;
  answer(V, gatherReply(decode(arch::Native, Number, Args, Own), Own, Result));
}

/// Returns the call's result.
int64_t storeLimit(Variant &V, uint64_t Resource, Remote To, unsigned Width) {
  rlimit Limit = {};
  if (prlimit(V.ProcessId, __rlimit_resource(Resource), nullptr, &Limit) != 0)
    return -errno;
  uint64_t Most = UINT64_MAX >> (64 - 8 * Width);
  std::string Bytes = arch::encode(std::min(Limit.rlim_cur, Most), Width) +
                      arch::encode(std::min(Limit.rlim_max, Most), Width);
  return !To || V.Process.write(To, Bytes) == Bytes.size() ? 0 : -EFAULT;
}

} // namespace

bool answerFileCall(Variant &V, Origin From, const OwnFile *File) {
  const Row &Entry = *V.Made.Entry;
  const std::string *Path = V.Asked.Reduced.text(Entry.find(Kind::Path));
  if (Entry.has(Opens))
    open(V, From, *Path);
  else if (Entry.has(Describes) || Entry.find(Kind::Path) >= 0)
    examine(V, File);
  else if (Entry.Name == "getcwd"sv)
    answerWithText(V, 0, readLink(procPath(V.ProcessId, "cwd")) + '\0');
  else
    return answerQuery(V);
  return true;
}

bool answerQuery(Variant &V) {
  std::string_view Name = V.Made.Entry->Name;
  auto [First, Second, Third, Fourth, Fifth, Sixth] = V.Made.Args;
  if (Name.ends_with("getrlimit")) {
    V.Process.skip(storeLimit(V, First, {Second}, wordSize(V.Process.abi())));
  } else if (Name == "prlimit64") {
    V.Process.skip(storeLimit(V, Second, {Fourth}, sizeof(uint64_t)));
  } else if (Name == "sched_getaffinity") {
    std::string Set(std::min(Second, PageSize), '\0');
    long Size =
        syscall(SYS_sched_getaffinity, pid_t(First) ? First : V.ProcessId,
                Set.size(), Set.data());
    V.Process.skip(Size < 0 ? -errno
                            : V.Process.write({Third}, Set.substr(0, Size)));
  } else {
    return false;
  }
  return true;
}

bool finishLikeLeader(Variant &V, const Variant &Leader, int64_t Result) {
  const Row &Entry = *V.Made.Entry;
  std::string_view Name = Entry.Name;
  if (Name.find("sig") != Name.npos || Name.starts_with("mmap") ||
      Name == "mprotect")
    return false;
  // It has no privileges to drop. Of the limits, the deputy lets those on
  // memory through, so that allocations fail alike.
  if (!Name.ends_with("rlimit") && Name != "prlimit64") {
    V.Process.skip(Result);
    return true;
  }
  V.Process.execute();
  V.Process.setResult(Result);
  if (Name == "prlimit64" && V.Made.Args[3])
    V.Process.write(
        V.Made.pointer(3),
        Leader.Process.fetch(Leader.Made.pointer(3), sizeof(rlimit)));
  return true;
}

} // namespace mvx::monitor
