//===- Credentials.cpp - A thread's IDs and capabilities ------------------===//

#include "runtime/monitor/os/Credentials.h"

#include "runtime/monitor/os/Files.h"

#include <algorithm>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::monitor {

std::optional<Credentials> Credentials::of(pid_t Thread) {
  // Not procPath, which asks for this.
  std::string Status =
      readAll(openToRead("/proc/" + std::to_string(Thread) + "/status").get());
  auto Line = [&](const std::string &Label) {
    size_t At = Status.find('\n' + Label + ":\t");
    return Status.data() +
           (At == Status.npos ? Status.size() : At + Label.size() + 3);
  };
  auto Ids = [&](const char *Label, size_t Most) {
    std::vector<uid_t> Found;
    for (char *At = Line(Label); std::isdigit(*At) && Found.size() != Most;
         At += *At == ' ' || *At == '\t')
      Found.push_back(std::strtoul(At, &At, 10));
    return Found;
  };
  auto Set = [&](const char *Label) {
    return std::strtoul(Line(Label), nullptr, 16);
  };
  Credentials Found{Ids("Uid", 3), Ids("Gid", 3), Ids("Groups", SIZE_MAX),
                    Set("CapInh"), Set("CapPrm"), Set("CapEff"),
                    Set("CapAmb")};
  if (Found.Users.size() != 3 || Found.Groups.size() != 3)
    return std::nullopt;
  return Found;
}

Credentials Credentials::own() {
  if (std::optional<Credentials> Found = of(getpid()))
    return *Found;
  failWithErrno("cannot read /proc/self/status");
}

bool Credentials::isUniform() const {
  return std::ranges::count(Users, Users[0]) == 3 &&
         std::ranges::count(Groups, Groups[0]) == 3;
}

bool Credentials::hasRoot() const { return std::ranges::count(Users, 0); }

CapabilityHalves Credentials::halves() const {
  CapabilityHalves Halves;
  for (unsigned I = 0; I != 2; ++I)
    Halves[I] = {uint32_t(Effective >> 32 * I), uint32_t(Permitted >> 32 * I),
                 uint32_t(Inheritable >> 32 * I)};
  return Halves;
}

void Credentials::setCapabilities() const {
  __user_cap_header_struct Header = {_LINUX_CAPABILITY_VERSION_3, 0};
  syscall(SYS_capset, &Header, halves().data());
}

bool Credentials::takeOn(const Credentials &Now) const {
  if (Memberships != Now.Memberships)
    setgroups(Memberships.size(), Memberships.data());
  bool IsSet =
      Groups == Now.Groups || setresgid(Groups[0], Groups[1], Groups[2]) == 0;
  if (Users != Now.Users) {
    prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0);
    IsSet &= setresuid(Users[0], Users[1], Users[2]) == 0;
  }
  if (Users != Now.Users || Permitted != Now.Permitted ||
      Effective != Now.Effective) {
    Credentials Limited = *this;
    Limited.Permitted &= Now.Permitted;
    Limited.Effective &= Now.Permitted;
    Limited.Inheritable &= Now.Inheritable | Now.Permitted;
    Limited.setCapabilities();
  }
  return IsSet;
}

void Credentials::keepAcrossExec(const Credentials &Before) const {
  Credentials Now = *this;
  Now.Effective = Now.Permitted &= Before.Permitted;
  // A change of user has cleared the ambient set.
  uint64_t Missing =
      Now.Permitted & ~(Users == Before.Users ? Before.Ambient : 0);
  if (Users[1] == 0 || !Missing)
    return;
  Now.Inheritable = Now.Permitted;
  Now.setCapabilities();
  for (unsigned Number = 0; Number != 64; ++Number)
    if (Missing & capabilityBit(Number))
      prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, Number, 0, 0);
}

} // namespace mvx::monitor
