//===- LockDelegation.cpp - The leader locks for all variants -------------===//

#include "runtime/monitor/local/shared/LockDelegation.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/local/shared/SharedMemory.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstring>
#include <linux/futex.h>
#include <ranges>
#include <sys/mman.h>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::literals;

/// No C library has a larger lock. This bounds what a request makes writable.
constexpr uint32_t MaxObjectSize = 64;

static bool isMeeting(const Call &Made, uint64_t Kind) {
  return Made.Entry && Made.Entry->How == Handling::Meet &&
         Made.Args[0] == Kind;
}

static bool isFutex(const Call &Made) {
  return Made.Entry && std::string_view(Made.Entry->Name).starts_with("futex");
}

static Range aliasOf(const mvx_lock_object &Object) {
  return {Object.alias, Object.alias + Object.size};
}

static mvx_lock_request readRequest(const Variant &V) {
  mvx_lock_request Request = {};
  V.Process.read(V.Made.pointer(1), reinterpret_cast<char *>(&Request),
                 sizeof Request);
  return Request;
}

static std::vector<Piece> findObject(SharedMemory &Memory, unsigned Variant,
                                     const mvx_lock_object &Object) {
  if (!Object.size || Object.size > MaxObjectSize)
    return {};
  return Memory.find(Variant, {Object.address, Object.address + Object.size});
}

/// Returns 0 if the object is not in a shared mapping that allows the
/// operation. The variants then use their own memory, and fault as natively.
static uint64_t findAlias(SharedMemory &Memory, const mvx_lock_object &Object) {
  std::vector<Piece> Pieces = findObject(Memory, 0, Object);
  int Needed =
      Object.flags & MVX_LOCK_READS_ONLY ? PROT_READ | PROT_WRITE : PROT_WRITE;
  if (Pieces.empty() || std::ranges::any_of(Pieces, [&](const Piece &Next) {
        return !(Next.Whole->Access & Needed);
      }))
    return 0;
  uint64_t Alias = Pieces.front().alias();
  if (Pieces.back().alias() + Pieces.back().size() != Alias + Object.size ||
      Pieces.front().size() + (Pieces.size() > 1 ? Pieces.back().size() : 0) !=
          Object.size)
    refuse("the program uses a process-shared lock that reaches beyond the end "
           "of its mapping of " +
           Pieces.front().Whole->Name + "; the monitor does not support that");
  return Alias;
}

bool LockDelegation::Operation::covers(Range Aliases) const {
  return std::ranges::any_of(Request.objects, [&](const auto &Object) {
    return overlap(aliasOf(Object), Aliases);
  });
}

bool LockDelegation::isRequest(const Call &Made) {
  return isMeeting(Made, MVX_MEET_DELEGATE) || isMeeting(Made, MVX_MEET_AWAIT);
}

static std::string describeRequest(const Variant &V, SharedMemory &Memory) {
  mvx_lock_request Request = readRequest(V);
  std::string Text = "asks for operation " + std::to_string(Request.what[0]);
  const char *Separator = " (";
  for (int64_t Argument : Request.what | std::views::drop(1))
    Text += std::exchange(Separator, ", ") + std::to_string(Argument);
  Separator = ") on ";
  for (const mvx_lock_object &Object : Request.objects) {
    if (!Object.size)
      continue;
    std::vector<Piece> Pieces = findObject(Memory, V.Index, Object);
    Text += std::exchange(Separator, " and ");
    Text += Pieces.empty()
                ? "private memory"
                : "offset " + std::to_string(Pieces[0].Offsets.Start) + " of " +
                      Pieces[0].Whole->Name;
  }
  return Text;
}

std::optional<Incident> LockDelegation::compareRequests(const Variants &Members,
                                                        SharedMemory &Memory) {
  if (!isMeeting(Members.front().Made, MVX_MEET_DELEGATE))
    return std::nullopt;
  mvx_lock_request Ours = readRequest(Members.front());
  auto Agrees = [&](const Variant &V) {
    mvx_lock_request Theirs = readRequest(V);
    auto IsSame = [&](const mvx_lock_object &A, const mvx_lock_object &B) {
      return A.size == B.size && A.flags == B.flags &&
             findObject(Memory, 0, A) == findObject(Memory, V.Index, B);
    };
    return std::ranges::equal(Ours.what, Theirs.what) &&
           std::ranges::equal(Ours.objects, Theirs.objects, IsSame);
  };
  // A thread that has just been killed has no memory to compare.
  if (std::ranges::all_of(Members | std::views::drop(1), Agrees) ||
      !std::ranges::all_of(Members,
                           [](const Variant &V) { return V.isPresent(); }))
    return std::nullopt;
  Incident What{Incident::Divergence,
                "the variants disagree on the use of a process-shared lock"};
  for (const Variant &V : Members)
    What.Members.push_back({V.Index, V.name(), "call",
                            describeRequest(V, Memory),
                            syscalls::callName(V.Asked.Reduced)});
  return What;
}

