//===- Hosts.cpp - All the deputies of one run ----------------------------===//

#include "runtime/monitor/remote/Hosts.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Waiter.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// The ordering code never knocks, so even an idle monitor has to look.
constexpr auto BusyPause = 1ms, IdlePause = 100ms, QuietUntilIdle = 4ms;

Hosts::Hosts(const RemoteSettings &Settings, std::optional<Seconds> Timeout)
    : Settings(Settings),
      Patience(Timeout > 0s ? std::clamp<Seconds>(*Timeout, 2s, 24h) : 10s) {}

Host &Hosts::add(unsigned Variant, Carrier Through) {
  shareWaiting(std::bind_front(&Hosts::await, this));
  setFarReader([this](pid_t Id, const std::string &Name) {
    Host *There = find(Id);
    return There ? There->describe(Id, Name) : "";
  });
  All[Variant] = std::make_unique<Host>(Variant, std::move(Through), Patience);
  return *All[Variant];
}

void Hosts::connect(pid_t Leader) {
  // A deputy is most patient before it has first heard from the monitor.
  std::map<unsigned, Carrier> Reached;
  for (const auto &[Variant, Command] : Settings.Commands)
    Reached[Variant] = Carrier::reach(Command, Leader);
  for (auto &[Variant, Through] : Reached) {
    Host &Added = add(Variant, std::move(Through));
    for (const std::string &Path : Settings.CommonPaths)
      Added.Files.Common.compare(Path, Added.Line);
  }
}

Host *Hosts::choose(unsigned Variant, arch::Abi Which) {
  if (!Settings.Commands.contains(Variant) &&
      std::ranges::count(arch::Abis, Which))
    return nullptr;
  return All.contains(Variant) ? All[Variant].get()
                               : &add(Variant, Carrier::startHere());
}

Host *Hosts::find(pid_t Id) const {
  auto Found = All.find(variantOf(Id));
  return Found == All.end() ? nullptr : Found->second.get();
}

void Hosts::close() {
  for (auto &[Variant, Next] : All)
    Next->Line.close();
}

void Hosts::setWatching(bool Is) {
  LastNews = Clock::now();
  if (std::exchange(IsWatching, Is) == Is)
    return;
  for (auto &[Variant, Next] : All)
    for (auto [Id, Each] : Next->Twins)
      Each->setWatched(Is);
}

bool Hosts::await(int Fd, bool MayBlock) {
  // The last look comes after the leader has been told.
  if (IsWatching && Clock::now() - LastNews > QuietUntilIdle)
    setWatching(false);
  std::vector<pollfd> Watched;
  for (auto &[Variant, Next] : All) {
    Next->settle();
    if (Next->hasMoved())
      wake();
    Next->Line.watch(Watched);
    ++Next->Epoch;
  }
  Watched.push_back({Fd, POLLIN, 0});
  if (!link::awaitAny(Watched, !MayBlock    ? 0ms
                               : IsWatching ? BusyPause
                                            : IdlePause))
    return false;
  const pollfd *Own = Watched.data();
  for (auto &[Variant, Next] : All)
    Next->Line.serve(std::exchange(Own, Own + Dialogue::WatchedCount));
  return true;
}

} // namespace mvx::monitor
