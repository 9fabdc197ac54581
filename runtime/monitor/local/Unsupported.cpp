//===- Unsupported.cpp - Calls that fail instead of running ---------------===//

#include "runtime/monitor/local/Unsupported.h"
#include "runtime/monitor/local/SizedIoctl.h"
#include "runtime/syscalls/Print.h"

#include <linux/close_range.h>
#include <sched.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

static constexpr Row denial(const char *Name, const char *Request, int Error) {
  return {
      .Name = Name, .How = Handling::Deny, .Request = Request, .Error = Error};
}

constexpr Row UnknownCall = denial("", nullptr, ENOSYS);
/// The kernel would send the leader's function and argument over a socket.
constexpr Row NotifyByThread = denial("mq_notify", "SIGEV_THREAD", ENOSYS);
/// The monitor takes a process's descriptors to be those of all its threads.
constexpr Row UnshareFiles = denial("unshare", "CLONE_FILES", EINVAL);
/// A stand-in must go on sharing everything with its thread.
constexpr Row UnshareWhileMixed = denial("unshare", "mixed IDs", EINVAL),
              CloseWhileMixed =
                  denial("close_range", "CLOSE_RANGE_UNSHARE", EINVAL);

static const Row *denialOf(const Group &Thread) {
  const Variant &Leader = Thread.Leader;
  const Call &Made = Leader.Made;
  if (!Made.Entry)
    return &UnknownCall;
  if (SizedIoctl::mayHoldPointer(Leader))
    return findRow("ioctl");
  if (Made.Entry->Name == "mq_notify"sv && Made.Args[1] &&
      Leader.Process.fetchNumber(Made.pointer(1) + wordSize(Made.CallAbi) + 4,
                                 4) == SIGEV_THREAD)
    return &NotifyByThread;
  if (Made.Entry->Name == "unshare"sv && Made.Entry->How == Handling::Each &&
      (Made.Args[0] & CLONE_FILES) && Thread.Owner->Threads.size() > 1)
    return &UnshareFiles;
  if (Leader.Substitute && Made.Entry->Name == "unshare"sv && Made.Args[0])
    return &UnshareWhileMixed;
  if (Leader.Substitute && Made.Entry->has(ClosesRange) &&
      (Made.Args[2] & CLOSE_RANGE_UNSHARE))
    return &CloseWhileMixed;
  return nullptr;
}

void screenCall(Group &Thread) {
  if (!Thread.Leader.isAt(Request::Call) || Thread.Leader.Asked.IsForeign)
    return;
  const Row *Before = Thread.Leader.Made.Entry, *Denial = denialOf(Thread);
  if (!Denial)
    return;
  for (Variant &V : Thread.Members) {
    if (!V.isAt(Request::Call) || V.Made.Entry != Before)
      continue;
    V.Made.Entry = Denial;
    // The record of an unknown call keeps its number, which is compared.
    if (Before)
      V.reduceCall(V.Process);
  }
}

int64_t failUnsupported(Group &Thread) {
  const Variant &Leader = Thread.Leader;
  const Row &Entry = *Leader.Made.Entry;
  Thread.Run.noteUnsupported(requestName(Leader.Asked.Reduced), Entry.Error);
  // Any kernel looks at the descriptor first.
  bool IsClosed =
      Entry.Args[0].What == Kind::Fd &&
      readLink(procPath(Leader.Process.pid(),
                        "fd/" + std::to_string(int(Leader.Made.Args[0]))))
          .empty() &&
      errno == ENOENT;
  return IsClosed ? -EBADF : -Entry.Error;
}

} // namespace mvx::monitor
