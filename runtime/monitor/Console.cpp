//===- Console.cpp - Where reports go -------------------------------------===//

#include "runtime/monitor/Console.h"

#include <sys/stat.h>
#include <unistd.h>

namespace mvx::monitor {

std::optional<Console::FileIdentity> Console::identify(const Descriptor &File) {
  struct stat Status;
  if (fstat(File.get(), &Status) != 0)
    return std::nullopt;
  return FileIdentity(Status.st_dev, Status.st_ino);
}

Console::Console(const Tracee &Leader, Descriptor Trace)
    : Leader(Leader), Trace(std::move(Trace)) {
  Descriptor Original = Leader.borrow(STDERR_FILENO);
  Current = identify(Original);
  struct stat Status;
  if (fstat(Original.get(), &Status) == 0 && !S_ISFIFO(Status.st_mode) &&
      !S_ISSOCK(Status.st_mode))
    Held = std::move(Original);
}

void Console::noteRedirection() {
  Descriptor Now = Leader.borrow(STDERR_FILENO);
  struct stat Status, Null;
  bool IsNull = fstat(Now.get(), &Status) == 0 && S_ISCHR(Status.st_mode) &&
                stat("/dev/null", &Null) == 0 && Status.st_rdev == Null.st_rdev;
  if (!IsNull)
    Current = identify(Now);
}

void Console::print(std::string_view Text) const {
  for (int Fd : {STDERR_FILENO, STDOUT_FILENO}) {
    Descriptor Borrowed = Leader.borrow(Fd);
    if (Current && identify(Borrowed) == Current) {
      writeAll(Borrowed.get(), Text);
      return;
    }
  }
  if (Held)
    writeAll(Held.get(), Text);
}

void Console::trace(const std::string &Line) const {
  if (Trace)
    writeAll(Trace.get(), Line + '\n');
  else
    print("mvx: " + Line + '\n');
}

} // namespace mvx::monitor
