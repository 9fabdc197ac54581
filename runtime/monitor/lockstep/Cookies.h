//===- Cookies.h - Values that the kernel stores and hands back -*- C++ -*-===//
//
// The value of a timer or a queued signal is often an
// address. The kernel knows only the leader's, so when it hands one back,
// each follower must get the value that it gave at the same time.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_COOKIES_H
#define MVX_MONITOR_LOCKSTEP_COOKIES_H

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace mvx::monitor {

class Cookies {
public:
  /// Where the kernel keeps a value, such as (timers, 3). A
  /// new value replaces the old, which bounds the memory that this takes.
  using Place = std::pair<int64_t, int64_t>;

  /// Values has one for each variant, the leader's first.
  void remember(Place Where, const std::vector<uint64_t> &Values);

  /// A value that was never remembered stays as it is.
  uint64_t translate(uint64_t LeadersValue, unsigned Variant) const;

  size_t size() const { return ByValue.size(); }

private:
  struct Entry {
    std::vector<uint64_t> Values;
    unsigned Users = 0;
  };
  std::map<uint64_t, Entry> ByValue;
  std::map<Place, uint64_t> ByPlace;
};

/// Those of one process. Its copy in a child shares the values of queued
/// signals, since an address that one sends means something to the other.
class SignalCookies {
public:
  void rememberTimer(uint32_t Id, const std::vector<uint64_t> &Values);
  void rememberQueued(const std::vector<uint64_t> &Values);

  /// Code is the signal's si_code.
  uint64_t translate(int Code, uint64_t LeadersValue, unsigned Variant) const;

private:
  struct Queue {
    Cookies Values;
    unsigned Count = 0;
  };
  Cookies Timers;
  std::shared_ptr<Queue> Queued = std::make_shared<Queue>();
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_COOKIES_H
