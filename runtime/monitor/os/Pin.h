//===- Pin.h - Narrowing a thread's choice of processors --------*- C++ -*-===//

#ifndef MVX_MONITOR_OS_PIN_H
#define MVX_MONITOR_OS_PIN_H

#include "runtime/monitor/os/Host.h"

#include <sched.h>
#include <utility>

namespace mvx::monitor {

/// While it lives, a thread runs only on one processor, or only on the others.
/// It is empty if the thread's own choice leaves no such processor.
class Pin {
public:
  enum Side { There, Elsewhere };

  Pin() = default;
  Pin(pid_t Which, unsigned Processor, Side Where) {
    if (!hostAllows("sched_getaffinity") || !hostAllows("sched_setaffinity"))
      return;
    sched_getaffinity(Which, sizeof(Own), &Own);
    CPU_SET(Processor, &Given);
    CPU_AND(&Given, &Given, &Own);
    if (Where == Elsewhere)
      CPU_XOR(&Given, &Given, &Own);
    if (sched_setaffinity(Which, sizeof(Given), &Given) == 0)
      Thread = Which;
  }
  Pin(Pin &&Other) noexcept { *this = std::move(Other); }
  Pin &operator=(Pin &&Other) noexcept {
    std::swap(Thread, Other.Thread);
    std::swap(Own, Other.Own);
    std::swap(Given, Other.Given);
    return *this;
  }
  ~Pin() {
    // Somebody else may have made another choice in the meantime.
    if (cpu_set_t Present;
        Thread && sched_getaffinity(Thread, sizeof(Present), &Present) == 0 &&
        CPU_EQUAL(&Present, &Given))
      sched_setaffinity(Thread, sizeof(Own), &Own);
  }

  explicit operator bool() const { return Thread; }

private:
  pid_t Thread = 0;
  cpu_set_t Own = {}, Given = {};
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_OS_PIN_H
