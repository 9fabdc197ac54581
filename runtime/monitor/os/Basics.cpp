//===- Basics.cpp - Time, ranges and failure ------------------------------===//

#include "runtime/monitor/os/Basics.h"
#include "runtime/monitor/os/Files.h"

#include <cstring>
#include <sys/random.h>
#include <unistd.h>

namespace mvx::monitor {

static FailureHandler OnFailure;

void setFailureHandler(FailureHandler Handler) {
  OnFailure = std::move(Handler);
}

[[noreturn]] static void endWith(const std::string &Message, bool IsRefusal) {
  tolerateShortage();
  // A failure in the handler ends the monitor, and the variants with it.
  if (auto Handler = std::exchange(OnFailure, nullptr))
    Handler(Message, IsRefusal);
  writeAll(STDERR_FILENO, "mvx: error: " + Message + '\n');
  _exit(FailureStatus);
}

void fail(const std::string &Message) { endWith(Message, false); }

void refuse(const std::string &Message) { endWith(Message, true); }

void failWithErrno(const std::string &Message) {
  const char *Reason = std::strerror(errno);
  fail(Message + ": " + Reason);
}

std::string randomBytes(size_t Size) {
  std::string Bytes(Size, '\0');
  for (size_t Done = 0; Done != Size;)
    if (ssize_t Got = getrandom(&Bytes[Done], Size - Done, 0); Got >= 0)
      Done += Got;
    else if (errno != EINTR)
      failWithErrno("cannot get random bytes");
  return Bytes;
}

} // namespace mvx::monitor
