//===- Console.cpp - Where reports go -------------------------------------===//

#include "runtime/monitor/Console.h"

#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

std::optional<FileIdentity> Outlet::afterRedirection() const {
  Descriptor Now = Process->borrow(STDERR_FILENO);
  struct stat Status, Null;
  bool IsNull = fstat(Now.get(), &Status) == 0 && S_ISCHR(Status.st_mode) &&
                stat("/dev/null", &Null) == 0 && Status.st_rdev == Null.st_rdev;
  return IsNull ? File : identify(Now);
}

Console::Console(const Tracee &Root, Descriptor Trace)
    : Trace(std::move(Trace)) {
  Descriptor File = Root.borrow(STDERR_FILENO);
  Original = identify(File);
  struct stat Status;
  if (fstat(File.get(), &Status) == 0 && !S_ISFIFO(Status.st_mode) &&
      !S_ISSOCK(Status.st_mode))
    Held = std::move(File);
}

void Console::print(std::string_view Text,
                    const std::vector<Outlet> &Outlets) const {
  for (const Outlet &Next : Outlets)
    for (int Fd : {STDERR_FILENO, STDOUT_FILENO}) {
      Descriptor Borrowed = Next.Process->borrow(Fd);
      if (Next.File && identify(Borrowed) == Next.File) {
        writeAll(Borrowed.get(), Text);
        return;
      }
    }
  if (Held)
    writeAll(Held.get(), Text);
}

void Console::trace(const std::string &Line,
                    const std::vector<Outlet> &Outlets) const {
  if (Trace)
    writeAll(Trace.get(), Line + '\n');
  else
    print("mvx: " + Line + '\n', Outlets);
}

} // namespace mvx::monitor
