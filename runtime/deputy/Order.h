//===- Order.h - A variant that is to be started ----------------*- C++ -*-===//

#ifndef MVX_DEPUTY_ORDER_H
#define MVX_DEPUTY_ORDER_H

#include "runtime/monitor/link/Messages.h"
#include "runtime/monitor/os/Files.h"

namespace mvx::deputy {

using namespace monitor;

struct Order {
  link::Launch Settings;
  std::vector<sock_filter> Filter;
  link::Strings Arguments, Environment;
  /// Those that the settings name.
  Descriptor Image, Loader, Stub;
};

/// Starts one that ptrace can hold. It is stopped at its exec, with this
/// status.
Event startNative(const Order &Given, const Hatch &Door);

} // namespace mvx::deputy

#endif // MVX_DEPUTY_ORDER_H
