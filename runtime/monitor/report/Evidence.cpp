//===- Evidence.cpp - What every alarm tells of its place -----------------===//

#include "runtime/monitor/report/Evidence.h"
#include "runtime/monitor/os/Host.h"
#include "runtime/monitor/report/Backtrace.h"
#include "runtime/monitor/report/Causes.h"
#include "runtime/monitor/report/Diagnosis.h"
#include "runtime/syscalls/Print.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/un.h>

namespace mvx::monitor {

using syscalls::escape;

/// One end of a socket, or nothing if that has no name.
static std::string nameOfEnd(const Descriptor &Socket, bool IsPeer) {
  union {
    sockaddr Any;
    sockaddr_in Four;
    sockaddr_in6 Six;
    sockaddr_un Local;
  } End = {};
  socklen_t Size = sizeof(End);
  if (!hostAllows(IsPeer ? "getpeername" : "getsockname") ||
      (IsPeer ? getpeername : getsockname)(Socket.get(), &End.Any, &Size) != 0)
    return "";
  char Host[INET6_ADDRSTRLEN] = "";
  if (End.Any.sa_family == AF_INET) {
    inet_ntop(AF_INET, &End.Four.sin_addr, Host, sizeof(Host));
    return Host + (':' + std::to_string(ntohs(End.Four.sin_port)));
  }
  if (End.Any.sa_family == AF_INET6) {
    inet_ntop(AF_INET6, &End.Six.sin6_addr, Host, sizeof(Host));
    return '[' + (Host + ("]:" + std::to_string(ntohs(End.Six.sin6_port))));
  }
  constexpr size_t PathStart = offsetof(sockaddr_un, sun_path);
  if (End.Any.sa_family != AF_UNIX || Size <= PathStart)
    return "";
  std::string Path(End.Local.sun_path,
                   std::min(Size - PathStart, sizeof(End.Local.sun_path)));
  return escape(Path[0] ? Path.substr(0, Path.find('\0'))
                        : '@' + Path.substr(1));
}

static std::set<int> findDescriptors(const Variants &Members) {
  std::set<int> Found;
  for (const Variant &V : Members)
    for (int Fd :
         V.isAt(Request::Call) ? V.descriptorsOfCall() : V.BadCallFiles)
      Found.insert(Fd);
  return Found;
}

static Incident::Target describeTarget(const Tracee &Leader, int Fd) {
  std::string Link = procPath(Leader.pid(), "fd/" + std::to_string(Fd));
  struct stat Status = {};
  if (stat(Link.c_str(), &Status) != 0 && errno != ENOENT)
    return {Fd, "hidden from the monitor"};
  Incident::Target Aim{Fd, escape(readLink(Link)),
                       S_ISREG(Status.st_mode) && Status.st_nlink};
  if (!S_ISSOCK(Status.st_mode))
    return Aim;
  Descriptor Socket = Leader.borrowFor(Fd, O_RDONLY);
  if (std::string Own = nameOfEnd(Socket, false); !Own.empty())
    Aim.Text += " at " + Own;
  if (std::string Peer = nameOfEnd(Socket, true); !Peer.empty())
    Aim.Text += ", connected to " + Peer;
  return Aim;
}

/// The registers of those members that are stopped, or soon are. This does not
/// wait for a status: in vfork, or on a dead disk, none would come.
static std::map<unsigned, arch::Registers> stopMembers(Variants &Members) {
  Clock::time_point Due = Clock::now() + std::chrono::seconds(1);
  std::map<unsigned, arch::Registers> Stopped;
  for (Variant &V : Members)
    if (!V.ending() && !V.Process.registers().mode())
      V.Process.interrupt();
  for (Variant &V : Members)
    while (!V.ending()) {
      if (arch::Registers Values = V.Process.registers(); Values.mode())
        Stopped[V.Index] = Values;
      if (Stopped.contains(V.Index) || Clock::now() >= Due)
        break;
      poll(nullptr, 0, 1);
    }
  return Stopped;
}

void gatherEvidence(Group &Thread, Incident &What) {
  const Variant &Leader = Thread.Leader;
  const Program &Source = Leader.Source;
  std::map<unsigned, arch::Registers> Stopped = stopMembers(Thread.Members);
  What.Program =
      escape(Source.Manifest ? Source.RealPath : Source.Members[0].Path);
  std::string Name =
      readAll(openToRead(procPath(Leader.Process.pid(), "comm")).get());
  What.ThreadName = escape(Name.substr(0, Name.rfind('\n')));
  // A leader that is gone has no descriptors, whatever it had.
  if (Stopped.contains(Leader.Index))
    for (int Fd : findDescriptors(Thread.Members))
      What.Targets.push_back(describeTarget(Leader.Process, Fd));

  CodeFiles Files;
  std::map<unsigned, CallStack> Stacks;
  for (const auto &[Index, Values] : Stopped)
    Stacks.try_emplace(Index, Thread.Members[Index], Values,
                       Thread.Areas ? Thread.Areas->thread(Index) : Remote(),
                       Files);
  if (What.Members.empty())
    for (const Variant &V : Thread.Members)
      What.Members.push_back(describeMember(V));
  for (Incident::Standing &Next : What.Members)
    if (auto Found = Stacks.find(Next.Index); Found != Stacks.end())
      Next.Stack = Found->second.describe();
  if (What.Causes.empty())
    What.Causes = findCauses(Thread, What, Files);
}

} // namespace mvx::monitor
