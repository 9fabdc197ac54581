//===- Cookies.cpp - Values that the kernel stores and hands back ---------===//

#include "runtime/monitor/lockstep/Cookies.h"

#include <csignal>

namespace mvx::monitor {

void Cookies::remember(Place Where, const std::vector<uint64_t> &Values) {
  Entry &Latest = ByValue[Values[0]];
  Latest.Values = Values;
  ++Latest.Users;
  auto [Held, IsNew] = ByPlace.try_emplace(Where, Values[0]);
  if (!IsNew && --ByValue[Held->second].Users == 0)
    ByValue.erase(Held->second);
  Held->second = Values[0];
}

uint64_t Cookies::translate(uint64_t LeadersValue, unsigned Variant) const {
  auto Found = ByValue.find(LeadersValue);
  return Found == ByValue.end() ? LeadersValue : Found->second.Values[Variant];
}

/// More timers or queued signals than this at once are unlikely.
constexpr unsigned PlaceCount = 1 << 16;

void SignalCookies::rememberTimer(uint32_t Id,
                                  const std::vector<uint64_t> &Values) {
  Timers.remember({SI_TIMER, Id % PlaceCount}, Values);
}

void SignalCookies::rememberQueued(const std::vector<uint64_t> &Values) {
  Queued->Values.remember({SI_QUEUE, Queued->Count++ % PlaceCount}, Values);
}

uint64_t SignalCookies::translate(int Code, uint64_t LeadersValue,
                                  unsigned Variant) const {
  if (Code == SI_TIMER)
    return Timers.translate(LeadersValue, Variant);
  // A process may queue a signal with any negative code but tkill's.
  return Code < 0 && Code != SI_TKILL && Code != SI_SIGIO
             ? Queued->Values.translate(LeadersValue, Variant)
             : LeadersValue;
}

} // namespace mvx::monitor
