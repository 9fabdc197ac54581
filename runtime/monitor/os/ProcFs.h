//===- ProcFs.h - What /proc says about a process ---------------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_PROCFS_H
#define MVX_MONITOR_OS_PROCFS_H

#include "runtime/monitor/os/Files.h"

#include <cstdint>
#include <string>
#include <sys/types.h>
#include <vector>

namespace mvx::monitor {

/// A thread that a deputy holds is known by a *far* ID, which no thread of this
/// host can have: the ID that the deputy gives it, and its variant's index.
inline constexpr unsigned BitsOfOwnId = 23;
constexpr pid_t farId(unsigned Variant, pid_t Own) {
  return Own ? pid_t(Variant << BitsOfOwnId) | Own : 0;
}
constexpr unsigned variantOf(pid_t Id) { return Id >> BitsOfOwnId; }
constexpr bool isFar(pid_t Id) { return Id > 0 && variantOf(Id); }
constexpr pid_t ownId(pid_t Id) { return Id & ((1 << BitsOfOwnId) - 1); }

/// For a far ID, the functions here that take a thread's ask Describe instead
/// of /proc: see Platform::describe.
void setFarReader(
    std::function<std::string(pid_t Id, const std::string &Name)> Describe);

/// "/proc/PID/" followed by Name. It is for use at once, since the monitor may
/// have to act for the thread: see Identity.h.
std::string procPath(pid_t Pid, const std::string &Name);

/// Empty if the process is gone.
std::string readProcFile(pid_t Pid, const char *Name);

struct Mapping : Range {
  bool Accessible = false, Executable = false, Shared = false;
  bool Writable = false;
  uint64_t Offset = 0, Inode = 0;
  std::string Device, Path;
};

std::vector<Mapping> readMappings(pid_t Pid);
/// From the text of /proc/PID/maps. A line that is not one is left out.
std::vector<Mapping> parseMappings(std::string Text);

constexpr uint64_t signalBit(int Signal) { return uint64_t(1) << (Signal - 1); }

struct SignalSets {
  uint64_t Pending = 0, Blocked = 0, Caught = 0, Ignored = 0;
  /// Those of Pending that no other thread can take.
  uint64_t PendingHere = 0;

  uint64_t deliverable() const { return Pending & ~Blocked; }
};

SignalSets readSignalSets(pid_t Pid);

/// The numbers in a line of /proc/PID/status, such as "Uid".
std::vector<uint64_t> readStatusLine(pid_t Pid, const std::string &Label);

/// Without the stand-ins.
std::vector<pid_t> readThreads(pid_t Process);

/// The children that one thread of a process has made, dead or alive.
std::vector<pid_t> readChildren(pid_t Process, pid_t Thread);

/// The signal that a process sends its parent when it ends, unless it is gone.
std::optional<int> readExitSignal(pid_t Process);

/// Whether a thread is asleep in the kernel.
bool isSleeping(pid_t Pid);

/// The strings of /proc/PID/cmdline or /proc/PID/environ.
std::vector<std::string> readStrings(pid_t Pid, const char *Name);

/// Such as "TCPv6", or empty if Fd is no socket. This works even where the
/// monitor cannot borrow the socket.
std::string readSocketProtocol(pid_t Pid, int Fd);

/// How many descriptors the process has room for at present.
uint64_t readDescriptorTableSize(pid_t Pid);

/// How long a thread has had a processor, and has waited for one. Both are 0 if
/// the kernel does not say.
struct RunTimes {
  Seconds Run, Delay;
};
RunTimes readRunTimes(pid_t Pid);

Seconds readProcessorTime(pid_t Process);

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_PROCFS_H