int64_t LockDelegation::perform(Variants &Members, SharedMemory &Memory) {
  Variant &Leader = Members.front();
  int64_t Result = 0;
  if (isMeeting(Leader.Made, MVX_MEET_AWAIT))
    finish(Members);
  // If a request starts where another was, a longjmp has left that one.
  std::erase_if(Operations, [&](const Operation &Next) {
    return Next.Addresses.front() == Leader.Made.Args[1];
  });
  if (isMeeting(Leader.Made, MVX_MEET_DELEGATE))
    Result = start(Members, Memory);
  protectIdlePages(Leader, Memory);
  if (Leader.Process.isInjecting())
    Leader.Process.finish(Result);
  return Result;
}

int64_t LockDelegation::start(Variants &Members, SharedMemory &Memory) {
  Variant &Leader = Members.front();
  Operation Added{Leader.Process.pid(), {}, readRequest(Leader)};
  int64_t Delegated = 0;
  for (unsigned I = 0; I != MVX_LOCK_OBJECTS; ++I) {
    mvx_lock_object &Object = Added.Request.objects[I];
    Object.alias = findAlias(Memory, Object);
    if (!Object.alias && I == 0)
      return 0;
    if (!Object.alias) {
      Object = {};
      continue;
    }
    Delegated |= 1 << I;
    if (Object.flags & MVX_LOCK_READS_ONLY)
      continue;
    // Even if it is listed: the page may be another mapping's by now.
    for (uint64_t Page = pageOf(Object.alias); Page < aliasOf(Object).End;
         Page += PageSize) {
      require(Leader,
              Leader.Process.inject("mprotect",
                                    {Page, PageSize, PROT_READ | PROT_WRITE}));
      WritablePages.insert(Page);
    }
  }
  Leader.Process.write(Leader.Made.pointer(1), bytesOf(Added.Request));
  for (const Variant &V : Members)
    Added.Addresses.push_back(V.Made.Args[1]);
  Operations.push_back(std::move(Added));
  return Delegated;
}

void LockDelegation::finish(Variants &Members) {
  const Variant &Leader = Members.front();
  mvx_lock_request Request = readRequest(Leader);
  Request.is_done = 1;
  constexpr size_t Outcome = offsetof(mvx_lock_request, result);
  for (Variant &V : Members)
    V.Process.write(V.Made.pointer(1) + Outcome,
                    bytesOf(Request).substr(Outcome));

  for (const Operation &Next : Operations)
    for (const mvx_lock_object &Object : Next.Request.objects)
      if (Next.Addresses.front() == Leader.Made.Args[1] &&
          (Object.flags & MVX_LOCK_IS_ROBUST))
        noteOwner(Leader, aliasOf(Object));
}

void LockDelegation::noteOwner(const Variant &Leader, Range Alias) {
  pid_t Owner = pid_t(Leader.Process.fetchNumber({Alias.Start}, sizeof(pid_t)) &
                      FUTEX_TID_MASK);
  if (Owner == Leader.Process.pid())
    Holds[Alias.Start] = {Owner, Alias};
  else if (auto Found = Holds.find(Alias.Start);
           Found != Holds.end() && Found->second.Owner != Owner)
    Holds.erase(Found);
}

void LockDelegation::protectIdlePages(Variant &Leader, SharedMemory &Memory) {
  std::erase_if(WritablePages, [&](uint64_t Page) {
    Range Whole{Page, Page + PageSize};
    auto Near = Holds.lower_bound(Page - MaxObjectSize);
    while (Near != Holds.end() && Near->second.Alias.End <= Page)
      ++Near;
    if ((Near != Holds.end() && Near->first < Whole.End) ||
        std::ranges::any_of(Operations, [&](const Operation &Next) {
          return Next.covers(Whole);
        }))
      return false;
    if (Memory.isAlias(Whole))
      require(Leader,
              Leader.Process.inject("mprotect", {Page, PageSize, PROT_READ}));
    return true;
  });
}

