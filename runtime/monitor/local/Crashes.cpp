//===- Crashes.cpp - Telling crashes apart without their addresses --------===//

#include "runtime/monitor/local/Crashes.h"

namespace mvx::monitor {

static Crash::KindType kindOf(const Tracee &Process, const Fault &Fatal) {
  constexpr uint64_t NullArea = 64 << 10;
  if (Fatal.Signal != SIGSEGV && Fatal.Signal != SIGBUS)
    return Crash::Access;
  if (Fatal.Address == Fatal.Ip)
    return hasReturnedHere(Process.arch(), Process, Process.registers())
               ? Crash::Return
               : Crash::Jump;
  if (!Process.arch().Link &&
      Process.fetch({Fatal.Ip}, 1) == arch::ReturnInstruction)
    return Crash::Return;
  // The kernel gives no address for one that is not canonical.
  bool HasAddress = Process.signalInfo().si_code != SI_KERNEL;
  return HasAddress && Fatal.Address < NullArea ? Crash::NullAccess
                                                : Crash::Access;
}

Crash examineCrash(const Variant &V, const Fault &Fatal) {
  constexpr uint64_t NearStack = 1 << 20;
  Crash Found{Fatal.Signal, kindOf(V.Process, Fatal)};
  // There __builtin_trap raises the one, and on x86 the other.
  if (Found.Signal == SIGTRAP && V.Process.abi() == Abi::AArch64)
    Found.Signal = SIGILL;
  MappedFile File;
  // A bad return is an ordinary crash only in copies of one executable. A wild
  // access must be in the same function, but a stack can run out in any.
  if (Found.Kind == Crash::Return)
    Found.Place =
        std::to_string(std::hash<std::string_view>()(V.executable(File)));
  else if (Found.Kind == Crash::Access && Fatal.Signal == SIGSEGV &&
           V.Source.Manifest &&
           Fatal.Address - V.Process.sp() + NearStack >= 2 * NearStack)
    Found.Place = functionAt(V.executable(File), Fatal.Ip - V.Home->Bias);
  return Found;
}

} // namespace mvx::monitor
