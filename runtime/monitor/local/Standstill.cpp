//===- Standstill.cpp - Whether a variant can still come ------------------===//

#include "runtime/monitor/local/Standstill.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::literals;

/// Whether V's latest call was a sleep that it makes alone, with a time limit.
static bool mayWakeByItself(const Variant &V) {
  const syscalls::Row *Entry = V.Made.Entry;
  if (!Entry)
    return false;
  if (Entry->has(syscalls::Sleeps))
    return V.Raw.Registers[3];
  return Entry->Name == "restart_syscall"sv ||
         (Entry->Name == "nanosleep"sv &&
          V.originOf(V.Raw.Ip) != Origin::Program);
}

static bool isStill(const Variant &V) {
  return V.hasArrived() || (V.State == Variant::Running && !V.IsReporting &&
                            !mayWakeByItself(V) && V.isAsleep());
}

bool standsStill(const Group &Thread, unsigned Index) {
  if (Thread.Starting || !isStill(Thread.Members[Index]))
    return false;
  // All the threads of a process may ask at once.
  static struct {
    pid_t Process;
    Clock::time_point Until;
    bool Answer;
  } Last;
  const Family &Owner = *Thread.Owner;
  if (Last.Process != Owner.Pids[Index] || Clock::now() > Last.Until) {
    bool Answer = std::ranges::all_of(Owner.Threads, [&](const Group *Next) {
      return isStill(Next->Members[Index]);
    });
    Last = {Owner.Pids[Index], Clock::now() + 50ms, Answer};
  }
  return Last.Answer;
}

} // namespace mvx::monitor