bool LockDelegation::claimCall(Variant &V) const {
  if (!V.isLeader() || !isFutex(V.Made))
    return false;
  Range Word{V.Made.Args[0], V.Made.Args[0] + sizeof(uint32_t)};
  if (std::ranges::none_of(Operations, [&](const Operation &Next) {
        return Next.Thread == V.Process.pid() && Next.covers(Word);
      }))
    return false;
  V.markFutex();
  return true;
}

/// The thread's latest operation that all followers wait for, or null.
const LockDelegation::Operation *
LockDelegation::findAwaited(const Variants &Members) const {
  for (const Operation &Next : std::views::reverse(Operations))
    if (Next.Thread == Members.front().Process.pid() &&
        std::ranges::all_of(Members | std::views::drop(1),
                            [&](const Variant &V) {
                              return V.isAt(Request::Call) &&
                                     isMeeting(V.Made, MVX_MEET_AWAIT) &&
                                     V.Made.Args[1] == Next.Addresses[V.Index];
                            }))
      return &Next;
  return nullptr;
}

bool LockDelegation::isAwaited(const Variants &Members) const {
  const Variant &Leader = Members.front();
  const Operation *Awaited = findAwaited(Members);
  return Awaited && Leader.isAt(Request::Call) && isFutex(Leader.Made) &&
         Leader.Made.Entry->How == Handling::Once &&
         Awaited->covers({Leader.Made.Args[0], Leader.Made.Args[0] + 1});
}

bool LockDelegation::serveLeader(Variants &Members) const {
  const Operation *Awaited = findAwaited(Members);
  if (!Awaited)
    return false;
  Variant &Leader = Members.front();
  Tracee &Process = Leader.Process;
  const Call &Made = Leader.Made;

  // An adaptive mutex varies its pauses by the time stamp counter.
  if (Leader.isAt(Request::Counter)) {
    Process.emulateCounter(arch::readCounter());
    return true;
  }
  if (!Leader.isAt(Request::Call) || !Made.Entry)
    return false;
  // A mutex with a priority ceiling changes its owner's priority.
  if (Made.Entry->Name == "sched_setscheduler"sv &&
      pid_t(Made.Args[0]) == Process.pid()) {
    Process.execute();
    return true;
  }
  // glibc waits with a bitset exactly where it can cope with a timeout.
  const mvx_lock_request &Request = Awaited->Request;
  if (isFutex(Made) && (Made.Args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET &&
      aliasOf(Request.objects[0]).contains(Made.Args[0]) && Request.cancelled &&
      Process.fetchNumber({Request.cancelled}, sizeof(uint32_t))) {
    Process.skip(-ETIMEDOUT);
    return true;
  }
  return false;
}

// The child holds no robust mutex. But a signal handler that forks may return
// into an operation there too.
std::shared_ptr<LockDelegation>
LockDelegation::forChild(pid_t Forker, Variant &Leader,
                         SharedMemory &Memory) const {
  auto Child = std::make_shared<LockDelegation>();
  for (const Operation &Next : Operations)
    if (Next.Thread == Forker)
      Child->Operations.emplace_back(Next).Thread = Leader.Process.pid();
  Child->WritablePages = WritablePages;
  Child->protectIdlePages(Leader, Memory);
  return Child;
}

// The kernel would see the variant's copy, and tell no other process of the
// owner's death. Such a mutex starts with its owner, and has its kind nearby.
void refuseUndelegatedMutex(const Variant &Leader, const Piece &Operand,
                            const void *Word) {
  constexpr uint32_t Robust = 16, Inherits = 32, IsShared = 128,
                     TypeAndElision = 3 | 256 | 512;
  uint32_t Owner;
  if (Operand.size() != sizeof Owner)
    return;
  std::memcpy(&Owner, Word, sizeof Owner);
  if (pid_t(Owner & FUTEX_TID_MASK) != Leader.Process.pid())
    return;
  unsigned KindOffset = Leader.Process.arch().MutexKindOffset;
  uint32_t Kind = Leader.Process.fetchNumber({Operand.alias() + KindOffset},
                                             sizeof(uint32_t)) &
                  ~TypeAndElision;
  if (Kind != IsShared && (Kind & ~(Robust | Inherits)) == IsShared)
    refuse("the program locks a mutex in " + Operand.Whole->Name +
           " that is robust or inherits priorities; the monitor supports that "
           "only on a dynamically linked glibc");
}

} // namespace mvx::monitor
