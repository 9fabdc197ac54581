//===- Seal.cpp - Closing a process that stays dumpable -------------------===//

#include "runtime/monitor/local/Seal.h"
#include "runtime/monitor/os/Identity.h"

#include <cstring>
#include <linux/securebits.h>
#include <sys/prctl.h>

namespace mvx::monitor {

using syscalls::Remote;
using namespace std::literals;

static int64_t injectCapset(Tracee &Process, Remote Room,
                            const CapabilityHalves &Sets) {
  __user_cap_header_struct Header = {_LINUX_CAPABILITY_VERSION_3, 0};
  Process.write(Room, std::string(bytesOf(Header)).append(bytesOf(Sets)));
  return Process.inject("capset", {Room.Value, Room.Value + sizeof(Header)});
}

/// Gives a process these capabilities, with the seal at most permitted.
static void limitTo(Tracee &Process, Remote Room, Credentials Wanted) {
  Wanted.Effective &= ~uint64_t(sealCapability());
  Wanted.Inheritable &= ~uint64_t(sealCapability());
  if (int64_t Result = injectCapset(Process, Room, Wanted.halves());
      Result != 0 && Process.isStillStopped())
    fail("cannot drop the program's capabilities: capset: "s +
         std::strerror(int(-Result)));
}

/// What V's capset asks for, unless the kernel would reject its form.
static std::optional<CapabilityHalves> readCapset(const Variant &V) {
  __user_cap_header_struct Header = {};
  V.Process.read(V.Made.pointer(0), reinterpret_cast<char *>(&Header),
                 sizeof(Header));
  bool IsShort = Header.version == _LINUX_CAPABILITY_VERSION_1;
  if (!IsShort && Header.version != _LINUX_CAPABILITY_VERSION_2 &&
      Header.version != _LINUX_CAPABILITY_VERSION_3)
    return std::nullopt;
  // A follower's header has the leader's ID too.
  if (V.isLeader() && Header.pid && Header.pid != V.Process.pid())
    return std::nullopt;
  CapabilityHalves Sets = {};
  size_t Size = IsShort ? sizeof(Sets[0]) : sizeof(Sets);
  if (V.Process.read(V.Made.pointer(1), reinterpret_cast<char *>(&Sets),
                     Size) != Size)
    return std::nullopt;
  return Sets;
}

SealedChange::SealedChange(Variant &V) : V(V) {
  if (std::optional<Credentials> Now =
          sealCapability() ? Credentials::of(V.Process.pid()) : std::nullopt) {
    Seal = Now->Permitted & sealCapability();
    WasRoot = Now->hasRoot();
  }
}

int64_t SealedChange::performCapset() {
  std::optional<CapabilityHalves> Sets = readCapset(V);
  if (!Sets)
    return V.Process.inject(V.Raw.Number, V.Raw.Registers);
  __user_cap_data_struct &Low = Sets->front();
  bool Hides = ~Low.permitted & Seal;
  if ((Hides && (Low.effective & Seal)) ||
      (V.HidesSeal && ((Low.permitted | Low.inheritable) & Seal)))
    return -EPERM;
  Low.permitted |= Seal;
  int64_t Result = injectCapset(V.Process, V.Home->Scratch, *Sets);
  V.HidesSeal |= Hides && Result == 0;
  return Result;
}

int64_t SealedChange::perform() {
  Tracee &Process = V.Process;
  if (V.Made.Entry->Name == "capset"sv)
    return performCapset();
  KeepsAll = Seal && WasRoot &&
             !(Process.inject("prctl", {PR_GET_SECUREBITS}) &
               (SECBIT_KEEP_CAPS | SECBIT_NO_SETUID_FIXUP)) &&
             Process.inject("prctl", {PR_SET_KEEPCAPS, 1}) == 0;
  int64_t Result = Process.inject(V.Raw.Number, V.Raw.Registers);
  if (KeepsAll)
    Process.inject("prctl", {PR_SET_KEEPCAPS, 0});
  return Result;
}

void SealedChange::trim() {
  std::optional<Credentials> Now =
      KeepsAll || V.HidesSeal ? Credentials::of(V.Process.pid()) : std::nullopt;
  if (!Now)
    return;
  if (KeepsAll && !Now->hasRoot()) {
    Now->Permitted = Seal;
    Now->Effective = 0;
    V.HidesSeal = true;
  }
  if (V.HidesSeal)
    limitTo(V.Process, V.Home->Scratch, *Now);
}

bool hideSealAgain(Tracee &Process, bool HasVariants) {
  std::optional<Credentials> Now = Credentials::of(Process.pid());
  if (!Now || !(Now->Permitted & sealCapability()))
    return false;
  if (!HasVariants)
    Now->Permitted &= ~uint64_t(sealCapability());
  constexpr uint64_t RoomSize = 256;
  limitTo(Process, {Process.sp() - RoomSize}, *Now);
  return HasVariants;
}

bool isSealed(const Variant &V) {
  std::optional<Credentials> Now = Credentials::of(V.Process.pid());
  return !Now || (!Now->hasRoot() && (Now->Permitted & sealCapability()));
}

void hideSeal(Variant &Leader) {
  const syscalls::Call &Made = Leader.Made;
  if (!Leader.HidesSeal || Made.Entry->Name != "capget"sv || !Made.Args[1])
    return;
  auto Subject = pid_t(Leader.Process.fetchNumber(
      Made.pointer(0) + offsetof(__user_cap_header_struct, pid), 4));
  if (Subject && Subject != Leader.Process.pid() && Subject != Leader.ProcessId)
    return;
  Remote Permitted =
      Made.pointer(1) + offsetof(__user_cap_data_struct, permitted);
  Leader.Process.storeNumber(
      Permitted, Leader.Process.fetchNumber(Permitted, 4) & ~sealCapability(),
      4);
}

} // namespace mvx::monitor
