//===- AtomicStops.cpp - Atomic operations on shared mappings -------------===//

#include "runtime/monitor/local/shared/AtomicStops.h"

#include <algorithm>
#include <sys/mman.h>

namespace mvx::monitor {

int64_t meetForAtomic(Group &Thread, const Piece &Operand) {
  SharedMemory &Shared = *Thread.Owner->Shared;
  uint64_t Why = Thread.Leader.Made.Args[0];
  if (Why == MVX_MEET_BEGIN) {
    Shared.begin(Thread.Leader, Operand);
    return 0;
  }
  SharedAccess(Thread).raiseAlarmIf(Shared.release(Thread.Members, Operand));
  if (Why == MVX_MEET_COMMIT_VOLATILE)
    Operand.Whole->Copies->Volatile = Operand.Offsets;
  return !Shared.commit(Thread.Members, Operand);
}

void noteFaultInBracket(Group &Thread, Variant &V) {
  if (Thread.Areas->isOrdering(V))
    V.Process.storeNumber(Thread.Areas->thread(V.Index) +
                              offsetof(mvx_thread, busy),
                          MVX_BUSY_FAULTED, sizeof(uint32_t));
  if (Thread.Owner->Shared)
    Thread.Owner->Shared->wiresOf(V).keepFaulted(V);
}

/// The operand, if the instruction can work on it in a shared mapping.
static std::optional<Piece> sharedOperand(SharedMemory &Shared, unsigned Index,
                                          syscalls::Extent Operand) {
  std::vector<Piece> Found = Shared.find(
      Index, {Operand.Start.Value, Operand.Start.Value + Operand.Size});
  if (Found.size() != 1 || Found[0].size() != Operand.Size ||
      !(Found[0].Whole->Access & PROT_WRITE) || !Shared.load(Found[0]))
    return std::nullopt;
  return Found[0];
}

std::optional<Request::KindType> onAtomicInstruction(Group &Thread, Variant &V,
                                                     bool IsAtPage) {
  constexpr unsigned MaxMisses = 4;
  SharedMemory &Shared = *Thread.Owner->Shared;
  Tripwires &Wires = Shared.wiresOf(V);
  arch::Registers Registers = V.Process.registers();
  uint64_t Ip = Registers.ip();
  bool IsBracketed = Thread.Areas->isOrdering(V);
  if (IsAtPage && (IsBracketed || V.IsReporting))
    return std::nullopt;
  Tripwires::Wire *Tripped = IsAtPage ? Wires.learn(V, Ip) : Wires.find(Ip);
  if (!Tripped)
    return std::nullopt;

  const Atomic &Instruction = Tripped->Instruction;
  if (!IsBracketed && !V.IsReporting &&
      (Instruction.isFence()
           ? Thread.Owner->Threads.size() == 1 && Shared.hasStores(V.Index)
           : sharedOperand(Shared, V.Index, Instruction.operand(Registers))
                 .has_value())) {
    if (!Instruction.isFence() && V.Source.has(Abi::AArch64))
      refuse("code that mvx-cc has not built used an atomic instruction on a "
             "shared mapping, which an AArch64 variant cannot follow");
    return Instruction.isFence() ? Request::Fence : Request::Atomic;
  }
  if (IsAtPage)
    return std::nullopt;

  if (IsBracketed && Tripped->MayBeOurs && Tripped->IsSet) {
    Wires.remove(V, Ip);
  } else if (Tripped->IsSet && ++Tripped->Misses >= MaxMisses &&
             Shared.canClose()) {
    Shared.detour(V);
    Shared.closeWritable(V);
    V.Process.endDetour();
    Wires.lift(V, Ip);
  } else {
    Wires.bypass(V, Ip);
  }
  return Request::None;
}

bool passFences(Group &Thread) {
  Variants &Members = Thread.Members;
  size_t Count = std::ranges::count_if(
      Members, [](const Variant &V) { return V.isAt(Request::Fence); });
  if (Count == Members.size())
    SharedAccess(Thread).exchangeIfEqual();
  for (Variant &V : Members)
    if (V.isAt(Request::Fence)) {
      Thread.Owner->Shared->wiresOf(V).bypass(V, V.Process.ip());
      Thread.proceed(V);
    }
  return Count;
}

void executeAtomic(Group &Thread) {
  Variants &Members = Thread.Members;
  SharedAccess Access(Thread);
  SharedMemory &Shared = *Thread.Owner->Shared;
  std::vector<arch::Registers> Before, After;
  std::vector<const Atomic *> Instructions;
  std::vector<std::optional<Piece>> Operands;
  for (Variant &V : Members) {
    arch::Registers &Registers = Before.emplace_back(V.Process.registers());
    const Tripwires::Wire *Tripped = Shared.wiresOf(V).find(Registers.ip());
    if (!Tripped)
      return; // It has just been killed.
    Instructions.push_back(&Tripped->Instruction);
    Operands.push_back(sharedOperand(Shared, V.Index,
                                     Tripped->Instruction.operand(Registers)));
  }
  if (size_t(std::ranges::count(Operands, Operands[0])) != Members.size())
    Thread.Run.stop([&] { return describeOperands(Members, Operands); });

  // Otherwise they try again, for another thread is in the way.
  if (std::optional<Piece> Operand = Operands[0];
      Operand && !SharedMemory::isHeld(*Operand)) {
    Access.land();
    do {
      Shared.begin(Thread.Leader, *Operand);
      After = Before;
      for (unsigned V = 0; V != Members.size(); ++V)
        if (!Instructions[V]->execute(After[V], Operand->Whole->Copies->copyAt(
                                                    V, Operand->Offsets.Start)))
          refuse("the program used an atomic instruction on a shared mapping "
                 "that the monitor does not know");
      refuseUndelegatedMutex(
          Thread.Leader, *Operand,
          Operand->Whole->Copies->copyAt(0, Operand->Offsets.Start));
      Access.raiseAlarmIf(Shared.release(Members, *Operand));
    } while (!Shared.commit(Members, *Operand));
    for (Variant &V : Members)
      V.Process.setRegisters(After[V.Index]);
  }
  if (Shared.isIdle(false) && Shared.canClose()) {
    for (Variant &V : Members)
      Shared.detour(V);
    Shared.close(Members);
    for (Variant &V : Members)
      V.Process.endDetour();
    Access.land();
  }
  Access.refresh();
  Thread.setOutOrDeliver();
}

} // namespace mvx::monitor
