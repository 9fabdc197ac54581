//===- Launcher.cpp - The main of every program that mvx-cc links ---------===//
//
// mvx-cc copies this executable and puts the variants inside the copy.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/session/Launch.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

using namespace mvx::monitor;

int main(int, char **Argv) {
  constexpr const char *Self = "/proc/self/exe";
  if (getauxval(AT_SECURE) && (getuid() != geteuid() || getgid() != getegid()))
    fail("a program with variants cannot be set-user-ID or set-group-ID");
  // With capabilities from the file, options could name any file to write. The
  // kernel keeps the caller's other processes out even of a dumpable one then.
  Options Base;
  bool IsSecure = Base.IgnoresEnvironment = getauxval(AT_SECURE);
  if (IsSecure)
    prctl(PR_SET_DUMPABLE, 1);

  Options Settings = gatherOptions(Program::fixedOptions(Self), Base);
  const char *CalledAs = reinterpret_cast<const char *>(getauxval(AT_EXECFN));
  arrangeAftermath(Settings, CalledAs);
  Program Source = Program::fromContainer(Self, CalledAs);
  if (IsSecure && !Source.RunsInPlace)
    fail("only a program with 64-bit variants can have file capabilities");
  Source.IsSecure = IsSecure;
  launch(Source, Self, Settings, Argv);
}
