//===- Startup.h - Leading variants from exec to their first instruction -*- C++
//-*-===//

#ifndef MVX_MONITOR_LOCAL_LOAD_STARTUP_H
#define MVX_MONITOR_LOCAL_LOAD_STARTUP_H

#include "runtime/monitor/local/Group.h"

namespace mvx::monitor {

class Startup {
public:
  explicit Startup(Group &Thread) : Thread(Thread) {}

  /// The leader has entered a new program, and the others are on their way.
  void begin(bool IsFirstProgram);
  /// V has stopped on that way.
  void step(Variant &V, Stop Why);
  /// A runtime that finds the address space unfit changes the personality or
  /// the stack limit, and executes the program again before it has done
  /// anything. V is at that call.
  void restart(Variant &V);

private:
  void prepare(Variant &V);
  void setUp(Variant &V);

  Group &Thread;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_STARTUP_H
