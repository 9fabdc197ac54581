//===- FixedOptions.h - Checks the value of --run-options -------*- C++ -*-===//

#ifndef MVX_MONITOR_SESSION_FIXEDOPTIONS_H
#define MVX_MONITOR_SESSION_FIXEDOPTIONS_H

#include <optional>
#include <string>
#include <string_view>

namespace mvx::monitor {

/// What is wrong with options for the monitor, if anything. The files that they
/// name need not exist yet.
std::optional<std::string> checkFixedOptions(std::string_view Text);

} // namespace mvx::monitor

#endif // MVX_MONITOR_SESSION_FIXEDOPTIONS_H
