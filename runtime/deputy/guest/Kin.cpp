//===- Kin.cpp - A guest's threads and processes come and go --------------===//
//
// qemu makes a copy of the memory for vfork, where the child must have its
// parent's own. So such a child has no process: it borrows its parent's core,
// which is idle meanwhile, and gives that back when the monitor kills it.
//
//===----------------------------------------------------------------------===//

#include "runtime/deputy/guest/Guests.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <unistd.h>

namespace mvx::deputy {

/// No real thread has an ID from here on.
constexpr pid_t FirstLentId = 1 << 22;

void Guests::watch(const Body &Real) {
  epoll_event Ends{EPOLLIN | EPOLLONESHOT, {.fd = Real.Pid}};
  epoll_ctl(Deaths.get(), EPOLL_CTL_ADD, Real.Handle.get(), &Ends);
}

pid_t Guests::start(const Order &Given) {
  std::shared_ptr<Core> First = Core::start(Given, Door);
  pid_t Id = First->id();
  auto Space = std::make_shared<AddressSpace>(First->Owner);
  Loaded Program = load(Given, *First, *Space);
  arch::Registers At = {};
  At.arm_mode = arch::ArmRegisters::Mode;
  At.syscallno = arch::NoCall;
  At.pc = Program.Entry;
  At.xsp = Program.Sp;
  Task Made{Id,
            std::make_shared<Process>(
                Process{Id, Space, {Given.Filter}, Program.Where}),
            First,
            {Given.Settings.BlockedSignals, Given.Settings.IgnoredSignals},
            At};
  watch(*First->Owner);
  // As after making a child, it has only to leave its call.
  stop(Tasks.emplace(Id, std::move(Made)).first->second, Task::AtChild,
       SIGTRAP | PTRACE_EVENT_EXEC << 8);
  return Id;
}

static int64_t findStack(Task &Parent) {
  std::vector<std::shared_ptr<Core>> &Former = Parent.Owner->Former;
  for (auto Next = Former.begin(); Next != Former.end(); ++Next)
    if (uint64_t Stack = (*Next)->Stack;
        Stack && tgkill((*Next)->Owner->Pid, (*Next)->id(), 0) != 0) {
      Former.erase(Next);
      return int64_t(Stack);
    }
  return Parent.Real->call("mmap",
                           {0, MVX_STUB_STACK_SIZE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, uint64_t(-1), 0});
}

/// Maker is a core of the parent's process. Returns an error, or 0.
static int64_t cloneCore(Task &Parent, Core &Maker, const arch::Arguments &Args,
                         std::shared_ptr<Core> &Made) {
  uint64_t Flags = Args[0];
  int64_t Stack = findStack(Parent);
  if (isError(Stack))
    return Stack;
  Maker.beginCall(Parent.call().Number, Args, MVX_STUB_CLONE, Stack);
  int64_t Id = Maker.endCall();
  if (!(Flags & CLONE_VM))
    Maker.call("munmap", {uint64_t(Stack), MVX_STUB_STACK_SIZE});
  if (isError(Id))
    return Id;

  std::shared_ptr<Body> Real = Maker.Owner;
  if (!(Flags & CLONE_THREAD)) {
    Real = std::make_shared<Body>(Id, Maker.Owner->Door);
    Real->Stub = Maker.Owner->Stub;
    Real->Lifeline = Maker.Owner->Lifeline;
  }
  std::optional<Trap> Arrival = Real->await(pid_t(Id));
  if (Arrival)
    Made = std::make_shared<Core>(Real, *Arrival, Stack);
  return Arrival ? 0 : -ESRCH;
}

static void retire(Process &Owner, std::shared_ptr<Core> Real) {
  Real->beginCall(numberOf(arch::Abi::AArch64, "exit"), {});
  Owner.Former.push_back(std::move(Real));
}

/// Returns an error, or 0.
int64_t Guests::makeCore(Task &Parent, std::shared_ptr<Core> &Made) {
  arch::Arguments Args = Parent.call().Registers;
  uint64_t &Flags = Args[0];
  if ((Flags & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM)
    return -EINVAL;
  if (Flags & CLONE_THREAD)
    return cloneCore(Parent, *Parent.Real, Args, Made);

  // The deputy learns of a child's end without being its parent.
  Flags = (Flags & ~uint64_t(CLONE_PARENT | CSIGNAL)) | SIGCHLD;
  // In a child of any but its newest thread, qemu 7 aborts at the next thread.
  std::shared_ptr<Core> Newest;
  if (int64_t Error = cloneCore(Parent, *Parent.Real,
                                {CLONE_VM | CLONE_FS | CLONE_FILES |
                                 CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM},
                                Newest))
    return Error;
  int64_t Error = cloneCore(Parent, *Newest, Args, Made);
  retire(*Parent.Owner, Newest);
  if (!Error)
    watch(*Made->Owner);
  return Error;
}

void Guests::clone(Task &Parent) {
  uint64_t Flags = Parent.Values.orig_x0;
  bool Borrows = (Flags & CLONE_VM) && (Flags & CLONE_VFORK);
  Task Child{0,
             Parent.Owner,
             Parent.Real,
             Flags & CLONE_THREAD ? Parent.Own.forThread()
                                  : Parent.Own.forProcess(),
             Parent.Values,
             Parent.Segment};
  if (Borrows) {
    LastLentId = (LastLentId + 1) % FirstLentId;
    Child.Lender = Parent.Id;
    Child.LendersVectors = Parent.Real->vectors();
  } else if (int64_t Error = makeCore(Parent, Child.Real)) {
    return leaveCall(Parent, Error);
  }
  Parent.Child = Child.Id =
      Borrows ? FirstLentId + LastLentId : Child.Real->id();
  if (const Process &Old = *Parent.Owner; !(Flags & CLONE_THREAD))
    Child.Owner = std::make_shared<Process>(
        Process{Child.Id,
                Flags & CLONE_VM
                    ? Old.Space
                    : std::make_shared<AddressSpace>(*Old.Space, *Child.Real),
                Old.Filters, Old.Where});
  Child.Values.x0 = 0;
  if (Parent.Values.x1)
    Child.Values.xsp = Parent.Values.x1;
  stop(Parent, Task::AtChild, SIGTRAP | PTRACE_EVENT_CLONE << 8);
  stop(Tasks.emplace(Parent.Child, std::move(Child)).first->second,
       Task::Elsewhere, SIGTRAP | PTRACE_EVENT_STOP << 8);
}

void Guests::exitThread(Task &Thread) {
  pid_t Id = Thread.Id;
  if (Thread.Lender)
    return endProcess(Id, 0);
  retire(*Thread.Owner, Thread.Real);
  // As with ptrace, the first thread's end is told with its process's.
  bool IsFirst = Id == Thread.Owner->Id;
  Tasks.erase(Id);
  if (!IsFirst)
    Report({Id, 0});
}

void Guests::endProcess(pid_t Process, int Status) {
  if (!anyOf(Process))
    return;
  while (Task *Thread = anyOf(Process)) {
    Task Ended = std::move(Tasks.extract(Thread->Id).mapped());
    if (Task *Child = find(Ended.Child); Child && Child->Lender == Ended.Id)
      endProcess(Child->Id, SIGKILL);
    if (Ended.Id != Process)
      Report({Ended.Id, Status});
    if (!Ended.Lender && !Ended.Real->Owner->hasEnded())
      kill(Process, SIGKILL);
    Task *Lender = find(Ended.Lender);
    if (!Lender)
      continue;
    Ended.Real->halt();
    Ended.Real->setVectors(Ended.LendersVectors);
    if (Lender->State == Task::Lending)
      leaveCall(*Lender, Process);
  }
  Report({Process, Status});
}

} // namespace mvx::deputy
