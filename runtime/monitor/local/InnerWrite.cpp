//===- InnerWrite.cpp - A write of different bytes to a channel -----------===//

#include "runtime/monitor/local/InnerWrite.h"
#include "runtime/agent/Protocol.h"
#include "runtime/monitor/local/Remainder.h"

#include <algorithm>
#include <climits>
#include <sys/socket.h>

namespace mvx::monitor {

using namespace syscalls;

/// So much goes into a pipe whole or not at all.
constexpr uint64_t MaxSize = PIPE_BUF;
/// In the thread's own memory, where only its agent's stack follows.
constexpr uint64_t StageOffset = PageSize;
static_assert(agent::ThreadStateOffset + sizeof(agent::ThreadState) <=
                  StageOffset &&
              StageOffset + MaxSize <= MVX_THREAD_SIZE / 2);

static bool isSend(const Call &Made) {
  return std::string_view(Made.Entry->Name).starts_with("send");
}

static uint64_t flagsOf(const Call &Made) {
  return isSend(Made) ? Made.Args[Made.Entry->find(Kind::Flags)] : 0;
}

/// Whether V's call does no more than give bytes to its descriptor's peer.
static bool isPlainWrite(const Variant &V) {
  if (!V.isAt(Request::Call) || !V.Made.Entry || V.Asked.IsForeign ||
      V.IsReporting)
    return false;
  const Call &Made = V.Made;
  std::string_view Name = Made.Entry->Name;
  MessageHeader Header;
  bool IsPlain = Name == "write" || Name == "writev" || Name == "send" ||
                 (Name == "sendto" && !Made.Args[4]) ||
                 (Name == "sendmsg" &&
                  Header.read(V.Process, Made.CallAbi, Made.pointer(1)) &&
                  !Header.Name.Size && !Header.Control.Size);
  return IsPlain && !(flagsOf(Made) & MSG_OOB);
}

bool InnerWrite::admit() {
  if (Thread.Owner->IsFailing || !isPlainWrite(Leader))
    return false;
  uint64_t Size = sizeOfData(Leader);
  Versions Found;
  for (const Variant &V : Thread.Members) {
    if (Size > MaxSize || !isPlainWrite(V) ||
        V.Made.Entry != Leader.Made.Entry ||
        V.Made.Args[0] != Leader.Made.Args[0] ||
        flagsOf(V.Made) != flagsOf(Leader.Made) || sizeOfData(V) != Size ||
        Found.emplace_back(fetchData(V, Size)).size() != Size)
      return false;
  }
  // They may disagree on how the bytes are spread over their buffers.
  if (size_t(std::ranges::count(Found, Found[0])) == Found.size())
    return false;
  Underway = Thread.Run.Inner.consign(Leader, Leader.Made.Args[0], Found);
  if (Underway)
    Written = std::move(Found);
  return Underway.has_value();
}

void InnerWrite::aim() {
  if (Written.empty())
    return;
  const Call &Made = Leader.Made;
  if (!Underway)
    Underway = Thread.Run.Inner.consign(Leader, Made.Args[0], Written);
  if (!Underway)
    Thread.raiseAlarm();
  Remote Stage = Thread.Areas->thread(Leader.Index) + StageOffset;
  Leader.Process.write(Stage, Underway->Sent);
  Leader.Process.setNumber(
      findRow(isSend(Made) ? "sendto" : "write")->number(Made.CallAbi));
  Leader.Process.setArguments(
      {Made.Args[0], Stage.Value, Underway->Sent.size(), flagsOf(Made)});
}

void InnerWrite::count(int64_t Result) {
  if (!Underway)
    return;
  Leader.Process.setNumber(Leader.Raw.Number);
  Leader.Process.setArguments(Leader.Raw.Registers);
  if (Result <= 0)
    Thread.Run.Inner.withdraw(*Underway);
  else if (size_t(Result) != Underway->Sent.size())
    refuse("the program wrote bytes that differ between its variants to a "
           "socket whose buffer is too small to take them at once");
  Underway.reset();
}

void InnerWrite::forget() {
  if (auto Unsent = std::exchange(Underway, std::nullopt))
    Thread.Run.Inner.withdraw(*Unsent);
  Written.clear();
}

} // namespace mvx::monitor
