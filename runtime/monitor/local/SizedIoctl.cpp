//===- SizedIoctl.cpp - An ioctl that has no row of its own ---------------===//

#include "runtime/monitor/local/SizedIoctl.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <linux/ioctl.h>
#include <random>
#include <sys/mman.h>

namespace mvx::monitor {

using namespace syscalls;

constexpr uint64_t RoomSize = 1 << _IOC_SIZEBITS;

/// The row's description of the argument, or null for any other call.
static const Argument *sizedArgument(const Call &Made) {
  const Argument &Arg = Made.Entry->Args[SizedIoctl::ArgumentIndex];
  return Arg.Length == Count::Request ? &Arg : nullptr;
}

static uint64_t sizeOf(const Call &Made) { return _IOC_SIZE(Made.Args[1]); }

static std::string inputOf(const Variant &V) {
  return V.Process.fetch(V.Made.pointer(SizedIoctl::ArgumentIndex),
                         sizeOf(V.Made));
}

SizedIoctl::~SizedIoctl() {
  if (End)
    Thread.Owner->FreeIoctlRooms.push_back(End);
}

bool SizedIoctl::mayHoldPointer(const Variant &Leader) {
  const Argument *Arg = sizedArgument(Leader.Made);
  if (!Arg || !Arg->isInput())
    return false;
  std::string Bytes = inputOf(Leader);
  if (Bytes.size() != sizeOf(Leader.Made))
    return true;
  // A sanitizer's shadow is so large that many a pair of small numbers would
  // pass for an address in it, and a program has no pointer to it.
  constexpr uint64_t ShadowSize = uint64_t(1) << 40;
  std::vector<Mapping> Mapped = readMappings(Leader.Process.pid());
  std::erase_if(Mapped, [&](const Mapping &Next) {
    return !Next.Accessible || (Next.End - Next.Start >= ShadowSize &&
                                (Leader.Home->Runtime.AsanReport.End ||
                                 Leader.Home->Runtime.MsanCheck.End));
  });
  unsigned Word = wordSize(Leader.Made.CallAbi);
  for (size_t At = 0; At + Word <= Bytes.size(); ++At) {
    // A packed structure can have a pointer anywhere. But the parts of two
    // small numbers make a low address too often to count.
    uint64_t Value = loadUnsigned(Bytes, At, Word);
    if ((At % 4 == 0 || Value > UINT32_MAX) &&
        std::ranges::any_of(
            Mapped, [&](const Mapping &Next) { return Next.contains(Value); }))
      return true;
  }
  return false;
}

bool SizedIoctl::makeRoom() {
  if (End || !sizedArgument(Leader.Made))
    return false;
  if (std::vector<uint64_t> &Free = Thread.Owner->FreeIoctlRooms;
      !Free.empty()) {
    End = Free.back();
    Free.pop_back();
    return false;
  }
  // The followers do the same, so that all go on with like address spaces.
  for (Variant &V : Thread.Members) {
    int64_t Start = V.mapPrivate(RoomSize + PageSize, PROT_NONE);
    if (!isError(Start) &&
        V.Process.inject("mprotect", {uint64_t(Start), RoomSize,
                                      PROT_READ | PROT_WRITE}) == 0 &&
        V.isLeader())
      End = Start + RoomSize;
    V.Process.finish(-ENOMEM);
    if (End)
      V.Process.rewind();
  }
  return true;
}

std::optional<Remote> SizedIoctl::prepare() {
  const Argument *Arg = sizedArgument(Leader.Made);
  if (!Arg)
    return std::nullopt;
  uint64_t Size = sizeOf(Leader.Made);
  std::string Bytes;
  if (Arg->isInput()) {
    Bytes = inputOf(Leader);
  } else {
    // Two of these in a row are no address.
    static std::mt19937 Next(Clock::now().time_since_epoch().count());
    Filler = Next() | 1U << 31;
    while (Bytes.size() < Size)
      Bytes += bytesOf(Filler);
  }
  Bytes.resize(Size);
  Leader.Process.write({End - Size}, Bytes);
  return Remote{End - Size};
}

int64_t SizedIoctl::finish(int64_t Result) {
  const Argument *Arg = sizedArgument(Leader.Made);
  if (!Arg)
    return Result;
  if (Result == -EFAULT) {
    Thread.Run.noteUnsupported("ioctl(" + hex(Leader.Made.Args[1]) + ')',
                               ENOTTY);
    return -ENOTTY;
  }
  // Some requests write less than they say, and their callers count on that.
  uint64_t Size = sizeOf(Leader.Made), Written = Size;
  std::string Bytes = Leader.Process.fetch({End - Size}, Size);
  while (!Arg->isInput() && Written >= 4 && Written % 4 == 0 &&
         loadUnsigned(Bytes, Written - 4, 4) == Filler)
    Written -= 4;
  for (Variant &V : Thread.Members)
    V.Made.DataLimit = Written;

  Call OnCopy = Leader.Made;
  OnCopy.Args[ArgumentIndex] = End - Size;
  return deliver(gatherReply(OnCopy, Leader.Process, Result), Leader.Made,
                 Leader.Process)
             ? -EFAULT
             : Result;
}

} // namespace mvx::monitor
