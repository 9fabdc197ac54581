//===- Remainder.cpp - The rest of a transfer that was cut short ----------===//

#include "runtime/monitor/local/Remainder.h"

#include <algorithm>
#include <sys/socket.h>
#include <sys/sysmacros.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// The calls that can be continued, each with the one that does so.
constexpr std::pair<std::string_view, std::string_view> Continuations[] = {
    {"write", "write"},
    {"writev", "write"},
    {"send", "sendto"},
    {"sendto", "sendto"},
    {"sendmsg", "sendto"},
    {"recv", "recvfrom"},
    {"recvfrom", "recvfrom"},
    {"recvmsg", "recvfrom"},
    {"read", "read"},
    {"readv", "read"},
    {"getrandom", "getrandom"},
    {"sendfile", "sendfile"},
    {"sendfile64", "sendfile64"},
    {"pwritev2", "write"},
    {"pread64", "read"},
    {"preadv", "read"},
    {"preadv2", "read"}};

static std::string_view continuationOf(const Call &Made) {
  for (auto [Name, Next] : Continuations)
    if (Name == Made.Entry->Name)
      return Next;
  return {};
}

static uint64_t flagsOf(const Call &Made) {
  int Index = Made.Entry->find(Kind::Flags);
  return Index < 0 ? 0 : Made.Args[Index];
}

std::vector<Extent> dataOf(const Variant &V) {
  const Call &Made = V.Made;
  if (int Index = Made.Entry->find(Kind::Buffer);
      Index >= 0 && Made.Entry->find(Kind::Size) == Index + 1)
    return {{Made.pointer(Index), Made.Args[Index + 1]}};
  MessageHeader Header{{}, {Made.pointer(1), Made.Args[2]}, {}};
  std::vector<Extent> Parts;
  if (Made.Entry->find(Kind::Message) < 0 ||
      Header.read(V.Process, Made.CallAbi, Made.pointer(1)))
    readVector(V.Process, Made.CallAbi, Header.Vector.Start, Header.Vector.Size,
               Parts);
  return Parts;
}

uint64_t sizeOfData(const Variant &V) {
  uint64_t Size = 0;
  for (Extent Part : dataOf(V))
    Size += std::min(Part.Size, MaxTransfer - Size);
  return Size;
}

std::string fetchData(const Variant &V, uint64_t Size) {
  std::string Bytes(std::min(Size, sizeOfData(V)), '\0');
  Bytes.resize(
      payloadIn(V.Process, dataOf(V))->read(0, Bytes.data(), Bytes.size()));
  return Bytes;
}

bool storeData(Variant &V, std::string_view Bytes) {
  for (Extent Part : dataOf(V)) {
    std::string_view Piece = Bytes.substr(0, Part.Size);
    if (V.Process.write(Part.Start, Piece) != Piece.size())
      break;
    Bytes.remove_prefix(Piece.size());
  }
  return Bytes.empty();
}

static bool isSendfile(std::string_view Name) {
  return Name.starts_with("sendfile");
}

/// For sendfile, only the size counts: the kernel keeps the position.
static std::vector<Extent> piecesOf(const Variant &V) {
  if (isSendfile(V.Made.Entry->Name))
    return {{Remote{}, V.Made.Args[3]}};
  return dataOf(V);
}

static struct stat statusOf(const Variant &V) {
  struct stat Status = {};
  stat(
      procPath(V.Process.pid(), "fd/" + std::to_string(V.Made.Args[0])).c_str(),
      &Status);
  return Status;
}

/// /dev/zero, /dev/random and /dev/urandom fill any buffer.
static bool isEndless(const struct stat &Status) {
  return S_ISCHR(Status.st_mode) &&
         (Status.st_rdev == makedev(1, 5) || Status.st_rdev == makedev(1, 8) ||
          Status.st_rdev == makedev(1, 9));
}

bool Remainder::isShort(const Variant &Leader, int64_t Result) {
  if (Result <= 0)
    return false;
  std::string_view Next = continuationOf(Leader.Made);
  // Devices look for signals only between pages.
  if (Next.empty() || (Next == "read" && Result % PageSize != 0) ||
      (Next == "recvfrom" &&
       (flagsOf(Leader.Made) & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL))
    return false;
  uint64_t Size = 0;
  for (Extent Part : piecesOf(Leader))
    Size += Part.Size;
  return uint64_t(Result) < std::min(Size, MaxTransfer) &&
         (Next != "read" || isEndless(statusOf(Leader)));
}

/// Whether the socket has no messages that one call must not run together.
static bool isStream(const Variant &V) {
  MessageHeader Header;
  if (V.Made.Entry->find(Kind::Message) >= 0 &&
      Header.read(V.Process, V.Made.CallAbi, V.Made.pointer(1)) &&
      Header.Control.Size)
    return false;
  std::string Name = readSocketProtocol(V.Process.pid(), V.Made.Args[0]);
  return Name.find("TCP") != Name.npos || Name == "UNIX-STREAM";
}

/// Whether the call is a pwritev2 that does more than writev would.
static bool isSpecialWrite(const Variant &V) {
  mode_t Mode = statusOf(V).st_mode;
  return V.Made.Entry->Name == "pwritev2"sv &&
         (flagsOf(V.Made) || !(S_ISFIFO(Mode) || S_ISSOCK(Mode)));
}

bool Remainder::begin(Variant &Leader, int64_t Result) {
  std::string_view Next = continuationOf(Leader.Made);
  if (isSpecialWrite(Leader) ||
      (Next == "write" && S_ISREG(statusOf(Leader).st_mode)) ||
      (Next == "recvfrom" && !isStream(Leader)) ||
      (isSendfile(Next) && S_ISFIFO(statusOf(Leader).st_mode)))
    return false;
  Piecewise = findRow(Next);
  Given = Leader.Made.Args;
  Flags = flagsOf(Leader.Made);
  // A send that has moved some bytes is connected, and raises no SIGPIPE.
  if (Next == "sendto")
    Flags = (Flags & ~MSG_FASTOPEN) | MSG_NOSIGNAL;
  uint64_t Room = MaxTransfer;
  for (Extent Part : piecesOf(Leader))
    if (uint64_t Size = std::min(Part.Size, Room)) {
      Left.push_back({Part.Start, Size});
      Room -= Size;
    }
  advance(Result);
  return true;
}

void Remainder::advance(uint64_t Size) {
  Done += Size;
  for (; !Left.empty() && Size >= Left.front().Size; Left.pop_front())
    Size -= Left.front().Size;
  if (!Left.empty())
    Left.front() = {Left.front().Start + Size, Left.front().Size - Size};
}

void Remainder::aim(Tracee &Leader) const {
  auto [Start, Size] = Left.front();
  Leader.setNumber(Piecewise->number(Leader.abi()));
  if (isSendfile(Piecewise->Name))
    Leader.setArguments({Given[0], Given[1], Given[2], Size});
  else if (Piecewise->Args[0].What == Kind::Fd)
    Leader.setArguments({Given[0], Start.Value, Size, Flags});
  else
    Leader.setArguments({Start.Value, Size, Flags});
}

bool Remainder::count(Variant &Leader, int64_t Result) {
  Leader.Process.setNumber(Leader.Raw.Number);
  Leader.Process.setArguments(Leader.Raw.Registers);
  bool IsFinished = Result == int64_t(Left.front().Size);
  advance(std::max<int64_t>(Result, 0));
  return IsFinished;
}

} // namespace mvx::monitor
