//===- Replication.cpp - What a call of the leader's means for the rest ---===//

#include "runtime/monitor/local/Replication.h"
#include "runtime/monitor/local/BufferCheck.h"
#include "runtime/monitor/local/Remainder.h"
#include "runtime/monitor/local/Views.h"
#include "runtime/monitor/local/far/FarCalls.h"
#include "runtime/monitor/local/fast/DescriptorHints.h"
#include "runtime/monitor/local/fast/EventKeys.h"
#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/syscalls/Print.h"
#include "runtime/syscalls/Shape.h"

#include <cstring>
#include <fcntl.h>
#include <linux/close_range.h>
#include <ranges>
#include <sys/signalfd.h>

namespace mvx::monitor {

using namespace syscalls;

/// Where the structure behind an argument has a signal's value, if it does.
static std::optional<Shape::Field> signalValueIn(const Call &Made,
                                                 unsigned Index) {
  const Argument &Arg = Made.Entry->Args[Index];
  if (Arg.What != Kind::Buffer || !Made.Args[Index])
    return std::nullopt;
  auto Cookie = Shape::get(Arg.Fields, Made.CallAbi).cookie();
  return Cookie && Cookie->Code == 'c' ? Cookie : std::nullopt;
}

/// Each variant's value for a signal, in the structure behind an argument. That
/// of a notification comes first.
std::vector<uint64_t> Replication::valuesOf(unsigned Index) const {
  std::vector<uint64_t> Found;
  for (const Variant &V : Thread.Members) {
    std::optional<Shape::Field> Value = signalValueIn(V.Made, Index);
    Found.push_back(V.Process.fetchNumber(V.Made.pointer(Index) +
                                              (Value ? Value->Offset : 0),
                                          wordSize(V.Made.CallAbi)));
  }
  return Found;
}

/// A signal's receiver may reach the monitor before its sender returns.
void Replication::prepare() {
  if (Entry.Args[0].What == Kind::Fd &&
      Entry.Args[1].What == Kind::Notification && Made.Args[1])
    Values.rememberQueued(valuesOf(1));
  for (unsigned I = 0; I != MaxArguments; ++I)
    if (signalValueIn(Made, I) && Entry.Args[I].isInput())
      Values.rememberQueued(valuesOf(I));
  // Likewise, another thread may get the number before close returns.
  if (Entry.has(Closes))
    for (Variant &V : Thread.Members)
      V.Home->Views.erase(Made.Args[0]);
  Thread.Run.Inner.foresee(Leader);
}

void Replication::share(int64_t Result) {
  Thread.Meetings.noteResult(Entry, Result);
  if (!isError(Result))
    noteEffects(Result);
  forgetClosedFiles(Result);
  if (!isError(Result))
    noteViews(Thread, Result);
  Thread.Run.noteResult(Thread, Result);
  if (Entry.How == Handling::Once)
    if (auto Why = Thread.Meetings.share(Leader.reply(Result)))
      Thread.Run.stop(Thread, *Why);
  if (Entry.has(Signals) && Entry.How == Handling::Each)
    Leader.BlockedSignals = Leader.Process.signalMask();
  translateSignalFile(Result);
  Thread.Run.Inner.restore(Thread.Members, Result);
  for (Variant &V : Thread.Members) {
    if (!V.isLeader() && Entry.How == Handling::Once && !isError(Result))
      translateSignalValue(V);
    translateEvents(V, Result);
    markOutputsInitialized(V, Result);
  }
}

void Replication::noteEffects(int64_t Result) {
  if (int Index = Entry.find(Kind::Notification);
      Index >= 0 && Made.Args[Index] && Entry.Args[Index + 1].isPointer())
    Values.rememberTimer(Leader.Process.fetchNumber(Made.pointer(Index + 1), 4),
                         valuesOf(Index));
  hintAtNewDescriptors(Leader);
  Thread.Run.Inner.noteResult(Leader, Result);
  Thread.Run.Uncompared.noteResult(Leader, Result);
}

/// A number that the program has closed or replaced is no variant's own.
void Replication::forgetClosedFiles(int64_t Result) {
  const Arguments &Args = Made.Args;
  bool IsRange = Entry.has(ClosesRange) && !(Args[2] & CLOSE_RANGE_CLOEXEC);
  if (!Entry.has(Closes) &&
      ((!Entry.has(Replaces) && !IsRange) || isError(Result)))
    return;
  uint32_t First = Args[Entry.has(Replaces) ? 1 : 0];
  uint32_t Last = IsRange ? Args[1] : First;
  auto IsClosed = [&](const auto &File) {
    return uint32_t(File.first) >= First && uint32_t(File.first) <= Last;
  };
  std::erase_if(Leader.Home->OwnFiles, [&](const auto &File) {
    return IsClosed(File) || IsClosed(std::pair(File.second.Contents, 0));
  });
  if (!Entry.has(Closes))
    for (Variant &V : Thread.Members)
      std::erase_if(V.Home->Views, IsClosed);
}

void Replication::translateSignalValue(Variant &V) {
  for (unsigned I = 0; I != MaxArguments; ++I) {
    std::optional<Shape::Field> Value = signalValueIn(V.Made, I);
    if (!Value || Entry.Args[I].isInput())
      continue;
    Remote Info = V.Made.pointer(I);
    uint64_t Ours = V.Process.fetchNumber(Info + Value->Offset, Value->Size);
    uint64_t Theirs = Values.translate(
        V.Process.fetchNumber(Info + offsetof(siginfo_t, si_code), sizeof(int)),
        Ours, V.Index);
    if (Theirs != Ours)
      V.Process.storeNumber(Info + Value->Offset, Theirs, Value->Size);
  }
}

void Replication::translateSignalFile(int64_t Size) {
  if (Size <= 0 || Size % sizeof(signalfd_siginfo) != 0 ||
      Entry.Args[0].What != Kind::Fd || Entry.Args[1].Flow != Direction::Out ||
      !isSignalFile(Leader, Made.Args[0]))
    return;
  for (Variant &V : Thread.Members | std::views::drop(1)) {
    std::vector<signalfd_siginfo> Records(Size / sizeof(signalfd_siginfo));
    auto *Bytes = reinterpret_cast<char *>(Records.data());
    fetchData(V, Size).copy(Bytes, Size);
    for (signalfd_siginfo &Info : Records)
      if (uint64_t Own = Values.translate(Info.ssi_code, Info.ssi_ptr, V.Index);
          Own != Info.ssi_ptr) {
        Info.ssi_ptr = Own;
        Info.ssi_int = int32_t(Own);
      }
    storeData(V, {Bytes, size_t(Size)});
  }
}

int64_t Replication::mapInFollower(Variant &V) {
  constexpr unsigned FdIndex = 4, OffsetIndex = 5;
  Arguments Args = V.Made.Args;
  Descriptor File = (Args[3] & MAP_TYPE) == MAP_PRIVATE
                        ? Leader.Process.borrowFor(Args[FdIndex], O_RDONLY)
                        : Leader.Process.borrow(Args[FdIndex]);
  if (V.Made.Entry->has(Packed))
    Args[OffsetIndex] /= PageSize;
  uint64_t Start = Args[OffsetIndex] * V.Process.arch().MapUnit;
  int64_t Mapped =
      File ? V.receive(File, {Start, Start + roundToPages(Args[1])}) : -errno;
  if (!isError(Mapped)) {
    Args[FdIndex] = Mapped;
    Mapped = V.Process.map(Args);
    V.Process.inject("close", {Args[FdIndex]});
  }
  if (isError(Mapped) && Mapped != -ENOMEM && Leader.isPresent() &&
      V.isPresent())
    fail("cannot repeat " + printCall(V.Asked.Reduced) + " in " + V.name() +
         ": " + std::strerror(-Mapped));
  return Mapped;
}

int64_t Replication::repeatMapping(int64_t Start) {
  std::vector<int64_t> Starts = {Start};
  for (Variant &V : Thread.Members | std::views::drop(1))
    Starts.push_back(mapInFollower(V));
  bool HasRoom = !std::ranges::count(Starts, -ENOMEM);
  for (Variant &V : Thread.Members) {
    int64_t Own = Starts[V.Index];
    if (!HasRoom && !isError(Own))
      V.Process.inject("munmap", {uint64_t(Own), Made.Args[1]});
    if (HasRoom && V.Home->Cache && (Made.Args[2] & PROT_EXEC))
      if (Descriptor File = Leader.Process.borrowFor(Made.Args[4], O_RDONLY))
        encryptMapping(V, File, File, Own, Thread.Run.OwnCode);
    if (V.Process.isInjecting())
      V.Process.finish(HasRoom ? Own : -ENOMEM);
  }
  return HasRoom ? Start : -ENOMEM;
}

/// A follower's loader must find the same files as the leader's.
static void shareFolder(const Variant &Leader, Variant &V) {
  Descriptor Folder(
      open(procPath(Leader.Process.pid(), "cwd").c_str(), O_PATH | O_CLOEXEC));
  uint64_t Fd = Folder ? V.receive(Folder) : -1;
  V.Process.inject("fchdir", {Fd});
  V.Process.inject("close", {Fd});
}

void Replication::finishCall(Variant &V, int64_t Result) {
  Tracee &Process = V.Process;
  bool Succeeded = !isError(Result);
  if (Succeeded && V.Far && Entry.How == Handling::Each &&
      finishLikeLeader(V, Leader, Result))
    return;
  if (Succeeded && Entry.How == Handling::Each) {
    // It executes the call as it stands.
    foreseeSignalMask(V);
  } else if (Succeeded && Entry.How == Handling::Map) {
    // It has been through repeatMapping.
  } else if (Succeeded && Entry.has(ChangesFolder) && !V.Far) {
    shareFolder(Leader, V);
    Process.finish(Result);
  } else if (Succeeded && V.Asked.Need == Request::Uncompared) {
    Process.skip(resultOfLogging(V, Leader, Result));
  } else if (isInterruption(Result)) {
    // Leave it as the leader was left, so that the kernel makes the same
    // choice between EINTR and a restart, under the same mask.
    if (Remote Mask = waitMask(V.Made, Process))
      Process.inject("rt_sigsuspend", {Mask.Value, sizeof(uint64_t)});
    else
      Process.inject("getpid", {});
    Process.finish(Result);
  } else {
    Process.skip(V.resultFor(Result));
  }
}

} // namespace mvx::monitor
