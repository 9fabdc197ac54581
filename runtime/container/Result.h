//===- Result.h - A value, or the reason why there is none ------*- C++ -*-===//

#ifndef MVX_CONTAINER_RESULT_H
#define MVX_CONTAINER_RESULT_H

#include <optional>
#include <string>
#include <utility>

namespace mvx::container {

/// What is wrong with a file, worded to follow "FILE: ".
struct Failure {
  std::string Message;
};

template <typename T> class [[nodiscard]] Result {
public:
  Result(T Value) : Value(std::move(Value)) {}
  Result(Failure Reason) : Reason(std::move(Reason)) {}

  explicit operator bool() const { return Value.has_value(); }
  T &operator*() { return *Value; }
  const T &operator*() const { return *Value; }
  T *operator->() { return &*Value; }
  const T *operator->() const { return &*Value; }

  const Failure &failure() const { return Reason; }
  const std::string &message() const { return Reason.Message; }

private:
  std::optional<T> Value;
  Failure Reason;
};

} // namespace mvx::container

#endif // MVX_CONTAINER_RESULT_H
