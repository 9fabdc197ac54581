//===- Core.cpp - A real thread that runs a guest's code ------------------===//

#include "runtime/deputy/guest/Core.h"
#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/monitor/os/ProcFs.h"

#include <algorithm>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace mvx::deputy {

using namespace arch::aarch64;

static_assert(MVX_STUB_KICK == SIGUSR1 && MVX_STUB_WAKE == SIGUSR2);

Body::Body(pid_t Pid, Mailbox &Door)
    : Pid(Pid), Door(Door),
      Contents(open(procPath(Pid, "mem").c_str(), O_RDWR | O_CLOEXEC)),
      Handle(syscall(SYS_pidfd_open, Pid, 0)) {
  if (!Contents || !Handle)
    failWithErrno("cannot reach an AArch64 variant's process");
}

size_t Body::read(arch::Remote From, char *To, size_t Size) const {
  return std::max<ssize_t>(pread(Contents.get(), To, Size, From.Value), 0);
}

size_t Body::write(arch::Remote To, std::string_view Bytes) {
  return std::max<ssize_t>(
      pwrite(Contents.get(), Bytes.data(), Bytes.size(), To.Value), 0);
}

bool Body::hasEnded() const {
  pollfd End{Handle.get(), POLLIN, 0};
  return poll(&End, 1, 0) > 0;
}

std::optional<Trap> Body::await(pid_t Thread) const {
  constexpr int Patience = 30'000;
  for (;; Door.collect()) {
    if (auto Found = std::ranges::find(Door.Traps, Thread, &Trap::Thread);
        Found != Door.Traps.end()) {
      Trap Next = *Found;
      Door.Traps.erase(Found);
      return Next;
    }
    pollfd Watched[] = {{Door.Ours.get(), POLLIN, 0},
                        {Handle.get(), POLLIN, 0}};
    if (poll(Watched, std::size(Watched), Patience) == 0)
      fail("an AArch64 variant does not respond");
    if (Watched[1].revents)
      return std::nullopt;
  }
}

void Core::noteTrap(const Trap &Next) {
  Last = Next;
  IsRunning = false;
}

template <typename T> static T load(const Body &From, uint64_t Address) {
  T Value = {};
  From.read({Address}, reinterpret_cast<char *>(&Value), sizeof(Value));
  return Value;
}

siginfo_t Core::cause() const { return load<siginfo_t>(*Owner, Last.Info); }

arch::ArmContext Core::context() const {
  return load<arch::ArmContext>(*Owner, Last.Context + RegistersInContext);
}

std::string Core::vectors() const {
  return Owner->fetch({Last.Context + VectorsInContext},
                      ContextSize - VectorsInContext);
}

void Core::setVectors(std::string_view Bytes) {
  Owner->write({Last.Context + VectorsInContext}, Bytes);
}

void Core::run(const arch::ArmContext &From) {
  Owner->write({Last.Context + RegistersInContext}, bytesOf(From));
  IsRunning = true;
  tgkill(Owner->Pid, id(), MVX_STUB_WAKE);
}

void Core::kick() const { tgkill(Owner->Pid, id(), MVX_STUB_KICK); }

void Core::halt() {
  if (!IsRunning)
    return;
  kick();
  noteTrap(Owner->await(id()).value_or(Last));
}

void Core::beginCall(uint64_t Number, const arch::Arguments &Args,
                     uint64_t Place, uint64_t ChildsStack) {
  arch::ArmContext At = {};
  std::tie(At.x0, At.x1, At.x2, At.x3, At.x4, At.x5) = std::tuple_cat(Args);
  At.x8 = Number;
  At.x19 = ChildsStack;
  At.pc = Owner->Stub + Place;
  run(At);
}

int64_t Core::endCall() {
  while (std::optional<Trap> Next = Owner->await(id())) {
    noteTrap(*Next);
    if (cause().si_signo != MVX_STUB_KICK)
      return int64_t(context().x0);
    run(context());
  }
  return -ESRCH;
}

int64_t Core::call(std::string_view Name, const arch::Arguments &Args) {
  beginCall(numberOf(arch::Abi::AArch64, Name), Args);
  return endCall();
}

} // namespace mvx::deputy
