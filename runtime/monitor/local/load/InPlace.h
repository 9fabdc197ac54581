//===- InPlace.h - A leader whose executable is the program's file --*- C++
//-*-===//
//
// Init scripts and pidof know a daemon by /proc/PID/exe, which only a
// privileged process can change. So the leader executes the program's own file,
// and the monitor does the rest of the kernel's work for it: it unmaps the
// launcher, maps variant 0 and its loader, and corrects the auxiliary vector.
//
// That takes a leader with the launcher's word size, and PR_SET_MM_MAP. Any
// other executes its memory file, as followers do.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_LOAD_INPLACE_H
#define MVX_MONITOR_LOCAL_LOAD_INPLACE_H

#include "runtime/monitor/local/load/Program.h"
#include "runtime/monitor/trace/Tracee.h"

namespace mvx::monitor {

/// The process is at the first instruction of the program's launcher, and has
/// variant 0's image open as ImageFd. Injects calls that close that, and leave
/// the process as if it had executed it.
void loadInPlace(Tracee &Process, const Program &Source, int ImageFd);

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_LOAD_INPLACE_H
