//===- Guard.cpp - Keeping the program from its own machinery -------------===//

#include "runtime/monitor/local/Guard.h"
#include "runtime/syscalls/Print.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;

static std::string linkTo(const Variant &V, int Fd) {
  return procPath(V.Process.pid(), "fd/" + std::to_string(Fd));
}

/// The process behind a pidfd, or behind a descriptor of its folder in /proc.
static pid_t processOf(const Variant &V, int Fd) {
  std::string Info = readAll(
      openToRead(procPath(V.Process.pid(), "fdinfo/" + std::to_string(Fd)))
          .get());
  constexpr std::string_view Label = "\nPid:";
  size_t At = Info.find(Label);
  std::string Number = At != Info.npos ? Info.substr(At + Label.size())
                                       : baseName(readLink(linkTo(V, Fd)));
  return std::strtol(Number.c_str(), nullptr, 10);
}

/// The process, thread or negated group that a call acts on, or 0.
static pid_t targetOf(const Variant &V) {
  const Row &Entry = *V.Made.Entry;
  const Arguments &Args = V.Made.Args;
  std::string_view Name = Entry.Request ? Entry.Request : Entry.Name;
  if (Name == "kill" || Name == "tkill" || Name == "tgkill" ||
      Name == "rt_sigqueueinfo" || Name == "rt_tgsigqueueinfo" ||
      Name == "pidfd_open" || Name == "prlimit64")
    return Args[0];
  if (Name == "setpgid")
    return Args[1];
  if (Name == "pidfd_send_signal")
    return processOf(V, Args[0]);
  // A descriptor's owner gets a signal of the program's choice.
  if (Name == "F_SETOWN")
    return Args[2];
  if (Name == "F_SETOWN_EX")
    return V.Process.fetchNumber(V.Made.pointer(2) + sizeof(int), sizeof(int));
  if (Name == "FIOSETOWN" || Name == "SIOCSPGRP")
    return V.Process.fetchNumber(V.Made.pointer(2), sizeof(int));
  return 0;
}

bool aimsAtMonitor(const Variant &Leader) {
  int64_t Target = targetOf(Leader);
  // The monitor and the followers are proof against all other signals.
  if (uint64_t Signal = Leader.Made.Args[1];
      Target == -1 && (Signal == SIGKILL || Signal == SIGSTOP))
    refuse("the program called " + printCall(Leader.Asked.Reduced) +
           ", which would reach the monitor too");
  // The monitor's process group holds just it and the followers.
  return Target && getpgid(std::abs(Target)) == getpid();
}

bool opensPath(const Row &Entry) {
  std::string_view Name = Entry.Name;
  return Entry.has(Opens) || Name == "creat" || Name == "openat2";
}

bool admitOpened(Variant &V, int Fd) {
  std::string Link = linkTo(V, Fd), Path = readLink(Link);
  struct statfs System = {};
  // The monitor's memory files can be reached through map_files and fd.
  bool IsMemory =
      Path.starts_with("/memfd:mvx-") ||
      ((Path.ends_with("/mem") || Path.ends_with("/mem (deleted)")) &&
       statfs(Link.c_str(), &System) == 0 && System.f_type == PROC_SUPER_MAGIC);
  if (!IsMemory)
    return true;
  // The link's permissions say how the file was opened.
  struct stat Status = {};
  lstat(Link.c_str(), &Status);
  if (!(Status.st_mode & (S_IRUSR | S_IWUSR)))
    return true;
  if (Status.st_mode & S_IWUSR)
    refuse("the program opened " + escape(Path) +
           " for writing, which reaches into a process's memory; the monitor "
           "does not support that");
  V.Process.inject("close", {uint64_t(Fd)});
  return false;
}

} // namespace mvx::monitor
