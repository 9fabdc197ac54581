//===- Channels.cpp - Pipes that stay within the program ------------------===//

#include "runtime/monitor/local/Channels.h"
#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/Remainder.h"
#include "runtime/monitor/local/Surroundings.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <set>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

namespace {
struct Taker {
  std::string_view Name;
  int Source;
  /// It gives the bytes to its caller, in one run.
  bool Reads;
};
} // namespace

constexpr Taker Takers[] = {
    {"read", 0, true},      {"readv", 0, true},
    {"preadv2", 0, true},   {"recv", 0, true},
    {"recvfrom", 0, true},  {"recvmsg", 0, true},
    {"recvmmsg", 0, false}, {"recvmmsg_time64", 0, false},
    {"splice", 0, false},   {"tee", 0, false},
    {"sendfile", 1, false}, {"sendfile64", 1, false},
    {"vmsplice", 0, false}};

static const Taker *findTaker(const Row &Entry) {
  const auto *Found = std::ranges::find(Takers, Entry.Name, &Taker::Name);
  return Found == std::end(Takers) ? nullptr : Found;
}

int findSource(const Row &Entry) {
  const Taker *Found = findTaker(Entry);
  return Found ? Found->Source : -1;
}

static std::string linkTo(pid_t Pid, int Fd) {
  return procPath(Pid, "fd/" + std::to_string(Fd));
}

/// The same for all descriptors of one pipe, socket or eventfd.
static std::string nameOf(pid_t Pid, int Fd) {
  std::string Name = readLink(linkTo(Pid, Fd));
  if (Name != "anon_inode:[eventfd]")
    return Name;
  std::string Info =
      readProcFile(Pid, ("fdinfo/" + std::to_string(Fd)).c_str());
  size_t At = Info.find("eventfd-id:");
  return At == Info.npos ? "" : Info.substr(At, Info.find('\n', At) - At);
}

static std::set<std::string> namesIn(pid_t Pid) {
  std::set<std::string> Names;
  std::error_code Ignored;
  for (std::filesystem::directory_iterator Next(procPath(Pid, "fd"), Ignored);
       Next != end(Next); Next.increment(Ignored))
    Names.insert(nameOf(Pid, std::stoi(Next->path().filename())));
  return Names;
}

void Channels::add(const Variant &Leader, int Fd, int PeerFd,
                   std::shared_ptr<Parcels> Unread) {
  pid_t Pid = Leader.Process.pid();
  std::string Name = nameOf(Pid, Fd);
  std::optional<FileIdentity> File = identify(linkTo(Pid, Fd));
  if (Name.empty() || !File)
    return;
  // The name of an eventfd is used again when it has been closed.
  Ends[Name] = {Fd == PeerFd ? Name : nameOf(Pid, PeerFd), File->second,
                std::move(Unread)};
  tellAgents(Name);
}

void Channels::noteResult(const Variant &Leader, int64_t Result) {
  const Call &Made = Leader.Made;
  std::string_view Name = Made.Entry->Name;
  auto FdIn = [&](unsigned Argument, unsigned Index) {
    return int(Leader.Process.fetchNumber(
        Made.pointer(Argument) + Index * sizeof(int), sizeof(int)));
  };
  if (Made.Entry->has(MakesPipe)) {
    add(Leader, FdIn(0, 0), FdIn(0, 0), makeStreamParcels(randomBytes));
  } else if (Name == "socketpair" && Made.Args[0] == AF_UNIX) {
    for (unsigned I = 0; I != 2; ++I)
      add(Leader, FdIn(3, I), FdIn(3, 1 - I), makeStreamParcels(randomBytes));
  } else if (Name.starts_with("eventfd")) {
    bool IsSemaphore = Name == "eventfd2" && (Made.Args[1] & EFD_SEMAPHORE);
    add(Leader, Result, Result, IsSemaphore ? nullptr : makeCounterParcels());
  } else {
    if (Name.starts_with("recvm"))
      exposeRights(Leader, Name == "recvmsg" ? 1 : Result);
    return;
  }
  if (--UntilReview == 0)
    forgetClosed();
}

