//===- Guests.h - AArch64 variants, held without ptrace ---------*- C++ -*-===//
//
// A *guest* is a variant that runs on a stub of ours (Stub.S), directly or
// under qemu-user, which gives it neither ptrace nor seccomp. Each of its calls
// traps, and this class plays the kernel: it runs the monitor's filters, stops
// threads where ptrace would, and has them make the few calls that concern
// themselves.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_DEPUTY_GUEST_GUESTS_H
#define MVX_DEPUTY_GUEST_GUESTS_H

#include "runtime/deputy/guest/Task.h"

namespace mvx::deputy {

class Guests final : public Platform {
public:
  Guests(Mailbox &Door, std::function<void(Event)> Report);

  /// It stops as at an exec.
  pid_t start(const Order &Given);
  bool holds(pid_t Id) const;

  /// It is readable if a process has been killed from outside.
  const Descriptor &deaths() const { return Deaths; }
  /// Deals with the traps in the mailbox, and perhaps with those.
  void advance(bool HasDeaths);

  void resume(pid_t Id, Resumption How, int Signal) override;
  void interrupt(pid_t Id) override;
  void send(pid_t Process, pid_t Id, int Signal) override;
  RawCall call(pid_t Id) override;
  arch::Registers registers(pid_t Id) override;
  uint64_t signalMask(pid_t Id) override;
  siginfo_t signalInfo(pid_t Id) override;
  pid_t otherThread(pid_t Id) override;
  void setRegisters(pid_t Id, const arch::Registers &Values) override;
  void setSignalMask(pid_t Id, uint64_t Mask) override;
  void setSignalInfo(pid_t Id, const siginfo_t &Info) override;
  bool setAgentSegment(pid_t Id, arch::Registers &At, uint64_t Base) override;
  size_t read(pid_t Id, uint64_t From, char *To, size_t Size) override;
  size_t write(pid_t Id, uint64_t To, std::string_view Bytes) override;
  void patch(pid_t Id, uint64_t At, std::string_view Code) override;
  Seconds processorTime(pid_t Process) override;
  std::string describe(pid_t Id, const std::string &Name) override;

private:
  Task *find(pid_t Id);
  Task *findStopped(pid_t Id);
  Task *anyOf(pid_t Process);

  // A thread's way through a call and back to its code.
  void stop(Task &Thread, Task::StopKind Where, int Code);
  void onTrap(Task &Thread);
  void enterCall(Task &Thread);
  void performCall(Task &Thread);
  void leaveCall(Task &Thread, int64_t Result);
  void goOn(Task &Thread);

  // Kin.cpp: threads and processes come and go.
  void watch(const Body &Real);
  void clone(Task &Parent);
  int64_t makeCore(Task &Parent, std::shared_ptr<Core> &Made);
  void exitThread(Task &Thread);
  void endProcess(pid_t Process, int Status);

  Mailbox &Door;
  std::function<void(Event)> Report;
  Descriptor Deaths;
  std::map<pid_t, Task> Tasks;
  pid_t LastLentId = 0;
};

} // namespace mvx::deputy

#endif // MVX_DEPUTY_GUEST_GUESTS_H
