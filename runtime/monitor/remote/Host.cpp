//===- Host.cpp - A deputy as a platform ----------------------------------===//

#include "runtime/monitor/remote/Host.h"
#include "runtime/monitor/os/ProcFs.h"
#include "runtime/monitor/trace/Waiter.h"

#include <sys/wait.h>

namespace mvx::monitor {

using namespace link;

/// A thread that is resumed may stop, and make another, and both may end. And
/// all may end at once.
constexpr uint32_t EventsPerResume = 4, MostCredit = 1 << 17;

Host::Host(unsigned Variant, Carrier Through, Seconds Patience)
    : Line(Variant, std::move(Through), Patience), Variant(Variant),
      Credit(MostCredit) {
  Line.on(Halted, std::bind_front(&Host::onHalt, this));
  Line.on(Advanced, [this](MemoryId Id, const Standing &Now) {
    if (auto Found = Twins.find(Id); Found != Twins.end())
      Found->second->receive(Now);
  });
}

void Host::onHalt(Halt Told) {
  pid_t &Id = Told.What.Pid;
  if (Id <= 0 || Id != ownId(Id) ||
      unsigned(Told.Call.CallAbi) >= arch::AllAbis.size() || !Credit--)
    Line.lose("it sent an impossible stop");
  Id = farId(Variant, Id);
  Told.Other = farId(Variant, ownId(Told.Other));
  if (WIFSTOPPED(Told.What.Status))
    Halts[Id] = {Told};
  else
    Halts.erase(Id);
  addEvent(Told.What);
}

Host::Stopped *Host::findStopped(pid_t Thread) {
  auto Found = Halts.find(Thread);
  return Found == Halts.end() ? nullptr : &Found->second;
}

const Halt &Host::stateOf(pid_t Thread) {
  static const Halt Running = {.What = {}, .Call = {.Number = arch::NoCall}};
  // The caller may be waiting for it to stop.
  if (!findStopped(Thread))
    Line.exchange();
  const Halt *Found = findStopped(Thread);
  return Found ? *Found : Running;
}

void Host::settle() {
  for (auto [Id, Next] : Twins)
    HasMoved |= Next->push();
}

pid_t Host::spawn(const Launch &Settings,
                  const std::vector<sock_filter> &Filter,
                  const Strings &Arguments, const Strings &Environment) {
  return farId(Variant, ownId(Line.ask(Spawn, Settings, Filter, Arguments,
                                       Environment)));
}

void Host::resume(pid_t Thread, Resumption How, int Signal) {
  auto Entry = Halts.extract(Thread);
  if (!Entry)
    return;
  settle();
  if (Entry.mapped().HasNewRegisters)
    Line.tell(SetRegisters, ownId(Thread), Entry.mapped().Values);
  Line.tell(Resume, ownId(Thread), How, Signal);
  Credit = std::min(Credit + EventsPerResume, MostCredit);
  HasMoved = true;
  ++Epoch;
}

void Host::interrupt(pid_t Thread) { Line.tell(Interrupt, ownId(Thread)); }

void Host::send(pid_t Process, pid_t Thread, int Number) {
  if (Number == SIGKILL)
    Halts.erase(Thread);
  Line.tell(Signal, ownId(Process), ownId(Thread), Number);
}

void Host::setRegisters(pid_t Thread, const arch::Registers &Values) {
  if (Stopped *Found = findStopped(Thread); Found && Values.mode()) {
    Found->Values = Values;
    Found->HasNewRegisters = true;
  }
}

void Host::setSignalMask(pid_t Thread, uint64_t Mask) {
  if (Stopped *Found = findStopped(Thread)) {
    Found->Mask = Mask & ~(signalBit(SIGKILL) | signalBit(SIGSTOP));
    Line.tell(SetMask, ownId(Thread), Mask);
  }
}

void Host::setSignalInfo(pid_t Thread, const siginfo_t &Info) {
  if (Stopped *Found = findStopped(Thread))
    Line.tell(SetInfo, ownId(Thread), Found->Info = Info);
}

bool Host::setAgentSegment(pid_t Thread, arch::Registers &At, uint64_t Base) {
  At = Line.ask(SetSegment, ownId(Thread), At, Base);
  return true;
}

/// The monitor reads tables word by word, and each question is a round trip. So
/// pages are kept until it waits, or sends anything but such a question.
const std::string &Host::pageAt(pid_t Thread, uint64_t Start) {
  if (PagesAsOf != std::pair(Epoch, Line.Told))
    Pages.clear();
  auto [Entry, IsNew] = Pages.try_emplace({Thread, Start});
  if (IsNew)
    Entry->second = Line.ask(Read, ownId(Thread), Start, PageSize);
  PagesAsOf = {Epoch, Line.Told};
  return Entry->second;
}

size_t Host::read(pid_t Thread, uint64_t From, char *To, size_t Size) {
  settle();
  if (uint64_t Within = From % PageSize;
      Size <= PageSize - Within && findStopped(Thread)) {
    const std::string &Page = pageAt(Thread, From - Within);
    return Page.size() == PageSize ? Page.copy(To, Size, Within) : 0;
  }
  size_t Done = 0;
  for (size_t Got = MaxChunk; Got == MaxChunk && Done != Size; Done += Got) {
    uint32_t Wanted = std::min<size_t>(Size - Done, MaxChunk);
    Got = Line.ask(Read, ownId(Thread), From + Done, Wanted)
              .copy(To + Done, Wanted);
  }
  return Done;
}

size_t Host::write(pid_t Thread, uint64_t To, std::string_view Bytes) {
  settle();
  ++Epoch;
  size_t Done = 0;
  for (size_t Put = MaxChunk; Put == MaxChunk && Done != Bytes.size();
       Done += Put) {
    std::string_view Part = Bytes.substr(Done, MaxChunk);
    auto [Pieces, Literals] = Files.Common.split(Part);
    Put = std::min<size_t>(
        Line.ask(Write, ownId(Thread), To + Done, Pieces, Literals),
        Part.size());
  }
  return Done;
}

void Host::patch(pid_t Thread, uint64_t At, std::string_view Code) {
  for (size_t Done = 0; Done < Code.size(); Done += MaxChunk)
    Line.tell(Patch, ownId(Thread), At + Done, Code.substr(Done, MaxChunk));
}

Seconds Host::processorTime(pid_t Process) {
  return Seconds(Line.ask(Time, ownId(Process)));
}

std::string Host::describe(pid_t Thread, const std::string &Name) {
  settle();
  std::string Text = Line.ask(Describe, ownId(Thread), Name);
  return Name == "maps" || Name == "smaps" ? Files.restoreNames(Text) : Text;
}

} // namespace mvx::monitor