void Channels::forgetClosed() {
  std::set<std::string> Open;
  std::set<pid_t> Seen;
  for (const Variant *Leader : Run.leaders())
    if (Seen.insert(Leader->Process.processId()).second)
      Open.merge(namesIn(Leader->Process.pid()));
  std::vector<std::string> Closed;
  for (const auto &[Name, Next] : Ends)
    if (!Open.contains(Name) && !Open.contains(Next.Peer))
      Closed.push_back(Name);
  for (const std::string &Name : Closed) {
    Ends.erase(Name);
    tellAgents(Name);
  }
  UntilReview = 256 + Open.size() + Seen.size();
}

std::shared_ptr<Parcels> Channels::unreadIn(const std::string &Name) const {
  auto Found = Ends.find(Name);
  return Found == Ends.end() ? nullptr : Found->second.Unread;
}

/// An end may have begun or ceased to hold stand-ins.
void Channels::tellAgents(const std::string &Changed) {
  std::shared_ptr<Parcels> Unread = unreadIn(Changed);
  if (Unread && !Unread->isEmpty()
          ? !Holding.try_emplace(Changed, Ends[Changed].Inode).second
          : !Holding.erase(Changed))
    return;
  uint32_t Marks = 0;
  for (const auto &[Name, Inode] : Holding)
    Marks |= agent::markOfInode(Inode);
  std::set<const Space *> Told;
  for (Variant *Leader : Run.leaders())
    if (Told.insert(Leader->Home.get()).second)
      Leader->tellAgent(offsetof(agent::ProcessState, HoldingInodes), Marks);
}

[[noreturn]] static void raiseAlarm(Surroundings &Run, const std::string &Name,
                                    const std::string &How) {
  Run.stop([&] {
    Incident What{Incident::Divergence,
                  "the variants have written different bytes to " +
                      escape(Name) + ", and " + How};
    What.Notes.emplace_back("such bytes, as a pointer is, may only be read by "
                            "the program that has written them");
    return What;
  });
}

void Channels::expose(const std::string &Name, const std::string &How) {
  auto Found = Ends.find(Name);
  if (Found == Ends.end())
    return;
  if (Holding.contains(Name))
    raiseAlarm(Run, Name, How);
  // What is written at that end comes from outside, and is equal in all.
  Found->second.Unread = nullptr;
}

/// Exposes the descriptors in the messages of the leader's call.
void Channels::exposeRights(const Variant &Leader, uint64_t MessageCount) {
  const Call &Made = Leader.Made;
  unsigned Word = wordSize(Made.CallAbi), HeaderSize = Word + 8;
  for (uint64_t I = 0; I != std::min(MessageCount, MaxVectorSize); ++I) {
    MessageHeader Header;
    if (!Header.read(Leader.Process, Made.CallAbi,
                     Made.pointer(1) +
                         I * MessageHeader::WordsWithLength * Word))
      return;
    std::string Control = Leader.Process.fetch(
        Header.Control.Start, std::min(Header.Control.Size, MaxControlSize));
    for (uint64_t At = 0; At + HeaderSize <= Control.size();) {
      uint64_t Length = loadUnsigned(Control, At, Word);
      if (Length < HeaderSize || Length > Control.size() - At)
        break;
      if (loadUnsigned(Control, At + Word, 4) == SOL_SOCKET &&
          loadUnsigned(Control, At + Word + 4, 4) == SCM_RIGHTS)
        for (uint64_t Fd = HeaderSize; Fd + 4 <= Length; Fd += 4)
          expose(nameOf(Leader.Process.pid(), loadSigned(Control, At + Fd, 4)),
                 "the program passes that on in a message");
      At += (Length + Word - 1) / Word * Word;
    }
  }
}

void Channels::forbidDraining(const Variant &Leader) {
  const Taker *How = Holding.empty() ? nullptr : findTaker(*Leader.Made.Entry);
  if (!How || How->Reads)
    return;
  std::string Name =
      nameOf(Leader.Process.pid(), Leader.Made.Args[How->Source]);
  if (Holding.contains(Name))
    raiseAlarm(Run, Name,
               "the program takes them with " + std::string(How->Name));
}

