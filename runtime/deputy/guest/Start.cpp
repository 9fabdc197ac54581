//===- Start.cpp - Starting a guest's process -----------------------------===//
//
// The fence must stand before the emulator starts, since a guest of qemu-user
// cannot install a filter. But the emulator first opens its own libraries. So
// the deputy lets every call pass until the stub's first trap, and no later.
//
//===----------------------------------------------------------------------===//

#include "runtime/deputy/Fence.h"
#include "runtime/deputy/guest/Core.h"
#include "runtime/monitor/os/Child.h"

#include <algorithm>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::deputy {

constexpr int StubFd = Core::LoaderFd + 1, SpareFd = StubFd + 1;

static link::Strings commandForStub() {
  std::string Stub = "/proc/self/fd/" + std::to_string(StubFd);
#ifdef __aarch64__
  if (uint64_t(getpagesize()) != PageSize)
    fail("an AArch64 host must have pages of 4 KiB");
  return {Stub};
#else
  // That model has only what every AArch64 processor does.
  for (const char *Name : {"qemu-aarch64", "qemu-aarch64-static"})
    if (std::string Path = findProgram(Name); !Path.empty())
      return {Path, "-cpu", "cortex-a72", Stub};
  fail("an AArch64 variant needs qemu-aarch64, which is not on PATH; install "
       "the package qemu-user");
#endif
}

/// Makes the kernel kill the caller's process group when the other end of this
/// socket is closed.
static bool tieTo(const Descriptor &Lifeline) {
  int Fd = Lifeline.get();
  return setpgid(0, 0) == 0 && fcntl(Fd, F_SETOWN, -getpid()) == 0 &&
         fcntl(Fd, F_SETSIG, SIGKILL) == 0 && fcntl(Fd, F_SETFL, O_ASYNC) == 0;
}

/// Exits with the error if it fails.
[[noreturn]] static void becomeStub(const Order &Given, const Hatch &Door,
                                    const Descriptor &Lifeline,
                                    const link::Strings &Command) {
  if (!tieTo(Lifeline))
    _exit(errno);
  int Wanted[] = {Door.Theirs.get(), Lifeline.get(),     STDERR_FILENO,
                  Given.Image.get(), Given.Loader.get(), Given.Stub.get()};
  for (int &Fd : Wanted)
    Fd = fcntl(Fd, F_DUPFD_CLOEXEC, SpareFd);
  for (int Fd = 0; Fd != SpareFd; ++Fd)
    dup2(Wanted[Fd], Fd);
  Descriptor Listener(
      installFilter(buildFence(), SECCOMP_FILTER_FLAG_NEW_LISTENER));
  char *None = nullptr;
  if (Listener && sendDescriptor(Descriptor(dup(STDOUT_FILENO)), Listener))
    execve(Command[0].c_str(), pointersTo(Command).data(), &None);
  _exit(errno);
}

static void letPass(const Descriptor &Listener) {
  seccomp_notif Asked = {};
  if (ioctl(Listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &Asked) != 0)
    return;
  seccomp_notif_resp Verdict{Asked.id, 0, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE};
  // Once the fence is closed, the C library must not expect this one to work.
  if (Asked.data.nr == SYS_clone3)
    Verdict = {Asked.id, 0, -ENOSYS, 0};
  ioctl(Listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &Verdict);
}

std::shared_ptr<Core> Core::start(const Order &Given, Mailbox &Door) {
  constexpr int Patience = 30'000;
  link::Strings Command = commandForStub();
  auto [Ours, Theirs] = makeChannel();
  pid_t Child = fork();
  if (Child < 0)
    failWithErrno("cannot create a process");
  if (Child == 0)
    becomeStub(Given, Door, Theirs, Command);
  Theirs = Descriptor();
  Descriptor Listener = receiveDescriptor(Ours);
  if (!Listener)
    fail("cannot confine an AArch64 variant: the host refuses a seccomp filter "
         "with a listener");
  while (!std::ranges::count(Door.Traps, Child, &Trap::Thread)) {
    pollfd Watched[] = {{Listener.get(), POLLIN, 0},
                        {Door.Ours.get(), POLLIN, 0},
                        {Ours.get(), POLLIN, 0}};
    if (poll(Watched, std::size(Watched), Patience) == 0 || Watched[2].revents)
      fail("cannot start " + Command[0]);
    if (Watched[0].revents)
      letPass(Listener);
    Door.collect();
  }

  auto Process = std::make_shared<Body>(Child, Door);
  Process->Lifeline = std::make_shared<Descriptor>(std::move(Ours));
  auto First = std::make_shared<Core>(Process, *Process->await(Child), 0);
  if (First->cause().si_signo != SIGILL)
    fail(Command[0] + " does not give its guest the host's own addresses");
  Process->Stub = First->context().pc - MVX_STUB_ARRIVAL;
  for (uint64_t Fd : {STDERR_FILENO, StubFd})
    First->call("close", {Fd});
  // No file of the variant's may get a standard descriptor.
  First->call("dup", {HatchFd});
  return First;
}

} // namespace mvx::deputy
