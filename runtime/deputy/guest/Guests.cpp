//===- Guests.cpp - AArch64 variants, held without ptrace -----------------===//

#include "runtime/deputy/guest/Guests.h"
#include "runtime/monitor/os/ProcFs.h"

#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

namespace mvx::deputy {

Guests::Guests(Mailbox &Door, std::function<void(Event)> Report)
    : Door(Door), Report(std::move(Report)),
      Deaths(epoll_create1(EPOLL_CLOEXEC)) {}

Task *Guests::find(pid_t Id) {
  auto Found = Tasks.find(Id);
  return Found == Tasks.end() ? nullptr : &Found->second;
}

Task *Guests::findStopped(pid_t Id) {
  Task *Thread = find(Id);
  return Thread && Thread->State == Task::Stopped ? Thread : nullptr;
}

Task *Guests::anyOf(pid_t Process) {
  for (auto &[Id, Thread] : Tasks)
    if (Thread.Owner->Id == Process)
      return &Thread;
  return nullptr;
}

/// A process outlives its first thread.
bool Guests::holds(pid_t Id) const {
  return Tasks.contains(Id) ||
         std::ranges::any_of(Tasks, [&](const auto &Next) {
           return Next.second.Owner->Id == Id;
         });
}

//===----------------------------------------------------------------------===//
// A thread's way through a call and back to its code.
//===----------------------------------------------------------------------===//

/// Code is what waitpid has above the lowest byte of a status.
void Guests::stop(Task &Thread, Task::StopKind Where, int Code) {
  Thread.State = Task::Stopped;
  Thread.Where = Where;
  Thread.IsInterrupted = false;
  if (Where != Task::AtSignal) {
    Thread.Info = {};
    Thread.Info.si_signo = SIGTRAP;
    Thread.Info.si_code = Code;
  }
  Report({Thread.Id, W_STOPCODE(Code)});
}

void Guests::onTrap(Task &Thread) {
  if (Thread.State == Task::Waiting)
    return leaveCall(Thread, Thread.endWait());
  static_cast<arch::ArmContext &>(Thread.Values) = Thread.Real->context();
  siginfo_t Cause = Thread.Real->cause();
  // A signal that somebody has sent is a kick, whatever its number.
  if (Cause.si_code > 0 && !Thread.isAtOwnTrap())
    Thread.Own.force(Cause);
  goOn(Thread);
}

void Guests::goOn(Task &Thread) {
  if (Thread.IsInterrupted)
    return stop(Thread, Task::Elsewhere, SIGTRAP | PTRACE_EVENT_STOP << 8);
  if (std::optional<siginfo_t> Info = Thread.Own.takeDeliverable()) {
    Thread.Info = *Info;
    return stop(Thread, Task::AtSignal, Info->si_signo);
  }
  Thread.Own.settle(Thread.Values);
  if (Thread.stepIntoCall())
    enterCall(Thread);
  else
    Thread.run();
}

void Guests::enterCall(Task &Thread) {
  uint32_t Answer = Thread.filter();
  if (Answer == SECCOMP_RET_ALLOW)
    performCall(Thread);
  else if ((Answer & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
    leaveCall(Thread, -int64_t(Answer & SECCOMP_RET_DATA));
  else
    stop(Thread, Task::AtCall, SIGTRAP | PTRACE_EVENT_SECCOMP << 8);
}

void Guests::performCall(Task &Thread) {
  auto Is = [&](std::string_view Name) {
    return int(Thread.Values.syscallno) == numberOf(arch::Abi::AArch64, Name);
  };
  if (Thread.Values.syscallno == arch::NoCall)
    leaveCall(Thread, int64_t(Thread.Values.x0));
  else if (Is("clone"))
    clone(Thread);
  else if (Is("exit"))
    exitThread(Thread);
  else if (Is("exit_group"))
    endProcess(Thread.Owner->Id, 0);
  else if (std::optional<int64_t> Result = Thread.perform())
    leaveCall(Thread, *Result);
}

void Guests::leaveCall(Task &Thread, int64_t Result) {
  Thread.Values.x0 = Result;
  if (std::exchange(Thread.WantsResult, false))
    stop(Thread, Task::Elsewhere, SIGTRAP | 0x80);
  else
    goOn(Thread);
}

void Guests::resume(pid_t Id, Resumption How, int Signal) {
  Task *Thread = findStopped(Id);
  if (!Thread)
    return;
  Thread->WantsResult = How == ToResult;
  if (Thread->Where == Task::AtCall)
    return performCall(*Thread);
  if (Thread->Where == Task::AtChild) {
    if (Task *Child = find(Thread->Child); Child && Child->Lender == Id)
      Thread->State = Task::Lending;
    else
      leaveCall(*Thread, Thread->Child);
    return;
  }
  if (Thread->Where == Task::AtSignal && Signal > 0 && Signal < NSIG) {
    Thread->Info.si_signo = Signal;
    if (!Thread->Own.deliver(Thread->Info, Thread->Values, *Thread->Real,
                             *Thread->Owner->Space))
      return endProcess(Thread->Owner->Id, Signal);
  }
  Thread->WantsResult = false;
  goOn(*Thread);
}

void Guests::advance(bool HasDeaths) {
  epoll_event Ended = {};
  if (HasDeaths && epoll_wait(Deaths.get(), &Ended, 1, 0) == 1)
    endProcess(Ended.data.fd, SIGKILL);
  while (!Door.Traps.empty()) {
    Trap Next = Door.Traps.front();
    Door.Traps.pop_front();
    Task *Thread = find(pid_t(Next.Thread));
    // A child of vfork may have it.
    while (Thread && find(Thread->Child) &&
           find(Thread->Child)->Lender == Thread->Id)
      Thread = find(Thread->Child);
    if (!Thread || !Thread->Real->isRunning())
      continue;
    Thread->Real->noteTrap(Next);
    onTrap(*Thread);
  }
}

//===----------------------------------------------------------------------===//
// The rest of a platform.
//===----------------------------------------------------------------------===//

static void alert(const Task &Thread) {
  if (Thread.State == Task::Running || Thread.State == Task::Waiting)
    Thread.Real->kick();
}

void Guests::interrupt(pid_t Id) {
  if (Task *Thread = find(Id)) {
    Thread->IsInterrupted = true;
    alert(*Thread);
  }
}

void Guests::send(pid_t Process, pid_t Id, int Signal) {
  if (Signal == SIGKILL)
    return endProcess(Process, SIGKILL);
  if (Task *Thread = find(Id)) {
    siginfo_t Info = {};
    Info.si_signo = Signal;
    Info.si_code = SI_TKILL;
    Thread->Own.add(Info);
    alert(*Thread);
  }
}

RawCall Guests::call(pid_t Id) {
  Task *Thread = findStopped(Id);
  return Thread && Thread->Where == Task::AtCall
             ? Thread->call()
             : RawCall{arch::Abi::AArch64, arch::NoCall};
}

arch::Registers Guests::registers(pid_t Id) {
  Task *Thread = findStopped(Id);
  return Thread ? Thread->Values : arch::Registers();
}

uint64_t Guests::signalMask(pid_t Id) {
  Task *Thread = findStopped(Id);
  return Thread ? Thread->Own.mask() : 0;
}

siginfo_t Guests::signalInfo(pid_t Id) {
  Task *Thread = findStopped(Id);
  return Thread ? Thread->Info : siginfo_t();
}

pid_t Guests::otherThread(pid_t Id) {
  Task *Thread = findStopped(Id);
  return Thread ? Thread->Child : 0;
}

void Guests::setRegisters(pid_t Id, const arch::Registers &Values) {
  if (Task *Thread = findStopped(Id); Thread && Values.arm_mode)
    Thread->Values = Values;
}

void Guests::setSignalMask(pid_t Id, uint64_t Mask) {
  if (Task *Thread = findStopped(Id))
    Thread->Own.setMask(Mask);
}

void Guests::setSignalInfo(pid_t Id, const siginfo_t &Info) {
  if (Task *Thread = findStopped(Id))
    Thread->Info = Info;
}

bool Guests::setAgentSegment(pid_t Id, arch::Registers &, uint64_t Base) {
  if (Task *Thread = find(Id))
    Thread->Segment = Base;
  return true;
}

size_t Guests::read(pid_t Id, uint64_t From, char *To, size_t Size) {
  Task *Thread = find(Id);
  return Thread ? Thread->Owner->Space->read({From}, To, Size) : 0;
}

size_t Guests::write(pid_t Id, uint64_t To, std::string_view Bytes) {
  Task *Thread = find(Id);
  return Thread ? Thread->Owner->Space->write({To}, Bytes) : 0;
}

void Guests::patch(pid_t Id, uint64_t At, std::string_view Code) {
  if (Task *Thread = findStopped(Id))
    Thread->Owner->Space->patch(At, std::string(Code));
}

Seconds Guests::processorTime(pid_t Process) {
  Task *Thread = anyOf(Process);
  return Thread ? readProcessorTime(Thread->Real->Owner->Pid) : Seconds();
}

std::string Guests::describe(pid_t Id, const std::string &Name) {
  if (Name != "task") {
    Task *Thread = find(Id);
    return Thread ? Thread->describe(Name) : "";
  }
  std::string Names;
  for (const auto &[Next, Thread] : Tasks)
    if (Thread.Owner->Id == Id)
      Names += std::to_string(Next) + ' ';
  return Names;
}

} // namespace mvx::deputy
