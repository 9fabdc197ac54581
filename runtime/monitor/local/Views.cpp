//===- Views.cpp - Files of /proc that list addresses ---------------------===//

#include "runtime/monitor/local/Views.h"
#include "runtime/monitor/local/Channels.h"
#include "runtime/monitor/local/Guard.h"
#include "runtime/monitor/local/Remainder.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/os/Smaps.h"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr std::string_view Names[] = {"maps", "smaps", "numa_maps", "auxv"};

/// The variants of a thread or process of the program that the members may look
/// into, the leader first. Empty for any other.
static std::vector<pid_t> counterpartsOf(const Group &Thread, pid_t Id) {
  std::vector<pid_t> Found;
  if (Id == Thread.Owner->pid() || Id == Thread.Leader.Process.pid()) {
    for (const Variant &V : Thread.Members)
      Found.push_back(V.Process.pid());
    return Found;
  }
  Found = Thread.Run.followersOf(Id);
  Found.insert(Found.begin(), Id);
  return Found.size() == Thread.Members.size() ? Found : std::vector<pid_t>();
}

static Descriptor holding(std::string_view Bytes) {
  Descriptor File = makeMemoryFile("mvx-view", Bytes);
  lseek(File.get(), 0, SEEK_SET);
  return File;
}

static void openViews(Group &Thread, int Fd) {
  const Variant &Leader = Thread.Leader;
  std::string Link = procPath(Leader.Process.pid(), "fd/" + std::to_string(Fd));
  std::filesystem::path Path = readLink(Link);
  std::string Name = Path.filename();
  struct statfs System = {};
  struct stat Mode = {};
  // The link's permissions say whether the file was opened to read.
  if (!std::ranges::count(Names, Name) || statfs(Link.c_str(), &System) != 0 ||
      System.f_type != PROC_SUPER_MAGIC || lstat(Link.c_str(), &Mode) != 0 ||
      !(Mode.st_mode & S_IRUSR))
    return;
  pid_t Id = std::strtol(Path.parent_path().filename().c_str(), nullptr, 10);
  std::vector<pid_t> Pids = counterpartsOf(Thread, Id);
  if (Pids.empty())
    return;

  bool IsOwn = Pids[0] == Leader.Process.pid() ||
               std::ranges::any_of(Thread.Owner->Threads, [&](Group *Next) {
                 return Next->Leader.Process.pid() == Id;
               });
  auto TextFor = [&](const Variant &V) {
    std::string Text = readProcFile(Pids[V.Index], Name.c_str());
    return V.Home->Cache && IsOwn && Name != "numa_maps"
               ? V.Home->Cache->disguise(Text)
               : Text;
  };
  std::string Leaders = Name == "smaps" ? TextFor(Leader) : "";
  for (Variant &V : Thread.Members) {
    Descriptor File;
    // The kernel's copy of the vector lacks the monitor's changes.
    if (Name == "auxv" && IsOwn)
      File = holding(V.Home->AuxiliaryVector);
    else if (Name != "smaps" && (isFar(Pids[V.Index]) || V.Home->Cache))
      File = holding(TextFor(V));
    else if (Name != "smaps")
      File = openToRead(procPath(Pids[V.Index], Name));
    else if (V.isLeader())
      File = holding(Leaders);
    else
      File = holding(withUsageOf(Leaders, TextFor(V)));
    V.Home->Views[Fd] = std::make_shared<Descriptor>(std::move(File));
  }
}

void noteViews(Group &Thread, int64_t Result) {
  const Call &Made = Thread.Leader.Made;
  if (opensPath(*Made.Entry))
    return openViews(Thread, Result);
  if (Made.Entry->has(Copies) || Made.Entry->has(Replaces))
    for (Variant &V : Thread.Members)
      if (auto Found = V.Home->Views.find(Made.Args[0]);
          Found != V.Home->Views.end())
        V.Home->Views[Result] = Found->second;
}

/// An Offset of -1 is the view's own.
static int64_t readView(Variant &V, const Descriptor &View, int64_t Offset) {
  constexpr uint64_t MostAtOnce = 1 << 20;
  std::string Bytes(std::min(sizeOfData(V), MostAtOnce), '\0');
  ssize_t Got = Offset == -1
                    ? read(View.get(), Bytes.data(), Bytes.size())
                    : pread(View.get(), Bytes.data(), Bytes.size(), Offset);
  if (Got < 0)
    return -errno;
  Bytes.resize(Got);
  return storeData(V, Bytes) ? Got : -EFAULT;
}

static int64_t seekView(const Descriptor &View, int64_t Offset, int Whence) {
  off_t Result = lseek(View.get(), Offset, Whence);
  return Result < 0 ? -errno : Result;
}

static std::optional<int64_t> answerFrom(const Descriptor &View, Variant &V) {
  const Arguments &Args = V.Made.Args;
  std::string_view Name = V.Made.Entry->Name;
  if (Name == "read" || Name == "readv")
    return readView(V, View, -1);
  if (Name.starts_with("pread"))
    return readView(V, View, Args[3]);
  if (Name == "lseek")
    return seekView(View, Args[1], Args[2]);
  if (Name == "_llseek") {
    int64_t Result = seekView(View, Args[1] << 32 | uint32_t(Args[2]), Args[4]);
    if (Result < 0)
      return Result;
    return V.Process.storeNumber({Args[3]}, Result, 8) ? 0 : -EFAULT;
  }
  // These would copy the leader's addresses. Programs fall back on read.
  if (Name == "splice" || Name.starts_with("sendfile"))
    return -EINVAL;
  return std::nullopt;
}

bool performOnView(Variant &V) {
  const Row &Entry = *V.Made.Entry;
  if (V.Home->Views.empty() || Entry.Args[0].What != Kind::Fd)
    return false;
  auto View = V.Home->Views.find(V.Made.Args[std::max(findSource(Entry), 0)]);
  std::optional<int64_t> Result =
      View == V.Home->Views.end() ? std::nullopt : answerFrom(*View->second, V);
  if (Result)
    V.Process.skip(*Result);
  return Result.has_value();
}

} // namespace mvx::monitor
