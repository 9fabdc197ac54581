//===- Snapshots.cpp - What a sanitizer reads from /proc ------------------===//

#include "runtime/monitor/local/Snapshots.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/support/PrivateCall.h"

#include <algorithm>
#include <climits>
#include <fcntl.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::string_view_literals;

/// The kernel never gives out these numbers, whatever its limits are.
constexpr int FirstFd = INT_MAX - 63, LastFd = INT_MAX - 1;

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
  if (V.Home->IgnoresEnvironment)
    Variables.clear();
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

static std::optional<std::string> contentsOf(const Variant &V,
                                             const std::string &Path) {
  if (Path == "/proc/self/environ")
    return environmentForRuntime(V);
  if (Path == "/proc/self/maps")
    return readProcFile(V.Process.pid(), "maps");
  if (Path == "/proc/self/cmdline")
    return readProcFile(V.ProcessId, "cmdline");
  return std::nullopt;
}

static bool openSnapshot(Variant &V) {
  const Row &Entry = *V.Made.Entry;
  const std::string *Path = V.Asked.Reduced.text(Entry.find(Kind::Path));
  uint64_t Flags = V.Made.Args[Entry.find(Kind::OpenFlags)];
  if (!Path || (Flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY)
    return false;
  std::optional<std::string> Text = contentsOf(V, *Path);
  if (!Text)
    return false;
  int Fd = FirstFd;
  while (Fd <= LastFd && !V.Home->Snapshots.try_emplace(Fd, *Text).second)
    ++Fd;
  V.Process.skip(Fd <= LastFd ? Fd : -EMFILE);
  return true;
}

/// Answers a call that has room for Size bytes at To, and returns how many it
/// got.
static size_t give(Variant &V, std::string_view Text, Remote To,
                   uint64_t Size) {
  Text = Text.substr(0, Size);
  size_t Given = V.Process.write(To, Text);
  V.Process.skip(Given || Text.empty() ? int64_t(Given) : -EFAULT);
  return Given;
}

static bool readAtOnce(Variant &V) {
  constexpr std::string_view Folder = MVX_SNAPSHOT_FOLDER;
  int Index = V.Made.Entry->find(Kind::Path);
  const std::string *Path = V.Asked.Reduced.text(Index);
  if (!Path || !Path->starts_with(Folder))
    return false;
  std::optional<std::string> Text =
      contentsOf(V, "/proc/self/" + Path->substr(Folder.size()));
  if (Text)
    give(V, *Text, V.Made.pointer(Index + 1), V.Made.Args[Index + 2]);
  return Text.has_value();
}

bool performOnSnapshot(Variant &V) {
  const Row &Entry = *V.Made.Entry;
  if (Entry.has(Opens))
    return openSnapshot(V);
  if (Entry.has(ReadsLink))
    return readAtOnce(V);
  auto Found = V.Home->Snapshots.find(V.Made.Args[0]);
  if (Found == V.Home->Snapshots.end())
    return false;
  if (Entry.has(Closes)) {
    V.Home->Snapshots.erase(Found);
    V.Process.skip(0);
    return true;
  }
  if (Entry.Name != "read"sv)
    return false;
  std::string &Unread = Found->second;
  Unread.erase(0, give(V, Unread, V.Made.pointer(1), V.Made.Args[2]));
  return true;
}

} // namespace mvx::monitor
