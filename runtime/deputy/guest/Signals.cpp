//===- Signals.cpp - A guest's signals, as the kernel would keep them -----===//

#include "runtime/deputy/guest/Signals.h"
#include "runtime/arch/aarch64/AArch64.h"
#include "runtime/deputy/guest/Loader.h"
#include "runtime/monitor/os/ProcFs.h"

#include <algorithm>
#include <cinttypes>

namespace mvx::deputy {

using namespace arch::aarch64;
using arch::Arguments;

constexpr uint64_t Default = 0, Ignore = 1, HasRestorer = 0x0400'0000;
constexpr uint64_t Unblockable = signalBit(SIGKILL) | signalBit(SIGSTOP);
/// Only the leader is ever suspended.
constexpr uint64_t HarmlessByDefault = signalBit(SIGCHLD) | signalBit(SIGCONT) |
                                       signalBit(SIGURG) | signalBit(SIGWINCH) |
                                       signalBit(SIGSTOP) | signalBit(SIGTSTP) |
                                       signalBit(SIGTTIN) | signalBit(SIGTTOU);

template <typename T>
static bool fetch(const AddressSpace &Space, uint64_t From, T &Value) {
  return Space.read({From}, reinterpret_cast<char *>(&Value), sizeof(Value)) ==
         sizeof(Value);
}

/// Unless the address is null. Returns the call's result.
template <typename T>
static int64_t store(AddressSpace &Space, uint64_t To, const T &Value) {
  return !To || Space.write({To}, bytesOf(Value)) == sizeof(Value) ? 0
                                                                   : -EFAULT;
}

Signals::Signals(uint64_t Blocked, uint64_t Ignored) : Mask(Blocked) {
  for (int Signal = 1; Signal != NSIG; ++Signal)
    (*Handlers)[Signal].Handler =
        Ignored & signalBit(Signal) ? Ignore : Default;
}

Signals Signals::forThread() const {
  Signals Child(Mask, 0);
  Child.Handlers = Handlers;
  return Child;
}

Signals Signals::forProcess() const {
  Signals Child(Mask, 0);
  *Child.Handlers = *Handlers;
  Child.Own = Own;
  return Child;
}

void Signals::setMask(uint64_t New) {
  Mask = New & ~Unblockable;
  SavedMask.reset();
}

void Signals::add(const siginfo_t &Info) {
  constexpr int FirstQueued = 32;
  if (Info.si_signo > 0 && Info.si_signo < NSIG &&
      (Info.si_signo >= FirstQueued ||
       !std::ranges::count(Pending, Info.si_signo, &siginfo_t::si_signo)))
    Pending.push_back(Info);
}

void Signals::force(const siginfo_t &Info) {
  Action &Chosen = Handlers->at(Info.si_signo);
  if ((Mask & signalBit(Info.si_signo)) || Chosen.Handler == Ignore)
    Chosen.Handler = Default;
  Mask &= ~signalBit(Info.si_signo);
  Pending.push_front(Info);
}

std::optional<siginfo_t> Signals::takeDeliverable() {
  auto Found = std::ranges::find_if(Pending, [&](const siginfo_t &Next) {
    return !(Mask & signalBit(Next.si_signo));
  });
  if (Found == Pending.end())
    return std::nullopt;
  siginfo_t Info = *Found;
  Pending.erase(Found);
  return Info;
}

static bool isInterrupted(const arch::Registers &At) {
  auto Result = int64_t(At.x0);
  return At.syscallno != arch::NoCall &&
         (Result == RestartByKernel ||
          (Result <= RestartIfAsked && Result >= RestartUnlessHandled));
}

void Signals::settle(arch::Registers &At) {
  if (isInterrupted(At))
    At.repeatCall();
  At.syscallno = arch::NoCall;
  setMask(mask());
}

Signals::Stack Signals::describeStack(uint64_t Sp) const {
  return {Own.Start,
          uint64_t(!Own.Size          ? SS_DISABLE
                   : isOnOwnStack(Sp) ? SS_ONSTACK
                                      : 0),
          Own.Size};
}

bool Signals::deliver(const siginfo_t &Info, arch::Registers &At, Core &Real,
                      AddressSpace &Space) {
  uint64_t Bit = signalBit(Info.si_signo);
  Action &Chosen = Handlers->at(Info.si_signo);
  if (Mask & Bit)
    add(Info);
  if ((Mask & Bit) || Chosen.Handler <= Ignore)
    return Chosen.Handler == Ignore || ((Mask | HarmlessByDefault) & Bit);

  if (auto Result = int64_t(At.x0);
      isInterrupted(At) && Result != RestartAlways &&
      (Result != RestartIfAsked || !(Chosen.Flags & SA_RESTART)))
    At.x0 = -EINTR;
  uint64_t During = Mask;
  settle(At);

  std::string Frame(bytesOf(Info));
  auto Append = [&](uint64_t Offset, std::string_view Bytes) {
    Frame.resize(InfoSize + Offset);
    Frame += Bytes;
  };
  Append(StackInContext, bytesOf(describeStack(At.xsp)));
  Append(MaskInContext, bytesOf(Mask));
  Append(RegistersInContext - 8, bytesOf(Info.si_addr));
  Append(RegistersInContext, bytesOf<arch::ArmContext>(At));
  Append(VectorsInContext, Real.vectors());
  // A record for those who follow the frame pointers.
  Append(ContextSize, bytesOf(std::array{At.x29, At.x30}));
  bool Switches =
      (Chosen.Flags & SA_ONSTACK) && Own.Size && !isOnOwnStack(At.xsp);
  uint64_t Sp =
      ((Switches ? Own.Start + Own.Size : At.xsp) & -16) - Frame.size();
  if (Space.write({Sp}, Frame) != Frame.size())
    return false;

  std::tie(At.x0, At.x1, At.x2) = std::tuple(Info.si_signo, Sp, Sp + InfoSize);
  At.x29 = Sp + InfoSize + ContextSize;
  At.x30 =
      Chosen.Flags & HasRestorer ? Chosen.Restorer : Space.find(SignalPage);
  At.xsp = Sp;
  At.pc = Chosen.Handler;
  setMask(During | Chosen.Mask | (Chosen.Flags & SA_NODEFER ? 0 : Bit));
  if (Chosen.Flags & SA_RESETHAND)
    Chosen.Handler = Default;
  return true;
}

int64_t Signals::sigreturn(arch::Registers &At, Core &Real,
                           AddressSpace &Space) {
  uint64_t Context = At.xsp + InfoSize;
  setMask(Space.fetchNumber({Context + MaskInContext}, sizeof(Mask)));
  Real.setVectors(Space.fetch({Context + VectorsInContext},
                              ContextSize - VectorsInContext));
  // With a bad frame, the thread faults at its next instruction.
  if (!fetch<arch::ArmContext>(Space, Context + RegistersInContext, At))
    At.pc = 0;
  At.syscallno = arch::NoCall;
  return int64_t(At.x0);
}

int64_t Signals::sigaction(const Arguments &Args, AddressSpace &Space) {
  int Signal = int(Args[0]);
  if (Signal < 1 || Signal >= NSIG ||
      (Args[1] && (signalBit(Signal) & Unblockable)))
    return -EINVAL;
  Action Old = (*Handlers)[Signal], New = Old;
  if (Args[1] && !fetch(Space, Args[1], New))
    return -EFAULT;
  New.Mask &= ~Unblockable;
  (*Handlers)[Signal] = New;
  return store(Space, Args[2], Old);
}

int64_t Signals::sigprocmask(const Arguments &Args, AddressSpace &Space) {
  uint64_t Old = Mask, Given = 0;
  if (Args[1] && !fetch(Space, Args[1], Given))
    return -EFAULT;
  if (int How = int(Args[0]); Args[1])
    setMask(How == SIG_BLOCK     ? Mask | Given
            : How == SIG_UNBLOCK ? Mask & ~Given
                                 : Given);
  return store(Space, Args[2], Old);
}

/// Only the monitor makes it, when a signal is there already.
int64_t Signals::sigsuspend(const Arguments &Args, AddressSpace &Space) {
  uint64_t Old = Mask;
  setMask(Space.fetchNumber({Args[0]}, sizeof(Mask)));
  SavedMask = Old;
  return RestartUnlessHandled;
}

int64_t Signals::sigaltstack(const Arguments &Args, AddressSpace &Space,
                             uint64_t Sp) {
  // That of x86-64, so that the same sizes are refused.
  constexpr uint64_t Smallest = 2048;
  Stack Old = describeStack(Sp), New;
  if (!Args[0])
    return store(Space, Args[1], Old);
  if (!fetch(Space, Args[0], New))
    return -EFAULT;
  if (isOnOwnStack(Sp))
    return -EPERM;
  if (!(New.Flags & SS_DISABLE) && New.Size < Smallest)
    return -ENOMEM;
  Own = New.Flags & SS_DISABLE ? Stack() : New;
  return store(Space, Args[1], Old);
}

std::string Signals::describe() const {
  uint64_t Waiting = 0, Ignored = 0, Caught = 0;
  for (const siginfo_t &Next : Pending)
    Waiting |= signalBit(Next.si_signo);
  for (int Signal = 1; Signal != NSIG; ++Signal)
    if (uint64_t Handler = (*Handlers)[Signal].Handler)
      (Handler == Ignore ? Ignored : Caught) |= signalBit(Signal);
  char Text[128];
  std::snprintf(Text, sizeof(Text),
                "SigPnd:\t%016" PRIx64 "\nSigBlk:\t%016" PRIx64
                "\nSigIgn:\t%016" PRIx64 "\nSigCgt:\t%016" PRIx64 "\n",
                Waiting, Mask, Ignored, Caught);
  return Text;
}

} // namespace mvx::deputy
