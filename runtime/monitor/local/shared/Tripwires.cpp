//===- Tripwires.cpp - Stopping at atomic instructions --------------------===//

#include "runtime/monitor/local/shared/Tripwires.h"
#include "runtime/monitor/local/Variant.h"

#include <algorithm>

namespace mvx::monitor {

constexpr std::string_view Halt = arch::HaltInstruction;

void Tripwires::search(Variant &V) {
  // A library that was closed and opened again has lost its wires.
  bool HasLost = std::erase_if(Wires, [&](const auto &Entry) {
    const auto &[Address, Next] = Entry;
    std::string Code(Next.Instruction.code());
    return V.fetchCode(Address, Code.size()) !=
           (Next.IsSet ? Code.replace(0, Halt.size(), Halt) : Code);
  });
  std::vector<Module> Modules = findModules(V);
  for (const Module &Next : Modules)
    if (!std::ranges::count(Searched, Next) || (HasLost && !Next.IsExecutable))
      for (const auto &[Address, Instruction] : findAtomics(V, Next))
        if (Wires.try_emplace(Address, Instruction, Next.mayBeOurs()).second)
          Lifted.push_back(Address);
  Searched = std::move(Modules);
}

void Tripwires::set(Variant &V) {
  if (!std::exchange(HasSearched, true) && V.Process.abi() != Abi::AArch64)
    search(V);
  for (uint64_t Address : std::exchange(Lifted, {}))
    if (Wire *Next = find(Address)) {
      V.patchCode(Address, Halt);
      Next->IsSet = true;
      Next->Misses = 0;
    }
}

Tripwires::Wire *Tripwires::find(uint64_t Address) {
  auto Found = Wires.find(Address);
  return Found == Wires.end() ? nullptr : &Found->second;
}

Tripwires::Wire *Tripwires::learn(Variant &V, uint64_t Address) {
  if (Wire *Known = find(Address); Known || V.Process.abi() == Abi::AArch64 ||
                                   isSystemCode(V, Address) ||
                                   Room.contains(Address))
    return Known;
  std::optional<Atomic> Found =
      Atomic::decode(V.fetchCode(Address, Atomic::MaxLength), V.Process.abi());
  if (!Found)
    return nullptr;
  Lifted.push_back(Address);
  return &Wires.try_emplace(Address, *Found).first->second;
}

void Tripwires::lift(Variant &V, uint64_t Address) {
  Wire &Tripped = Wires.at(Address);
  if (!std::exchange(Tripped.IsSet, false))
    return;
  V.patchCode(Address, Tripped.Instruction.code().substr(0, Halt.size()));
  Lifted.push_back(Address);
}

void Tripwires::remove(Variant &V, uint64_t Address) {
  lift(V, Address);
  std::erase(Lifted, Address);
}

void Tripwires::keepFaulted(Variant &V) {
  uint64_t Address = V.Process.ip();
  for (const auto &[Original, Next] : Wires)
    if (Next.Copy && Next.Copy == Address)
      V.Process.jump(Address = Original);
  Wire *Kept = learn(V, Address);
  if (Kept && std::exchange(Kept->MayBeOurs, false))
    Lifted.push_back(Address);
}

void Tripwires::bypass(Variant &V, uint64_t Address) {
  constexpr uint64_t CopySize = 32;
  Wire &Tripped = Wires.at(Address);
  if (!Tripped.Copy) {
    if (Free + CopySize > Room.End)
      Free = Room.Start;
    for (auto &[Other, Next] : Wires)
      if (Next.Copy == Free)
        Next.Copy = 0;
    Tripped.Copy = std::exchange(Free, Free + CopySize);

    std::string Code(Tripped.Instruction.code());
    Code += V.Process.arch().Jump(Tripped.Copy + Code.size(),
                                  Address + Code.size());
    V.Process.patch({Tripped.Copy}, Code);
  }
  V.Process.jump(Tripped.Copy);
}

} // namespace mvx::monitor
