//===- ThreadAreas.cpp - The memory that a thread gets from the monitor ---===//

#include "runtime/monitor/local/fast/ThreadAreas.h"
#include "runtime/monitor/os/Identity.h"
#include "runtime/syscalls/Outputs.h"

#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

namespace mvx::monitor {

using syscalls::isError;

static_assert(sizeof(mvx_leader_area) % PageSize == 0 &&
              sizeof(mvx_follower_area) == PageSize);

uint64_t ThreadAreas::sizeOfArea(unsigned Area) const {
  return Area ? sizeof(mvx_follower_area)
              : sizeof(mvx_leader_area) + (HasOutbox ? agent::OutboxSize : 0);
}

uint64_t ThreadAreas::offsetOfArea(unsigned Area) const {
  return MVX_THREAD_SIZE +
         (Area ? sizeOfArea(0) + (Area - 1) * sizeOfArea(1) : 0);
}

/// A variant that has been killed needs nothing more, which is no failure.
static int64_t check(const Variant &V, int64_t Result) {
  if (isError(Result) && V.isPresent())
    fail("cannot give a thread of " + V.name() +
         " its memory: " + std::strerror(-Result));
  return Result;
}

ThreadAreas::ThreadAreas(Variants &Members, bool HasOutbox,
                         const std::function<void(Variant &)> &Prepare)
    : HasOutbox(HasOutbox), Starts(Members.size()), Files(Members.size()),
      Areas(Members.size()), Far(Members.size()) {
  Variant &Leader = Members.front();
  reserve(Leader);

  // The leader has no socket to take a file from, so it makes them all.
  for (Variant &Owner : Members) {
    unsigned Area = Owner.Index;
    int64_t Fd =
        check(Leader,
              Leader.Process.makeMemoryFile(Leader.stage("mvx-agent"), false));
    Files[Area] = Leader.Process.borrow(Fd);
    if (!Leader.isPresent())
      Files[Area] = Descriptor(memfd_create("mvx-agent", MFD_ALLOW_SEALING));
    int Ours = Files[Area].get();
    Areas[Area] = mmap(nullptr, sizeOfArea(Area), PROT_READ | PROT_WRITE,
                       MAP_SHARED, Ours, 0);
    if (Areas[Area] == MAP_FAILED || ftruncate(Ours, sizeOfArea(Area)) != 0)
      failWithErrno("cannot make the memory that the variants share");
    if (Owner.Far)
      Far[Area] = std::make_unique<FarAreas>(*Owner.Far, leader(),
                                             sizeOfArea(0), follower(Area));

    // A follower of a new program maps its area later, and again if it starts
    // again. In place of the seal, the leader then gets a descriptor that can
    // only read.
    int64_t Reader =
        Prepare && !Owner.isLeader()
            ? Leader.Process.inject(
                  "openat",
                  {uint64_t(AT_FDCWD),
                   Leader.stage("/proc/thread-self/fd/" + std::to_string(Fd)),
                   O_RDONLY | O_CLOEXEC})
            : -1;
    if (isError(Reader)) {
      if (Prepare)
        Prepare(Owner);
      if (Owner.isLeader())
        mapArea(Leader, Area, Fd);
      give(Owner);
      fcntl(Ours, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
    } else {
      Leader.Process.inject("close", {uint64_t(std::exchange(Fd, Reader))});
    }
    fcntl(Ours, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK);
    if (!Owner.isLeader())
      mapArea(Leader, Area, Fd);
    Leader.Process.inject("close", {uint64_t(Fd)});
  }

  keepFromChildren(Leader);
  if (!Prepare)
    Files.clear();
}

ThreadAreas::~ThreadAreas() {
  Far.clear();
  for (unsigned Area = 0; Area != Areas.size(); ++Area)
    munmap(Areas[Area], sizeOfArea(Area));
}

bool ThreadAreas::canBeMade(pid_t Leader) {
  constexpr uint64_t Needed = 2;
  rlimit Limit = {};
  if (prlimit(actFor(Leader), RLIMIT_NOFILE, nullptr, &Limit) != 0 ||
      readDescriptorTableSize(Leader) + Needed <= Limit.rlim_max)
    return true;
  std::error_code Ignored;
  uint64_t Open = std::distance(
      std::filesystem::directory_iterator(procPath(Leader, "fd"), Ignored), {});
  return Open + Needed <= Limit.rlim_max;
}

void ThreadAreas::reserve(Variant &V) {
  Starts[V.Index] = {uint64_t(check(
      V, V.mapPrivate(offsetOfArea(Areas.size()), PROT_READ | PROT_WRITE)))};
}

void ThreadAreas::mapArea(Variant &V, unsigned Area, int64_t Fd) const {
  uint64_t Access = Area == V.Index ? PROT_READ | PROT_WRITE : PROT_READ;
  check(V, V.Process.map({Starts[V.Index].Value + offsetOfArea(Area),
                          sizeOfArea(Area), Access, MAP_SHARED | MAP_FIXED,
                          uint64_t(Fd), 0}));
}

void ThreadAreas::lendArea(Variant &V, unsigned Area) const {
  if (V.Far)
    Far[V.Index]->offer(Area == V.Index);
  int64_t Fd = check(V, V.Far ? V.takeOffer() : V.receive(Files[Area]));
  mapArea(V, Area, Fd);
  V.Process.inject("close", {uint64_t(Fd)});
}

void ThreadAreas::keepFromChildren(Variant &V) const {
  check(V, V.Process.inject("madvise",
                            {Starts[V.Index].Value, offsetOfArea(Areas.size()),
                             MADV_DONTFORK}));
}

void ThreadAreas::give(Variant &V) {
  if (Starts[V.Index])
    return;
  reserve(V);
  lendArea(V, V.Index);
  lendArea(V, 0);
  keepFromChildren(V);
}

void ThreadAreas::clear() {
  std::memset(Areas.front(), 0, offsetof(mvx_leader_area, call_ring));
  for (unsigned Area = 1; Area != Areas.size(); ++Area) {
    follower(Area) = {};
    if (Far[Area])
      Far[Area]->reset();
  }
}

void ThreadAreas::bind(Variant &V) const {
  uint64_t Start = Starts[V.Index].Value;
  mvx_thread Thread = {};
  Thread.self = Start;
  Thread.process = V.Home->Block.Value;
  Thread.leader = Start + offsetOfArea(0);
  for (unsigned Area = 1; Area != Areas.size(); ++Area)
    if (V.isLeader() || Area == V.Index)
      Thread.followers[Area] = Start + offsetOfArea(Area);
  V.Process.write({Start}, bytesOf(Thread));
  V.Process.setAgentSegment(Start);
}

Remote ThreadAreas::partyIn(unsigned Index, unsigned Area) const {
  return Starts[Index] + offsetOfArea(Area) +
         (Area ? offsetof(mvx_follower_area, calls)
               : offsetof(mvx_leader_area, calls));
}

void ThreadAreas::announce(unsigned Index, uint32_t Progress) const {
  link::announce(party(Index), Progress);
  if (Far[Index])
    Far[Index]->announce(Progress);
}

void ThreadAreas::step(unsigned Index, const ThreadAreas &Turns,
                       link::TurnStep Next) const {
  if (Far[Index])
    Far[Index]->step(*Turns.Far[Index], Next);
  else
    Next.make(Turns.party(Index).Turns, party(Index).Place);
}

void ThreadAreas::setAttention(uint32_t Bits, bool On) const {
  std::atomic_ref Attention(leader().attention);
  if (On)
    Attention |= Bits;
  else if (Attention & Bits)
    Attention &= ~Bits;
}

} // namespace mvx::monitor
