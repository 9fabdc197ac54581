//===- Core.h - A real thread that runs a guest's code ----------*- C++ -*-===//
//
// Under qemu-user it is one of the emulator's, and the guest's addresses are
// the emulator's own. So all here is the same with an emulator and without.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_GUEST_CORE_H
#define MVX_DEPUTY_GUEST_CORE_H

#include "runtime/deputy/Mailbox.h"
#include "runtime/deputy/guest/Stub.h"

#include <memory>

namespace mvx::deputy {

/// A real process. It reads and writes memory whatever the protection.
struct Body final : arch::Memory {
  Body(pid_t Pid, Mailbox &Door);

  size_t read(arch::Remote From, char *To, size_t Size) const override;
  size_t write(arch::Remote To, std::string_view Bytes) override;
  bool hasEnded() const;

  /// A thread's next trap, or nothing if the process ends first.
  std::optional<Trap> await(pid_t Thread) const;

  const pid_t Pid;
  Mailbox &Door;
  /// The second becomes readable when it ends.
  const Descriptor Contents, Handle;
  /// The address of the stub's entry.
  uint64_t Stub = 0;
  /// It and its children are killed once no body has this any more.
  std::shared_ptr<Descriptor> Lifeline;
};

/// Unless it runs, it waits in a trap, and only then may anything but kick() be
/// called.
class Core {
public:
  Core(std::shared_ptr<Body> Owner, Trap Arrival, uint64_t Stack)
      : Owner(std::move(Owner)), Stack(Stack), Last(Arrival) {}

  /// Starts the stub, in a process that can reach nothing of its host. That has
  /// the variant's files as ImageFd and LoaderFd, and dies with the deputy.
  static std::shared_ptr<Core> start(const Order &Given, Mailbox &Door);
  static constexpr int ImageFd = 3, LoaderFd = 4;

  pid_t id() const { return pid_t(Last.Thread); }
  bool isRunning() const { return IsRunning; }
  const Trap &trap() const { return Last; }
  void noteTrap(const Trap &Next);

  siginfo_t cause() const;
  arch::ArmContext context() const;
  /// The floating-point state, as a signal's frame has it.
  std::string vectors() const;
  void setVectors(std::string_view Bytes);

  void run(const arch::ArmContext &From);
  void kick() const;
  /// Kicks it and waits, if it runs.
  void halt();

  /// Lets it make a call, from this place in the stub.
  void beginCall(uint64_t Number, const arch::Arguments &Args,
                 uint64_t Place = MVX_STUB_CALL, uint64_t ChildsStack = 0);
  /// Waits for that, and returns its result.
  int64_t endCall();
  int64_t call(std::string_view Name, const arch::Arguments &Args);

  const std::shared_ptr<Body> Owner;
  /// For its traps.
  const uint64_t Stack;

private:
  Trap Last;
  bool IsRunning = false;
};

using arch::isError;

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_CORE_H
