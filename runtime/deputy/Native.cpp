//===- Native.cpp - Starting a variant that ptrace can hold ---------------===//
//
// The kernel would look for the dynamic loader on this host. So the process
// has the monitor's as descriptor 2, and its executable is made to name that.
//
//===----------------------------------------------------------------------===//

#include "runtime/container/ElfFile.h"
#include "runtime/deputy/Order.h"
#include "runtime/monitor/os/Child.h"
#include "runtime/monitor/trace/Ptrace.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace mvx::deputy {

static Descriptor copyImage(const Order &Given) {
  constexpr std::string_view Loader = "/proc/self/fd/2";
  std::string Bytes(MappedFile(Given.Image).bytes());
  if (auto Elf = container::ElfFile::parse(Bytes))
    for (const container::ElfSegment &Next : Elf->Segments)
      if (Next.Type == PT_INTERP && Next.Bytes.size() > Loader.size())
        std::memcpy(&Bytes[Next.Bytes.data() - Bytes.data()],
                    std::string(Loader).c_str(), Loader.size() + 1);
  Descriptor Copy = makeMemoryFile(Given.Settings.Image.text(), Bytes);
  if (!Copy)
    failWithErrno("cannot put a variant in memory");
  return Copy;
}

static void limit(__rlimit_resource Resource, uint64_t Wanted) {
  rlimit Limit = {};
  getrlimit(Resource, &Limit);
  Limit.rlim_cur = std::min(Wanted, Limit.rlim_max);
  setrlimit(Resource, &Limit);
}

/// Exits with the error if it fails.
[[noreturn]] static void
becomeVariant(const Order &Given, const Descriptor &Image, const Hatch &Door) {
  std::vector<char *> Argv = pointersTo(Given.Arguments),
                      Environment = pointersTo(Given.Environment);
  dup2(Door.Theirs.get(), HatchFd);
  dup2(HatchFd, STDOUT_FILENO);
  dup2(Given.Loader ? Given.Loader.get() : HatchFd, STDERR_FILENO);
  limit(RLIMIT_STACK, Given.Settings.Stack);
  limit(RLIMIT_DATA, Given.Settings.Data);
  limit(RLIMIT_AS, Given.Settings.Addresses);
  setSignalState(Given.Settings.BlockedSignals, Given.Settings.IgnoredSignals);
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0 &&
      installFilter(Given.Filter) == 0)
    execveat(Image.get(), "", Argv.data(), Environment.data(), AT_EMPTY_PATH);
  _exit(errno);
}

Event startNative(const Order &Given, const Hatch &Door) {
  Descriptor Image = copyImage(Given);
  auto [ToChild, ToDeputy] = makeChannel();
  pid_t Child = fork();
  if (Child < 0)
    failWithErrno("cannot create a process");
  if (Child == 0) {
    ToChild = Descriptor();
    if (!awaitPost(ToDeputy))
      _exit(FailureStatus);
    becomeVariant(Given, Image, Door);
  }
  startTracing(Child);
  post(ToChild);
  int Status = 0;
  while (waitpid(Child, &Status, __WALL) == Child && WIFSTOPPED(Status)) {
    if (Status >> 16 == PTRACE_EVENT_EXEC)
      return {Child, Status};
    thisHost().resume(Child, Platform::Freely, 0);
  }
  errno = WEXITSTATUS(Status);
  failWithErrno("cannot start a variant");
}

} // namespace mvx::deputy
