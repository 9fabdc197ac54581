//===- Cookies.cpp - Values that the kernel stores and hands back ---------===//

#include "runtime/monitor/Cookies.h"

namespace mvx::monitor {

void Cookies::remember(Slot Where, const std::vector<uint64_t> &Values) {
  Entry &Latest = ByValue[Values[0]];
  Latest.Values = Values;
  ++Latest.Users;
  auto [Held, IsNew] = BySlot.try_emplace(Where, Values[0]);
  if (!IsNew && --ByValue[Held->second].Users == 0)
    ByValue.erase(Held->second);
  Held->second = Values[0];
}

uint64_t Cookies::translate(uint64_t LeadersValue, unsigned Variant) const {
  auto Found = ByValue.find(LeadersValue);
  return Found == ByValue.end() ? LeadersValue : Found->second.Values[Variant];
}

} // namespace mvx::monitor
