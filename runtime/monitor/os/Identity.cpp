//===- Identity.cpp - Who the monitor is ----------------------------------===//

#include "runtime/monitor/os/Identity.h"

#include "runtime/monitor/os/ProcFs.h"

#include <algorithm>
#include <ranges>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <unordered_map>

namespace mvx::monitor {
namespace {

constexpr uint64_t ToTrace = capabilityBit(CAP_SYS_PTRACE),
                   ToSearch = capabilityBit(CAP_DAC_READ_SEARCH),
                   ToOverride = capabilityBit(CAP_DAC_OVERRIDE),
                   ToChangeIds =
                       capabilityBit(CAP_SETUID) | capabilityBit(CAP_SETGID);

struct Role {
  uid_t User = 0;
  gid_t Group = 0;
  bool IsVeiled = false;
};

struct State {
  Credentials Own;
  bool Acts = false;
  Role Current;
  std::unordered_map<pid_t, Role> Roles;
  std::unordered_map<pid_t, pid_t> StandIns;
  std::optional<uint32_t> Seal;
};

State &state() {
  static State Only;
  return Only;
}

Role ownRole() { return {state().Own.Users[0], state().Own.Groups[0]}; }

Role roleOf(pid_t Thread) {
  constexpr size_t MaxRemembered = 1 << 16;
  auto &Roles = state().Roles;
  if (auto Known = Roles.find(Thread); Known != Roles.end())
    return Known->second;
  if (Roles.size() == MaxRemembered)
    Roles.clear();
  std::optional<Credentials> Theirs = Credentials::of(Thread);
  if (!Theirs)
    return ownRole();
  return Roles[Thread] = {Theirs->Users[0], Theirs->Groups[0],
                          !Theirs->isUniform()};
}

void play(Role Next) {
  State &All = state();
  if (Next.User == All.Current.User && Next.Group == All.Current.Group)
    return;
  All.Current = Next;
  std::ignore = setresgid(Next.Group, -1, -1);
  std::ignore = setresuid(Next.User, -1, -1);
  setfsgid(Next.Group);
  setfsuid(Next.User);
  // The last call has turned some off.
  All.Own.setCapabilities();
}

uint32_t chooseSeal(uint32_t Permitted) {
  for (unsigned Number : {CAP_AUDIT_WRITE, CAP_NET_BIND_SERVICE, CAP_KILL,
                          CAP_NET_RAW, CAP_SYS_CHROOT, CAP_SETGID})
    if (Permitted & capabilityBit(Number))
      return capabilityBit(Number);
  return Permitted & -Permitted;
}

} // namespace

void learnOwnIdentity() {
  State &All = state();
  All.Own = Credentials::own();
  if (All.Own.Effective != All.Own.Permitted) {
    All.Own.Effective = All.Own.Permitted;
    All.Own.setCapabilities();
  }
  All.Acts = !reachesUndumpable() && (All.Own.Permitted & ToChangeIds);
  if (!All.Seal)
    All.Seal = reachesUndumpable() ? 0 : chooseSeal(All.Own.Permitted);
  All.Current = ownRole();
  All.Roles.clear();
}

bool startedWithoutNewPrivileges() {
  static const bool WasSet =
      readStatusLine(getpid(), "NoNewPrivs") == std::vector<uint64_t>{1};
  return WasSet;
}

// Such a process's files in /proc belong to root.
bool reachesUndumpable() {
  uint64_t Ours = state().Own.Permitted;
  return (Ours & ToTrace) && (Ours & (ToSearch | ToOverride));
}

uint32_t sealCapability() { return state().Seal.value_or(0); }

pid_t actFor(pid_t Thread) {
  State &All = state();
  if (!All.Acts || isFar(Thread) || Thread == getpid())
    return Thread;
  if (auto Found = All.StandIns.find(Thread); Found != All.StandIns.end())
    Thread = Found->second;
  play(roleOf(Thread));
  return Thread;
}

void actAsSelf() {
  if (state().Acts)
    play(ownRole());
}

void forgetIdentity(pid_t Thread) {
  state().Roles.erase(Thread);
  std::erase_if(state().StandIns, [&](const auto &Pair) {
    return Pair.first == Thread || Pair.second == Thread;
  });
}

void noteStandIn(pid_t Thread, pid_t Other) {
  state().StandIns[Thread] = Other;
}

bool isStandIn(pid_t Thread) {
  return std::ranges::count(state().StandIns | std::views::values, Thread);
}

bool isVeiled(pid_t Thread) {
  return state().Acts && !isFar(Thread) && !state().StandIns.contains(Thread) &&
         roleOf(Thread).IsVeiled;
}

void Needs::add(pid_t Thread) {
  std::optional<Credentials> Theirs = Credentials::of(Thread);
  if (!Theirs)
    return;
  if (!First)
    First = Theirs;
  // With no_new_privs, a thread never has more than it is permitted now.
  Capabilities |= Theirs->Permitted;
  HasOurUser |= std::ranges::count(Theirs->Users, state().Own.Users[1]);
  if (!Theirs->isUniform() ||
      (Theirs->Permitted & ToChangeIds & ~uint64_t(sealCapability())) ||
      Theirs->Users != First->Users || Theirs->Groups != First->Groups)
    Capabilities |=
        ToChangeIds | capabilityBit(CAP_KILL) | capabilityBit(CAP_SYS_RESOURCE);
  if (reachesUndumpable())
    Capabilities |=
        ToTrace | (state().Own.Permitted & ToSearch ? ToSearch : ToOverride);
  // The followers of its next program must get the same root.
  if (identify(procPath(Thread, "root")) != identify("/"))
    Capabilities |= capabilityBit(CAP_SYS_CHROOT);
}

bool Needs::areAll() const {
  return HasOurUser && !(state().Own.Permitted & ~Capabilities);
}

void Needs::shedOthers(const std::function<void()> &Before) const {
  Credentials Next = state().Own;
  if (!First || !Next.Permitted || areAll())
    return;
  actAsSelf();
  Before();
  if (!HasOurUser) {
    Next.Users.assign(3, First->Users[0]);
    Next.Groups.assign(3, First->Groups[0]);
    Next.Memberships = First->Memberships;
  }
  Next.Effective = Next.Permitted &= Capabilities;
  Next.takeOn(state().Own);
  if (!startedWithoutNewPrivileges())
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_DUMPABLE, 0);
  learnOwnIdentity();
}

} // namespace mvx::monitor