void Channels::foresee(const Variant &Leader) {
  if (Ends.empty())
    return;
  const Call &Made = Leader.Made;
  std::string_view Name = Made.Entry->Name;
  if (Name == "sendmsg" || Name == "sendmmsg")
    exposeRights(Leader, Name == "sendmsg" ? 1 : uint32_t(Made.Args[2]));
  // A socket for datagrams can be given another peer.
  if (Name == "connect")
    if (auto Found = Ends.find(nameOf(Leader.Process.pid(), Made.Args[0]));
        Found != Ends.end())
      Found->second.Peer.clear();
  forbidDraining(Leader);
}

void Channels::noteExec(pid_t Pid) {
  if (!Ends.empty())
    for (const std::string &Name : namesIn(Pid))
      expose(Name, "a program that it has executed inherits that");
}

std::optional<Channels::Consignment>
Channels::consign(const Variant &Leader, int Fd, const Versions &Written) {
  auto From = Ends.find(nameOf(Leader.Process.pid(), Fd));
  if (From == Ends.end())
    return std::nullopt;
  std::string To = From->second.Peer;
  std::shared_ptr<Parcels> Unread = unreadIn(To);
  std::optional<std::string> Sent =
      Unread ? Unread->add(Written) : std::nullopt;
  if (!Sent)
    return std::nullopt;
  tellAgents(To);
  return Consignment{To, *Sent};
}

void Channels::withdraw(const Consignment &Unsent) {
  if (std::shared_ptr<Parcels> Unread = unreadIn(Unsent.To))
    Unread->withdraw(Unsent.Sent);
  tellAgents(Unsent.To);
}

/// The first bytes in a pipe or a socket, which stay there.
static std::string peek(const Variant &Leader, int Fd, bool IsPipe,
                        size_t Size) {
  std::string Bytes(Size, '\0');
  Descriptor File = Leader.Process.borrow(Fd);
  ssize_t Got = -1;
  if (int Copy[2]; !IsPipe) {
    Got = recv(File.get(), Bytes.data(), Size, MSG_PEEK | MSG_DONTWAIT);
  } else if (pipe2(Copy, O_NONBLOCK | O_CLOEXEC) == 0) {
    Descriptor Out(Copy[0]), In(Copy[1]);
    if (tee(File.get(), In.get(), Size, SPLICE_F_NONBLOCK) > 0)
      Got = read(Out.get(), Bytes.data(), Size);
  }
  if (Got < 0 && errno != EAGAIN && Leader.isPresent())
    failWithErrno("cannot look into one of the program's pipes or sockets");
  Bytes.resize(std::max<ssize_t>(Got, 0));
  return Bytes;
}

void Channels::restore(Variants &Members, int64_t Result) {
  const Variant &Leader = Members.front();
  const Call &Made = Leader.Made;
  const Taker *How = Holding.empty() ? nullptr : findTaker(*Made.Entry);
  if (!How || Result <= 0)
    return;
  // The call may have been waiting since before the stand-in was written.
  if (!How->Reads)
    return forbidDraining(Leader);
  int Fd = Made.Args[0];
  std::string Name = nameOf(Leader.Process.pid(), Fd);
  if (!Holding.contains(Name)) {
    if (--UntilReview == 0)
      forgetClosed();
    return;
  }

  std::string Read = fetchData(Leader, Result);
  bool IsPeek = How->Name.starts_with("recv") &&
                (Made.Args[Made.Entry->find(Kind::Flags)] & MSG_PEEK);
  Versions Own = unreadIn(Name)->claim(Read, IsPeek, [&](size_t Size) {
    size_t Seen = IsPeek ? Read.size() : 0;
    return peek(Leader, Fd, Name.starts_with("pipe:"), Seen + Size)
        .erase(0, Seen);
  });
  for (size_t I = 0; I != Own.size(); ++I)
    storeData(Members[I], Own[I]);
  tellAgents(Name);
}

} // namespace mvx::monitor
