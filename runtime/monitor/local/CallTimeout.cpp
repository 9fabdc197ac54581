//===- CallTimeout.cpp - Timeouts that belong to a descriptor -------------===//

#include "runtime/monitor/local/CallTimeout.h"
#include "runtime/syscalls/Outputs.h"

#include <algorithm>
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::chrono;

namespace {
/// The calls whose names start so wait for this argument, under this option.
struct Wait {
  std::string_view Prefix;
  unsigned Index;
  int Option;
};
} // namespace

constexpr Wait Waits[] = {
    {"read", 0, SO_RCVTIMEO},   {"preadv2", 0, SO_RCVTIMEO},
    {"recv", 0, SO_RCVTIMEO},   {"accept", 0, SO_RCVTIMEO},
    {"splice", 0, SO_RCVTIMEO}, {"splice", 2, SO_SNDTIMEO},
    {"write", 0, SO_SNDTIMEO},  {"pwritev2", 0, SO_SNDTIMEO},
    {"send", 0, SO_SNDTIMEO},   {"connect", 0, SO_SNDTIMEO}};

static bool applies(const Wait &How, const Row &Entry) {
  return std::string_view(Entry.Name).starts_with(How.Prefix) &&
         Entry.Args[How.Index].What == Kind::Fd;
}

bool CallTimeout::mayApplyTo(const Row &Entry) {
  return std::ranges::any_of(
      Waits, [&](const Wait &How) { return applies(How, Entry); });
}

/// Both inject a call, since the monitor may be unable to borrow a socket. They
/// return zero if there is no timeout.
static microseconds socketTimeout(Variant &V, uint64_t Fd, int Option) {
  constexpr uint64_t Year = 365L * 24 * 60 * 60;
  uint64_t Word = wordSize(V.Process.abi());
  Remote Value = V.Home->Scratch, Size = Value + 2 * Word;
  V.Process.storeNumber(Size, 2 * Word, sizeof(socklen_t));
  if (V.Process.inject("getsockopt", {Fd, SOL_SOCKET, uint64_t(Option),
                                      Value.Value, Size.Value}) != 0)
    return {};
  return seconds(std::min(V.Process.fetchNumber(Value, Word), Year)) +
         microseconds(V.Process.fetchNumber(Value + Word, Word));
}

static microseconds terminalTimeout(Variant &V, uint64_t Fd) {
  termios Mode = {};
  if (V.Process.inject("ioctl", {Fd, TCGETS, V.Home->Scratch.Value}) != 0)
    return {};
  V.Process.read(V.Home->Scratch, reinterpret_cast<char *>(&Mode),
                 sizeof(Mode));
  bool IsTimed = !(Mode.c_lflag & ICANON) && Mode.c_cc[VMIN] == 0;
  return milliseconds(IsTimed ? 100 * Mode.c_cc[VTIME] : 0);
}

static bool isLocalSocket(Variant &V, uint64_t Fd) {
  Remote Value = V.Home->Scratch, Size = Value + sizeof(int);
  V.Process.storeNumber(Size, sizeof(int), sizeof(socklen_t));
  return V.Process.inject("getsockopt", {Fd, SOL_SOCKET, SO_DOMAIN, Value.Value,
                                         Size.Value}) == 0 &&
         V.Process.fetchNumber(Value, sizeof(int)) == AF_UNIX;
}

static int errorOfTimeout(const Variant &V) {
  bool IsConnecting =
      std::string_view(V.Made.Entry->Name) == "connect" &&
      V.Process.fetchNumber(V.Made.pointer(1), sizeof(sa_family_t)) != AF_UNIX;
  return IsConnecting ? EINPROGRESS : EAGAIN;
}

void CallTimeout::consider(Clock::time_point End, int64_t Result) {
  if (Due && *Due <= End)
    return;
  Due = End;
  ResultWhenDue = Result;
}

bool CallTimeout::learn(Variant &Leader, Clock::time_point Start) {
  HasExpired = false;
  if (std::exchange(IsKnown, true))
    return false;
  for (const Wait &How : Waits) {
    uint64_t Fd = Leader.Made.Args[How.Index];
    struct stat Status = {};
    if (!applies(How, *Leader.Made.Entry) ||
        stat(procPath(Leader.Process.pid(), "fd/" + std::to_string(Fd)).c_str(),
             &Status) != 0)
      continue;
    if (S_ISSOCK(Status.st_mode)) {
      microseconds Length = socketTimeout(Leader, Fd, How.Option);
      if (!Length.count())
        continue;
      if (How.Option == SO_SNDTIMEO && isLocalSocket(Leader, Fd)) {
        Renewal = Length;
        Start = std::max(Start, LastProgress);
      }
      consider(Start + Length, -errorOfTimeout(Leader));
    } else if (S_ISCHR(Status.st_mode) && How.Option == SO_RCVTIMEO) {
      if (auto Length = terminalTimeout(Leader, Fd); Length.count())
        consider(Start + Length, 0);
    }
  }
  if (!Leader.Process.isInjecting())
    return false;
  Leader.Process.finishAndRepeat();
  return true;
}

bool CallTimeout::noteProgress() {
  LastProgress = Clock::now();
  if (!Renewal)
    return false;
  Due = LastProgress + *Renewal;
  return std::exchange(HasExpired, false);
}

void CallTimeout::expire(Tracee &Leader) {
  HasExpired = true;
  Leader.interrupt();
}

int64_t CallTimeout::amend(int64_t Result) const {
  // A connect that has started again names its timeout differently.
  if (Due && ResultWhenDue == -EINPROGRESS && Result == -EALREADY)
    return ResultWhenDue;
  bool IsCutShort = Result == -EINTR || isInterruption(Result);
  return IsCutShort && Due && Clock::now() >= *Due ? ResultWhenDue : Result;
}

} // namespace mvx::monitor
