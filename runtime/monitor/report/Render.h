//===- Render.h - An incident as text and as JSON ---------------*- C++ -*-===//

#ifndef MVX_MONITOR_REPORT_RENDER_H
#define MVX_MONITOR_REPORT_RENDER_H

#include "runtime/monitor/lockstep/Incident.h"

namespace mvx::monitor {

std::string textOf(const Incident &What);
/// An object on one line, in ASCII.
std::string jsonOf(const Incident &What);

/// A JSON string in ASCII. Text need not be UTF-8, so a byte that is neither
/// printable nor a line feed appears as its C escape.
std::string jsonString(std::string_view Text);

} // namespace mvx::monitor

#endif // MVX_MONITOR_REPORT_RENDER_H
