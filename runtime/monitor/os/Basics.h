//===- Basics.h - Time, ranges and failure ----------------------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_BASICS_H
#define MVX_MONITOR_OS_BASICS_H

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace mvx::monitor {

inline constexpr int AlarmStatus = 86;
inline constexpr int FailureStatus = 125;

inline constexpr uint64_t PageSize = 4096;

constexpr uint64_t pageOf(uint64_t Address) { return Address & -PageSize; }
constexpr uint64_t roundToPages(uint64_t Size) {
  return pageOf(Size + PageSize - 1);
}

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Says why the monitor cannot go on, and ends the program with FailureStatus.
[[noreturn]] void fail(const std::string &Message);

/// The same, with errno's text appended.
[[noreturn]] void failWithErrno(const std::string &Message);

/// The same, because the program does what the monitor does not allow.
[[noreturn]] void refuse(const std::string &Message);

/// Once variants run, failing means stopping them. Handler must not return.
using FailureHandler =
    std::function<void(const std::string &Message, bool IsRefusal)>;
void setFailureHandler(FailureHandler Handler);

/// From the kernel's generator.
std::string randomBytes(size_t Size);

template <typename T> std::string_view bytesOf(const T &Value) {
  return {reinterpret_cast<const char *>(&Value), sizeof(Value)};
}

/// All bits of each byte in which Bits has one.
constexpr uint64_t wholeBytes(uint64_t Bits) {
  Bits |= Bits >> 4 & 0x0f0f0f0f0f0f0f0f;
  Bits |= Bits >> 2 & 0x0303030303030303;
  Bits |= Bits >> 1;
  return (Bits & 0x0101010101010101) * 0xff;
}

struct Range {
  uint64_t Start = 0, End = 0;

  bool contains(uint64_t Address) const {
    return Start <= Address && Address < End;
  }
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_BASICS_H
