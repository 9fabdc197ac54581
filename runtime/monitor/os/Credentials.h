//===- Credentials.h - A thread's IDs and capabilities ----------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_CREDENTIALS_H
#define MVX_MONITOR_OS_CREDENTIALS_H

#include <array>
#include <cstdint>
#include <linux/capability.h>
#include <optional>
#include <sys/types.h>
#include <vector>

namespace mvx::monitor {

constexpr uint64_t capabilityBit(unsigned Number) {
  return uint64_t(1) << Number;
}

/// The sets as capset takes them.
using CapabilityHalves = std::array<__user_cap_data_struct, 2>;

struct Credentials {
  /// The real, the effective and the saved one.
  std::vector<uid_t> Users;
  std::vector<gid_t> Groups;
  /// The supplementary groups.
  std::vector<gid_t> Memberships;
  uint64_t Inheritable = 0, Permitted = 0, Effective = 0, Ambient = 0;

  /// Nothing if the thread is gone.
  static std::optional<Credentials> of(pid_t Thread);
  static Credentials own();

  /// Whether it has just one user ID and one group ID.
  bool isUniform() const;
  /// Whether any of its user IDs is 0.
  bool hasRoot() const;
  CapabilityHalves halves() const;
  /// Makes them the caller's in place of Now, as far as its privileges allow.
  /// Only what differs is set, since the host may forbid even an attempt.
  /// Returns false if an ID could not be.
  bool takeOn(const Credentials &Now) const;
  /// After that, makes the permitted capabilities outlast an exec.
  void keepAcrossExec(const Credentials &Before) const;
  void setCapabilities() const;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_CREDENTIALS_H
