//===- Start.cpp - Leading variants from exec to their first instruction --===//

#include "runtime/monitor/DescriptorHints.h"
#include "runtime/monitor/Session.h"
#include "runtime/monitor/Slot.h"

#include <cstring>

namespace mvx::monitor {

void Group::start(bool IsFirstProgram) {
  if (IsFirstProgram)
    Starting.emplace(Members, [this](Variant &V) { setUp(V); });
  for (Variant &V : Members)
    V.State = V.isLeader() ? Variant::AtExec : Variant::BeforeExec;
  Leader.Process.stopAtExit();
  prepare(Leader);
  Memory = std::make_shared<Slot>(Members, [this](Variant &V) { prepare(V); });
  if (Starting) {
    Departure = Clock::now();
    Starting->advance();
    return checkForDeaths();
  }
  for (Variant &V : Members)
    setUp(V);
  setOut();
}

void Group::stepToExec(Variant &V, Stop Why) {
  std::optional<int> Code = V.Process.stepToExec(Why, false);
  if (Code.value_or(0)) {
    V.Source.verify(V.Index);
    std::string Said = Run.Followers.takeFailure();
    fail("cannot run " + V.name() + ": " +
         (Said.empty() ? std::strerror(*Code) : Said));
  }
  if (Code)
    V.State = Variant::AtExec;
}

void Group::prepare(Variant &V) {
  while (V.State == Variant::BeforeExec)
    stepToExec(V, V.Process.wait());
  if (V.State == Variant::Prepared)
    return;
  if (Starting)
    Starting->bring(V);
  if (!V.isLeader())
    V.Process.enterNewProgram();
  if (V.Process.abi() != Leader.Process.abi())
    fail(V.name() + " and " + Leader.name() + " have different word sizes");
  // A follower that starts again may have lost some on the way.
  uint64_t Ignored =
      V.Home->Faults.ignored() | readSignalSets(V.Process.pid()).Ignored;
  V.prepareProgram();
  V.Home->Faults = ForcedSignals(Ignored);
  V.State = Variant::Prepared;
}

void Group::setUp(Variant &V) {
  prepare(V);
  Memory->give(V);
  Memory->bind(V);
  tellIds(V);
  if (V.isLeader())
    hintAtInheritedDescriptors(V);
  tellStandAside(V);
  V.Process.finish(0);
  V.State = Variant::Running;
  V.BlockedSignals = V.Process.signalMask();
}

void Group::endLineup() {
  if (Starting)
    Starting->disband();
  Starting.reset();
}

/// A runtime that finds the address space unfit changes the personality or the
/// stack limit, and executes the program again before it has done anything.
void Group::restartProgram(Variant &V) {
  endLineup();
  V.Process.setArgument(0, V.stage("/proc/self/exe"));
  if (V.isLeader())
    return executeProgram();
  V.Process.resumeToResult();
  V.State = Variant::BeforeExec;
  Memory->forget(V);
  setUp(V);
  proceed(V);
}

} // namespace mvx::monitor
