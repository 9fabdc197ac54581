//===- Fetch.cpp - Faults under instruction-set randomization -------------===//

#include "runtime/monitor/local/isr/Fetch.h"
#include "runtime/monitor/local/isr/CodeCache.h"
#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/trace/CodeRequests.h"

#include <algorithm>
#include <sys/mman.h>

namespace mvx::monitor {

using namespace syscalls;
using Region = CodeCache::Region;

[[noreturn]] static void raiseAlarm(Group &Thread, Variant &V,
                                    ForeignCode::KindType Kind,
                                    uint64_t Address) {
  V.Foreign = {Kind, Address};
  Thread.noteArrival(V, Request::Crashed);
  Thread.Run.holdAll();
  Thread.haltLeader();
  Thread.Run.stop(Thread, {Incident::Foreign, V.Index});
}

static bool protectPage(Variant &V, uint64_t Address, uint64_t Access) {
  V.Process.detour(V.Home->Cache->Site);
  int64_t Result =
      V.Process.injectForCode("mprotect", {pageOf(Address), PageSize, Access});
  V.Process.endDetour();
  return Result == 0;
}

/// The first of the Wanted bytes, which are on one page, that the program has
/// overwritten.
static std::optional<uint64_t> findChange(const Variant &V, const Region &In,
                                          Range Wanted) {
  std::string Found =
      V.Process.fetch({Wanted.Start}, Wanted.End - Wanted.Start);
  std::string Expected = V.Home->Cache->expected(In, Wanted);
  size_t At = std::ranges::mismatch(Found, Expected).in1 - Found.begin();
  return At == Found.size() ? std::nullopt : std::optional(Wanted.Start + At);
}

static Range pageAround(uint64_t Address) {
  return {pageOf(Address), pageOf(Address) + PageSize};
}

/// An alarm is certain, but it says more if it comes at the new bytes. So a
/// lone thread runs its own instructions one by one, up to those or a system
/// call.
static void approachChange(Variant &V, const Region &In, Range Page) {
  constexpr unsigned MostSteps = 2000;
  constexpr uint64_t TrapFlag = 0x100;
  Tracee &Process = V.Process;
  CodeCache &Cache = *V.Home->Cache;
  if (Cache.HasThreads ||
      !protectPage(V, Page.Start, PROT_READ | PROT_WRITE | PROT_EXEC))
    return;
  auto IsChanged = [&](Range Part) {
    Part = {std::max(Part.Start, Page.Start), std::min(Part.End, Page.End)};
    return Part.Start < Part.End && findChange(V, In, Part);
  };
  Process.setSignalMask(UINT64_MAX);
  for (unsigned Steps = 0; Steps != MostSteps; ++Steps) {
    arch::Registers At = Process.registers();
    std::string Code = Process.fetch({At.ip()}, arch::LongestInstruction);
    uint64_t End =
        At.ip() + std::max(arch::sizeOfInstruction(Code, Process.abi()), 1U);
    if (arch::entersKernel(Code, Process.abi()) || IsChanged({At.ip(), End}))
      return;
    At.eflags |= TrapFlag;
    Process.setRegisters(At);
    Process.resume();
    Stop Why = Process.wait();
    if (Why.Kind == Stop::Signal && Why.SignalNumber == SIGTRAP)
      continue;
    // A fetch must not undo the change.
    std::optional<size_t> Index = In.Code->find(At.ip());
    if (Why.Kind != Stop::Signal ||
        (Index && IsChanged(In.Code->fragment(*Index))) ||
        Cache.fetch(Process, At.ip()) != CodeCache::Fetched)
      return;
  }
}

[[noreturn]] static void refuseChange(Group &Thread, Variant &V,
                                      const Region &In, uint64_t Address) {
  Range Page = pageAround(Address);
  approachChange(V, In, Page);
  uint64_t Ip = V.Process.ip();
  bool IsThere =
      Page.contains(Ip) &&
      findChange(V, In,
                 {Ip, std::min(Ip + arch::LongestInstruction, Page.End)});
  raiseAlarm(Thread, V, ForeignCode::Overwritten,
             IsThere ? Ip : findChange(V, In, Page).value_or(Address));
}

/// The program may have unmapped a region, and put something else there.
static const Region *findLive(const Variant &V, uint64_t Address) {
  if (const Region *In = V.Home->Cache->find(Address))
    for (const Mapping &Next : readMappings(V.Process.pid()))
      if (Next.contains(Address) && Next.Inode == In->TrapInode &&
          Next.Path.find(TrapFileName) != std::string::npos)
        return In;
  return nullptr;
}

/// A page of the cache that the program has given to mprotect is never both
/// writable and executable. It becomes each when that is needed, but the latter
/// only while it is unchanged.
static bool resolveAccess(Group &Thread, Variant &V, uint64_t Address) {
  const CodeRequests::Request *Asked = V.Process.Withheld->find(Address);
  if (!Asked)
    return false;
  uint64_t Ip = V.Process.ip();
  bool IsFetch = Address == Ip || (Address == pageOf(Address) &&
                                   Address - Ip < arch::LongestInstruction);
  if (IsFetch && !Asked->IsWritable && encryptRelocated(V, Address))
    return true;
  const Region *In = findLive(V, Address);
  if (!In)
    return false;
  if (!IsFetch && Asked->IsWritable && pageOf(Ip) == pageOf(Address))
    refuseChange(Thread, V, *In, Address);
  if (!IsFetch)
    return Asked->IsWritable && protectPage(V, Address, PROT_READ | PROT_WRITE);

  // Another thread could write until the page is closed.
  Range Page = pageAround(Address);
  if (findChange(V, *In, Page) ||
      (protectPage(V, Address, PROT_READ | PROT_EXEC) &&
       findChange(V, *In, Page)))
    refuseChange(Thread, V, *In, Address);
  return true;
}

/// The processor has kept V from reading the cache.
static bool resolveRead(Group &Thread, Variant &V, uint64_t Address) {
  CodeCache &Cache = *V.Home->Cache;
  const Region *In = findLive(V, Address);
  // The key also forbids writing, which would have faulted anyway.
  if (!In || arch::storesTo(
                 V.Process.fetch({V.Process.ip()}, arch::LongestInstruction),
                 V.Process.abi()))
    return false;
  // Unwinders read code that has no entry, and any code may read its tables.
  if (std::optional<size_t> Index = In->Code->find(Address);
      Index && In->Code->Map->Fragments[*Index].IsDescribed &&
      !Cache.MustBeReadable) {
    Range Whole = In->Code->fragment(*Index);
    arch::Sweep Found(In->Code->decrypt(*Index), Whole.Start, V.Process.abi());
    if (Found.IsPlausible &&
        !(Found.Tags[Address - Whole.Start] & arch::Sweep::Unreached))
      raiseAlarm(Thread, V, ForeignCode::Read, Address);
  }
  return protectPage(V, Address, PROT_READ | PROT_EXEC);
}

static bool resolveTrap(Group &Thread, Variant &V) {
  CodeCache &Cache = *V.Home->Cache;
  uint64_t Ip = V.Process.ip();
  CodeCache::Outcome Result = Cache.fetch(V.Process, Ip);
  if (Result == CodeCache::NoInstruction)
    raiseAlarm(Thread, V, ForeignCode::Misaligned, Ip);
  if (Result == CodeCache::Fetched && Thread.Starting)
    Thread.Starting->prolong();
  // Another thread's fetch may have come between the fault and this stop.
  return std::exchange(V.FetchesSeen, Cache.fetches()) != Cache.fetches() &&
         (Result == CodeCache::Fetched || (Cache.HasThreads && Cache.find(Ip)));
}

bool resolveFault(Group &Thread, Variant &V, const siginfo_t &Info) {
  if (Info.si_signo != SIGSEGV)
    return false;
  auto Address = reinterpret_cast<uint64_t>(Info.si_addr);
  bool IsResolved =
      Info.si_code == SI_KERNEL     ? resolveTrap(Thread, V)
      : Info.si_code == SEGV_ACCERR ? resolveAccess(Thread, V, Address)
      : Info.si_code == SEGV_PKUERR ? resolveRead(Thread, V, Address)
                                    : false;
  if (IsResolved)
    undoForcedSignal(V, SIGSEGV);
  return IsResolved;
}

void refuseForeignCode(Group &Thread, Variant &V, const siginfo_t &Info) {
  uint64_t Ip = V.Process.ip();
  // Code of its own that the program has closed gives an ordinary fault.
  if (Info.si_signo == SIGSEGV && Info.si_code == SEGV_ACCERR &&
      reinterpret_cast<uint64_t>(Info.si_addr) == Ip &&
      !V.Process.fetch({Ip}, 1).empty() && !findLive(V, Ip))
    raiseAlarm(Thread, V, ForeignCode::Outside, Ip);
}

void fetchSignalReturn(Variant &V) {
  Tracee &Process = V.Process;
  if (uint64_t Caller =
          Process.fetchNumber({Process.sp()}, Process.arch().WordSize);
      V.Home->Cache->find(Caller))
    V.Home->Cache->fetch(Process, Caller);
}

} // namespace mvx::monitor
