//===- Launcher.cpp - The main of every program that mvx-cc links ---------===//
//
// mvx-cc copies this executable and puts the variants inside the copy.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/session/Aftermath.h"
#include "runtime/monitor/session/Launch.h"

#include <sys/auxv.h>

using namespace mvx::monitor;

int main(int, char **Argv) {
  // Variants run with no_new_privs, and options could name any file to write.
  if (getauxval(AT_SECURE))
    fail("a program with variants cannot be set-user-ID, set-group-ID or have "
         "file capabilities");
  Options Settings = optionsFromEnvironment();
  const char *CalledAs = reinterpret_cast<const char *>(getauxval(AT_EXECFN));
  arrangeAftermath(Settings, CalledAs);
  launch(Program::fromContainer("/proc/self/exe", CalledAs), Settings, Argv);
}
