//===- DescriptorHints.cpp - What the leader's agent must expect ----------===//

#include "runtime/monitor/local/fast/DescriptorHints.h"
#include "runtime/agent/Protocol.h"

#include <filesystem>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;
using agent::ProcessState;

constexpr std::string_view SignalFile = "anon_inode:[signalfd]";

static void hint(Variant &Leader, bool &Known, size_t Offset) {
  if (!std::exchange(Known, true))
    Leader.tellAgent(Offset);
}

static void hintAtTimeouts(Variant &Leader) {
  hint(Leader, Leader.Home->HasTimeouts, offsetof(ProcessState, HasTimeouts));
}

static void hintAtSignalFiles(Variant &Leader) {
  hint(Leader, Leader.Home->HasSignalFiles,
       offsetof(ProcessState, HasSignalFiles));
}

void hintAtInheritedDescriptors(Variant &Leader) {
  std::error_code Ignored;
  for (std::filesystem::directory_iterator Next(
           procPath(Leader.Process.pid(), "fd"), Ignored);
       Next != end(Next); Next.increment(Ignored)) {
    std::string Target = readLink(Next->path());
    if (Target == SignalFile)
      hintAtSignalFiles(Leader);
    if (Target.starts_with("socket:") || Target.starts_with("/dev/tty") ||
        Target.starts_with("/dev/pts/"))
      hintAtTimeouts(Leader);
  }
}

static bool setsTimeout(const Call &Made) {
  if (Made.Entry->Request)
    if (std::string_view(Made.Entry->Request).starts_with("TCSET"))
      return true;
  return std::string_view(Made.Entry->Name) == "setsockopt" &&
         Made.Args[1] == SOL_SOCKET &&
         (Made.Args[2] == SO_RCVTIMEO_OLD || Made.Args[2] == SO_SNDTIMEO_OLD ||
          Made.Args[2] == SO_RCVTIMEO_NEW || Made.Args[2] == SO_SNDTIMEO_NEW);
}

static bool mayReceiveDescriptors(const Variant &V) {
  const Argument &Arg = V.Made.Entry->Args[1];
  MessageHeader Header;
  return (Arg.What == Kind::Message || Arg.What == Kind::Messages) &&
         !Arg.isInput() &&
         Header.read(V.Process, V.Made.CallAbi, V.Made.pointer(1)) &&
         Header.Control.Size;
}

void hintAtNewDescriptors(Variant &Leader) {
  bool MayBeAnything = mayReceiveDescriptors(Leader);
  if (MayBeAnything || setsTimeout(Leader.Made))
    hintAtTimeouts(Leader);
  if (MayBeAnything ||
      std::string_view(Leader.Made.Entry->Name).starts_with("signalfd"))
    hintAtSignalFiles(Leader);
}

bool isSignalFile(const Variant &Leader, int Fd) {
  return Leader.Home->HasSignalFiles &&
         readLink(procPath(Leader.Process.pid(), "fd/" + std::to_string(Fd))) ==
             SignalFile;
}

} // namespace mvx::monitor
