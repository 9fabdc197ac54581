//===- Epilogue.cpp - The followers' last word on a process ---------------===//

#include "runtime/monitor/local/Epilogue.h"
#include "runtime/monitor/local/Group.h"
#include "runtime/monitor/local/shared/SharedMemory.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

Epilogue::Epilogue(Group &Closer) : Closer(Closer), Process(*Closer.Owner) {
  // The longer they have run, the further apart they may be.
  Seconds Grace =
      std::min<Seconds>(50ms + Closer.Leader.Process.processorTime() / 2, 1s);
  for (const Variant &V : Closer.Members)
    Limits.push_back(V.Process.processorTime() + Grace);
  for (Group *Thread : Process.Threads) {
    Thread->hold();
    if (!Thread->Leader.isPresent())
      Thread->Leader.Process.interrupt();
  }
}

bool Epilogue::followersAreDone() const {
  auto IsDone = [&](const Variant &V) {
    if (V.Process.end() || V.hasArrived() || V.State == Variant::Paused)
      return true;
    return !V.IsReporting && (V.Process.processorTime() >= Limits[V.Index] ||
                              isSleeping(V.Process.pid()));
  };
  return std::ranges::all_of(Process.Threads, [&](const Group *Thread) {
    return std::all_of(Thread->Members.begin() + 1, Thread->Members.end(),
                       IsDone);
  });
}

bool Epilogue::isOver() {
  constexpr auto ReviewInterval = 2ms;
  constexpr auto Longest = 10s;
  NextReview = Clock::now() + ReviewInterval;
  if (NextReview - Start > Longest)
    return true;
  bool HasStores = Process.Shared && Process.Shared->isActive();
  // In vfork, a thread stands still by itself.
  if (HasStores && std::ranges::any_of(Process.Threads, [](const Group *Next) {
        const Variant &Leader = Next->Leader;
        return !Leader.Process.end() && Leader.State != Variant::Cloning &&
               !Leader.isPresent();
      }))
    return false;

  // After exit, other threads would soon meet what it has torn down.
  bool HasChecks = Closer.Leader.Process.end() &&
                   std::ranges::any_of(Closer.Members, [](const Variant &V) {
                     return V.Home->Runtime.Whole.End;
                   });
  bool IsInDoubt =
      HasChecks || (HasStores && Process.Shared->findDispute(Closer.Members));
  return !IsInDoubt || followersAreDone();
}

Group *Epilogue::findObjection() const {
  for (Group *Thread : Process.Threads)
    for (const Variant &V : Thread->Members)
      if (V.IsReporting ||
          (V.isAt(Request::Crashed) && !Thread->Leader.isAt(Request::Crashed)))
        return Thread;
  return nullptr;
}

} // namespace mvx::monitor
