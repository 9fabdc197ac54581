//===- Wire.h - Values as bytes ---------------------------------*- C++ -*-===//
//
// A number or a plain structure is its bytes, which are little-endian on every
// host. A string or a vector is a 32-bit count and then its elements.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LINK_WIRE_H
#define MVX_MONITOR_LINK_WIRE_H

#include "runtime/monitor/os/Basics.h"

#include <cstring>
#include <vector>

namespace mvx::monitor::link {

template <typename T>
concept Plain =
    std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
    !std::is_same_v<T, std::string_view> && !std::is_same_v<T, bool>;

template <Plain T> void put(std::string &To, const T &Value) {
  To += bytesOf(Value);
}

inline void put(std::string &To, std::string_view Text) {
  put(To, uint32_t(Text.size()));
  To += Text;
}

template <typename T> void put(std::string &To, const std::vector<T> &List) {
  put(To, uint32_t(List.size()));
  for (const T &Next : List)
    put(To, Next);
}

/// Takes values from untrusted bytes. Once those have run out, all are empty.
class Reader {
public:
  explicit Reader(std::string_view Bytes) : Rest(Bytes) {}

  /// Whether the values that were taken were exactly all that there was.
  bool isExact() const { return !HasRunOut && Rest.empty(); }

  template <Plain T> void get(T &Value) {
    Value = {};
    take(sizeof(T)).copy(reinterpret_cast<char *>(&Value), sizeof(T));
  }
  /// It refers to the reader's bytes.
  void get(std::string_view &Text) { Text = take(count()); }
  void get(std::string &Text) { Text = take(count()); }
  template <typename T> void get(std::vector<T> &List) {
    List.clear();
    for (uint32_t Left = count(); Left && !HasRunOut; --Left)
      get(List.emplace_back());
  }

private:
  uint32_t count() {
    uint32_t Count = 0;
    get(Count);
    return Count;
  }

  std::string_view take(size_t Size) {
    HasRunOut |= Size > Rest.size();
    std::string_view Taken = Rest.substr(0, HasRunOut ? 0 : Size);
    Rest.remove_prefix(Taken.size());
    return Taken;
  }

  std::string_view Rest;
  bool HasRunOut = false;
};

} // namespace mvx::monitor::link

#endif // MVX_MONITOR_LINK_WIRE_H
