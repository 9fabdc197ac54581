//===- SharedAtomics.cpp - Atomic operations on shared mappings -----------===//
//
// Each is made on the variants' copies, and then repeated on the object by
// compare-and-swap. If another process was quicker, it starts again.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/LockDelegation.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Shared.h"
#include "runtime/monitor/Slot.h"

#include <algorithm>
#include <sys/mman.h>

namespace mvx::monitor {

void Group::meetForAtomic(const Piece &Operand) {
  SharedMemory &Shared = *Owner->Shared;
  uint64_t Why = Leader.Made.Args[0];
  if (Why == MVX_MEET_BEGIN) {
    Shared.begin(Leader, Operand);
    return answerAll(0);
  }
  raiseAlarmIf(Shared.release(Members, Operand));
  if (Why == MVX_MEET_COMMIT_VOLATILE)
    Operand.Whole->Copies->RunStart = Operand.Offsets.Start;
  answerAll(!Shared.commit(Members, Operand));
}

/// Whether V is inside the ordering code, or one of its brackets.
bool Group::isBracketed(const Variant &V) const {
  return V.Process.fetchNumber(
      Memory->thread(V.Index) + offsetof(mvx_thread, busy), sizeof(uint32_t));
}

/// V's handler is about to run for a fault. If it ends an open bracket and then
/// returns, only a tripwire keeps the instruction atomic.
void Group::noteFaultInBracket(Variant &V) {
  if (isBracketed(V))
    V.Process.storeNumber(Memory->thread(V.Index) + offsetof(mvx_thread, busy),
                          MVX_BUSY_FAULTED, sizeof(uint32_t));
  if (Owner->Shared)
    Owner->Shared->wiresOf(V).keepFaulted(V);
}

/// The operand, if the instruction can work on it in a shared mapping.
static std::optional<Piece> sharedOperand(SharedMemory &Shared, unsigned Index,
                                          Range Operand) {
  std::vector<Piece> Found = Shared.find(Index, Operand);
  if (Found.size() != 1 || Found[0].size() != Operand.End - Operand.Start ||
      !(Found[0].Whole->Access & PROT_WRITE) || !Shared.load(Found[0]))
    return std::nullopt;
  return Found[0];
}

/// V has faulted, at a tripwire or on a shared page. Returns true if that was
/// in an atomic instruction, and this has dealt with it.
bool Group::onAtomicInstruction(Variant &V, bool IsAtPage) {
  constexpr unsigned MaxMisses = 4;
  SharedMemory &Shared = *Owner->Shared;
  Tripwires &Wires = Shared.wiresOf(V);
  user_regs_struct Registers = V.Process.registers();
  uint64_t Ip = Registers.rip;
  bool IsBracketed = isBracketed(V);
  if (IsAtPage && (IsBracketed || V.IsReporting))
    return false;
  Tripwires::Wire *Tripped = IsAtPage ? Wires.learn(V, Ip) : Wires.find(Ip);
  if (!Tripped)
    return false;

  const Atomic &Instruction = Tripped->Instruction;
  if (!IsBracketed && !V.IsReporting &&
      (Instruction.isFence()
           ? Owner->Threads.size() == 1 && Shared.hasStores(V.Index)
           : sharedOperand(Shared, V.Index, Instruction.operand(Registers))
                 .has_value())) {
    arrive(V, Instruction.isFence() ? Variant::AtFence : Variant::AtAtomic);
    return true;
  }
  if (IsAtPage)
    return false;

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
  proceed(V);
  return true;
}

/// Stores land at a fence that all have come to. Fences are not compared, so
/// whoever is at one goes on in any case. Returns whether there was one.
bool Group::passFences() {
  size_t Count = std::ranges::count(Members, Variant::AtFence, &Variant::State);
  if (Count == Members.size() && !Owner->Shared->findDispute(Members))
    Owner->Shared->land(Members);
  for (Variant &V : Members)
    if (V.State == Variant::AtFence) {
      Owner->Shared->wiresOf(V).bypass(V, V.Process.ip());
      proceed(V);
    }
  return Count;
}

/// All variants are at an atomic instruction.
void Group::executeAtomic() {
  SharedMemory &Shared = *Owner->Shared;
  std::vector<user_regs_struct> Before, After;
  std::vector<const Atomic *> Instructions;
  std::vector<std::optional<Piece>> Operands;
  for (Variant &V : Members) {
    const user_regs_struct &Registers =
        Before.emplace_back(V.Process.registers());
    const Tripwires::Wire *Tripped = Shared.wiresOf(V).find(Registers.rip);
    if (!Tripped)
      return; // It has just been killed.
    Instructions.push_back(&Tripped->Instruction);
    Operands.push_back(sharedOperand(Shared, V.Index,
                                     Tripped->Instruction.operand(Registers)));
  }
  if (size_t(std::ranges::count(Operands, Operands[0])) != Members.size())
    Run.stop([&] { return describeOperands(Members, Operands); });

  // Otherwise they try again, for another thread is in the way.
  if (std::optional<Piece> Operand = Operands[0];
      Operand && !SharedMemory::isHeld(*Operand)) {
    landStores();
    do {
      Shared.begin(Leader, *Operand);
      After = Before;
      for (unsigned V = 0; V != Members.size(); ++V)
        Instructions[V]->execute(After[V], Operand->Whole->Copies->copyAt(
                                               V, Operand->Offsets.Start));
      refuseUndelegatedMutex(
          Leader, *Operand,
          Operand->Whole->Copies->copyAt(0, Operand->Offsets.Start));
      raiseAlarmIf(Shared.release(Members, *Operand));
    } while (!Shared.commit(Members, *Operand));
    for (Variant &V : Members)
      V.Process.setRegisters(After[V.Index]);
  }
  if (Shared.isIdle() && Shared.canClose()) {
    for (Variant &V : Members)
      Shared.detour(V);
    Shared.close(Members);
    for (Variant &V : Members)
      V.Process.endDetour();
    landStores();
  }
  refreshShared();
  leaveInstruction();
}

} // namespace mvx::monitor
