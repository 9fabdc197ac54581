//===- Startup.cpp - Leading variants from exec to their first instruction
//-===//

#include "runtime/monitor/local/load/Startup.h"
#include "runtime/monitor/local/Confinement.h"
#include "runtime/monitor/local/Processes.h"
#include "runtime/monitor/local/fast/DescriptorHints.h"
#include "runtime/monitor/local/isr/Encryption.h"
#include "runtime/monitor/local/load/Preparation.h"

#include <cstring>

namespace mvx::monitor {

void Startup::begin(bool IsFirstProgram) {
  Variants &Members = Thread.Members;
  if (IsFirstProgram)
    Thread.Starting.emplace(
        Members, [Self = *this](Variant &V) mutable { Self.setUp(V); });
  for (Variant &V : Members)
    V.enter(V.isLeader() ? Variant::AtExec : Variant::BeforeExec);
  Thread.Leader.Process.stopAtExit();
  prepare(Thread.Leader);
  Thread.makeFirstAreas([&](Variant &V) { prepare(V); });
  if (Thread.Starting) {
    Thread.Waiting.noteDeparture(Clock::now());
    Thread.NeedsRollCall = true;
    return Thread.Starting->advance();
  }
  for (Variant &V : Members)
    setUp(V);
  Thread.setOut();
}

void Startup::step(Variant &V, Stop Why) {
  std::optional<int> Code = V.Process.stepToExec(Why, false);
  if (Code.value_or(0)) {
    V.Source.verify(V.Index);
    std::string Said = Thread.Run.Followers.takeFailure();
    fail("cannot run " + V.name() + ": " +
         (Said.empty() ? std::strerror(*Code) : Said));
  }
  if (Code)
    V.enter(Variant::AtExec);
}

void Startup::prepare(Variant &V) {
  while (V.State == Variant::BeforeExec)
    step(V, V.Process.wait());
  if (V.State == Variant::Prepared)
    return;
  if (Thread.Starting)
    Thread.Starting->bring(V);
  if (!V.isLeader())
    V.Process.enterNewProgram();
  if (V.Process.abi() != Thread.Leader.Process.abi() && !V.Source.isMixed())
    fail(V.name() + " and " + Thread.Leader.name() +
         " have different word sizes");
  // A follower that starts again may have lost some on the way.
  uint64_t Ignored =
      V.Home->Faults.ignored() | readSignalSets(V.Process.pid()).Ignored;
  prepareProgram(V, Thread.Owner->Common, Thread.Members.size());
  if (V.Process.abi() == Thread.Leader.Process.abi())
    V.Process.Confinement = Thread.Leader.Process.Confinement;
  renewConfinement(V);
  V.Home->Faults = ForcedSignals(Ignored);
  V.enter(Variant::Prepared);
}

void Startup::setUp(Variant &V) {
  prepare(V);
  Thread.Areas->give(V);
  Thread.Areas->bind(V);
  Thread.Agents.tellIds(V);
  if (V.isLeader())
    hintAtInheritedDescriptors(V);
  Thread.Agents.tellStandAside(V);
  V.Process.finish(0);
  if (V.Home->Cache)
    encryptProgram(V);
  V.enter(Variant::Running);
  V.BlockedSignals = V.Process.signalMask();
}

void Startup::restart(Variant &V) {
  Thread.endLineup();
  V.Process.setArgument(0, V.stage("/proc/self/exe"));
  if (V.isLeader())
    return executeProgram(Thread);
  V.Process.resumeToResult();
  V.enter(Variant::BeforeExec);
  Thread.Areas->forget(V);
  setUp(V);
  Thread.proceed(V);
}

} // namespace mvx::monitor
