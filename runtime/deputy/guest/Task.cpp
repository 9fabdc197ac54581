//===- Task.cpp - The calls that a guest's thread makes by itself ---------===//

#include "runtime/deputy/guest/Task.h"
#include "runtime/abi/agent.h"
#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/deputy/guest/Seccomp.h"
#include "runtime/monitor/os/ProcFs.h"

#include <linux/audit.h>
#include <span>
#include <sys/prctl.h>

namespace mvx::deputy {

using namespace arch::aarch64;
using arch::Arguments;

bool Task::isAtOwnTrap() const {
  std::string Code = Owner->Space->fetch({Values.pc}, SignalReturn.size());
  return Code.starts_with(CallTrap) || Code.starts_with(TurnTrap) ||
         Code == SignalReturn;
}

bool Task::stepIntoCall() {
  // Where the agent has left the address at which the thread goes on.
  constexpr uint64_t ReturnSlot = MVX_THREAD_SIZE - 24;
  const AddressSpace &Space = *Owner->Space;
  if (Space.fetch({Values.pc}, TurnTrap.size()) == TurnTrap)
    Values.pc = Space.fetchNumber({Segment + ReturnSlot}, sizeof(uint64_t));
  std::string Code = Space.fetch({Values.pc}, SignalReturn.size());
  if (Code == SignalReturn) {
    Values.x8 = numberOf(arch::Abi::AArch64, "rt_sigreturn");
    Values.pc += Svc.size();
  } else if (!Code.starts_with(CallTrap) &&
             (!Code.starts_with(Svc) ||
              Values.pc - Svc.size() != Space.find(SignalPage))) {
    return false;
  }
  Values.pc += Svc.size();
  Values.syscallno = uint32_t(Values.x8);
  Values.orig_x0 = Values.x0;
  return true;
}

uint32_t Task::filter() const {
  RawCall Made = call();
  seccomp_data Data{int(Made.Number), AUDIT_ARCH_AARCH64, Made.Ip, {}};
  std::ranges::copy(Made.Registers, Data.args);
  auto Strictest = int32_t(SECCOMP_RET_ALLOW);
  for (const std::vector<sock_filter> &Next : Owner->Filters)
    Strictest = std::min(Strictest, int32_t(runFilter(Next, Data)));
  return Strictest;
}

static int64_t addFilter(Task &Caller, const Arguments &Args) {
  const AddressSpace &Space = *Caller.Owner->Space;
  auto &Code =
      Caller.Owner->Filters.emplace_back(Space.fetchNumber({Args[2]}, 2));
  Space.read({Space.fetchNumber({Args[2] + 8}, 8)},
             reinterpret_cast<char *>(Code.data()),
             Code.size() * sizeof(sock_filter));
  return 0;
}

/// Nothing else that prctl can do to a follower has any effect on it.
static int64_t setBounds(Task &Caller, const Arguments &Args) {
  if (Args[0] != PR_SET_MM)
    return 0;
  prctl_mm_map Given = {};
  Process &Owner = *Caller.Owner;
  Owner.Space->read({Args[2]}, reinterpret_cast<char *>(&Given), sizeof(Given));
  Owner.Space->Heap = {Given.start_brk, Given.brk};
  Owner.Where = {{Given.start_code, Given.end_code},
                 {Given.arg_start, Given.arg_end},
                 {Given.env_start, Given.env_end}};
  return 0;
}

using Handler = std::optional<int64_t> (*)(Task &, const Arguments &);

template <auto Method>
static std::optional<int64_t> onMemory(Task &Caller, const Arguments &Args) {
  return (*Caller.Owner->Space.*Method)(*Caller.Real, Args);
}

template <auto Method>
static std::optional<int64_t> onSignals(Task &Caller, const Arguments &Args) {
  return (Caller.Own.*Method)(Args, *Caller.Owner->Space);
}

template <auto Function>
static std::optional<int64_t> by(Task &Caller, const Arguments &Args) {
  return Function(Caller, Args);
}

static int64_t succeed(Task &, const Arguments &) { return 0; }

static std::optional<int64_t> sleep(Task &Caller, const Arguments &Args) {
  Caller.Real->beginCall(Caller.Values.syscallno, Args);
  Caller.State = Task::Waiting;
  return std::nullopt;
}

static const std::map<uint64_t, Handler> &handlers() {
  static const auto ByNumber = [] {
    const std::pair<const char *, Handler> ByName[] = {
        {"mmap", by<[](Task &T, const Arguments &Args) {
           return T.Owner->Space->mmap(*T.Real, Args);
         }>},
        {"munmap", onMemory<&AddressSpace::munmap>},
        {"mprotect", onMemory<&AddressSpace::mprotect>},
        {"mremap", onMemory<&AddressSpace::mremap>},
        {"madvise", onMemory<&AddressSpace::madvise>},
        {"brk", onMemory<&AddressSpace::brk>},
        {"rt_sigaction", onSignals<&Signals::sigaction>},
        {"rt_sigprocmask", onSignals<&Signals::sigprocmask>},
        {"rt_sigsuspend", onSignals<&Signals::sigsuspend>},
        {"sigaltstack", by<[](Task &T, const Arguments &Args) {
           return T.Own.sigaltstack(Args, *T.Owner->Space, T.Values.xsp);
         }>},
        {"rt_sigreturn", by<[](Task &T, const Arguments &) {
           return T.Own.sigreturn(T.Values, *T.Real, *T.Owner->Space);
         }>},
        {"seccomp", by<addFilter>},
        {"prctl", by<setBounds>},
        // These would concern the emulator more than the variant.
        {"set_robust_list", by<succeed>},
        {"personality", by<succeed>},
        {"setrlimit", by<succeed>},
        {"prlimit64", by<succeed>},
        {"mlockall", by<succeed>},
        {"munlockall", by<succeed>},
        {"futex", sleep},
        {"nanosleep", sleep},
        {"clock_nanosleep", sleep},
        {"sched_yield", sleep}};
    std::map<uint64_t, Handler> All;
    for (auto [Name, Function] : ByName)
      All[numberOf(arch::Abi::AArch64, Name)] = Function;
    return All;
  }();
  return ByNumber;
}

std::optional<int64_t> Task::perform() {
  RawCall Made = call();
  if (auto Found = handlers().find(Made.Number); Found != handlers().end())
    return Found->second(*this, Made.Registers);
  Real->beginCall(Made.Number, Made.Registers);
  return Real->endCall();
}

int64_t Task::endWait() const {
  arch::ArmContext At = Real->context();
  if (At.pc == Real->Owner->Stub + MVX_STUB_CALL)
    return RestartAlways;
  return int64_t(At.x0) == -EINTR ? RestartUnlessHandled : int64_t(At.x0);
}

void Task::run() {
  // glibc has no use for the second word of a thread's control block.
  if (uint64_t Block = Real->trap().ThreadPointer)
    Owner->Space->storeNumber({Block + 8}, Segment, sizeof(Segment));
  State = Running;
  Real->run(Values);
}

std::string Task::describe(const std::string &Name) const {
  const auto &[Code, Words, Variables] = Owner->Where;
  if (Name == "maps" || Name == "smaps")
    return Owner->Space->describe(Name == "smaps");
  if (Name == "cmdline" || Name == "environ") {
    Range Strings = Name == "cmdline" ? Words : Variables;
    return Owner->Space->fetch({Strings.Start}, Strings.End - Strings.Start);
  }
  if (Name == "status") {
    bool IsAsleep =
        (State == Running || State == Waiting) && isSleeping(Real->id());
    return std::string("\nState:\t") + (IsAsleep ? "S\n" : "R\n") +
           Own.describe();
  }
  if (Name != "stat")
    return Name == "schedstat" ? readProcFile(Real->id(), "schedstat") : "";
  std::array<uint64_t, 53> Fields = {};
  std::tie(Fields[26], Fields[27]) = std::tie(Code.Start, Code.End);
  std::tie(Fields[48], Fields[49]) = std::tie(Words.Start, Words.End);
  std::tie(Fields[50], Fields[51]) = std::tie(Variables.Start, Variables.End);
  std::string Text = std::to_string(Id) + " (guest) R";
  for (uint64_t Next : std::span(Fields).subspan(4))
    Text += ' ' + std::to_string(Next);
  return Text;
}

} // namespace mvx::deputy
