//===- Rules.cpp - From the table's rows to the agent's rules -------------===//

#include "runtime/agent/Events.h"
#include "runtime/monitor/local/CallTimeout.h"
#include "runtime/monitor/local/Channels.h"
#include "runtime/monitor/local/fast/FastPath.h"
#include "runtime/syscalls/Shape.h"

#include <cstring>

namespace mvx::monitor {

using namespace syscalls;
using agent::Amount;
using agent::FileEffect;
using agent::Form;
using agent::Operand;
using agent::Pace;
using agent::Rule;
using agent::Traffic;

static Form formOf(const Argument &Arg, Abi Which) {
  switch (Arg.What) {
  case Kind::None:
  case Kind::Address:
  case Kind::OpenMode: // The agent opens only to read.
    return Form::Ignored;
  case Kind::Int:
  case Kind::Flags:
  case Kind::Fd:
  case Kind::DirFd:
  case Kind::OpenFlags:
    return Form::Int;
  case Kind::Long:
  case Kind::Size:
  case Kind::Wide:
    return Form::Word;
  case Kind::Milliseconds:
    return Form::Milliseconds;
  case Kind::ResultCopy:
    return Form::ResultCopy;
  case Kind::Path:
    return Form::Path;
  case Kind::Vector:
    return Form::Vector;
  case Kind::Message:
    return Form::Message;
  // The agent compares an address's padding too. The monitor then knows better.
  case Kind::SocketAddress:
    return Form::Array;
  case Kind::Buffer:
    if (Shape::get(Arg.Fields, Which).cookie())
      return Arg.isInput() ? Form::Event : Form::Events;
    return Form::Array;
  default:
    return Form::Null;
  }
}

static Amount amountOf(const Row &Entry, const Argument &Arg) {
  switch (Arg.Length) {
  case Count::One:
    return Amount::One;
  case Count::Argument:
    return Amount::Argument;
  case Count::Result:
    return Amount::Result;
  case Count::Pointer:
    return Amount::Pointer;
  default:
    fail(std::string("the agent cannot measure an argument of ") + Entry.Name);
  }
}

static Pace paceOf(const Row &Entry, Lockstep Mode) {
  if (!Entry.isFrequent())
    return Pace::Decline;
  if (Entry.How == Handling::Identity)
    return std::strcmp(Entry.Name, "getpid") == 0 ? Pace::ProcessId
                                                  : Pace::ThreadId;
  if (Entry.has(Query) || (Entry.has(Input) && Mode == Lockstep::Selective))
    return Pace::RunAhead;
  bool IsReading = Entry.has(Input) && Entry.has(Contents);
  return IsReading || Entry.has(Closes) ? Pace::RunAheadIfPrivate : Pace::Wait;
}

static FileEffect effectOf(const Row &Entry) {
  if (Entry.has(Opens))
    return Entry.has(Query) ? FileEffect::OpensFolder : FileEffect::OpensFile;
  if (Entry.has(Copies))
    return FileEffect::Copies;
  if (Entry.has(Describes))
    return FileEffect::Describes;
  if (Entry.has(Locks))
    return FileEffect::Locks;
  if (Entry.has(Closes))
    return FileEffect::Closes;
  return Entry.has(Alters) ? FileEffect::Alters : FileEffect::None;
}

static Traffic trafficOf(const Row &Entry) {
  auto Has = [&](Kind What) { return Entry.find(What) >= 0; };
  if (Entry.has(Query))
    return Has(Kind::Fd) || Has(Kind::Path) ? Traffic::Query
                                            : Traffic::QuickQuery;
  if (Entry.has(Input) && findSource(Entry) == 0)
    return Traffic::Receives;
  if (Entry.has(Sends) && !Has(Kind::SocketAddress))
    return findSource(Entry) < 0 ? Traffic::Sends : Traffic::SendsFile;
  if (Entry.has(MakesSocket))
    return Traffic::Accepts;
  return Entry.has(Tunes) || Entry.Name == std::string_view("getsockopt")
             ? Traffic::Tunes
             : Traffic::Other;
}

static void summarize(Rule &Made) {
  Made.Timeout = Made.Event = Made.Events = -1;
  for (int16_t I = 0; I != agent::RegisterCount; ++I) {
    Form What = Made.Operands[I].What;
    if (What == Form::Word)
      Made.Masks[I] = UINT64_MAX;
    else if (What == Form::Int || What == Form::Milliseconds)
      Made.Masks[I] = UINT32_MAX;
    else if (What != Form::Ignored)
      Made.Pointers |= 1 << I;
    Made.Outputs |= Made.Operands[I].IsWritten << I;
    if (What == Form::Milliseconds)
      Made.Timeout = I;
    if (What == Form::Event)
      Made.Event = I;
    if (What == Form::Events)
      Made.Events = I;
  }
}

static Rule ruleFor(const Row &Entry, Abi Which, Lockstep Mode) {
  Rule Made = {};
  for (unsigned I = 0; I != Entry.Conditions.size(); ++I) {
    const Condition &Test = Entry.Conditions[I];
    Made.Conditions[I] = {Test.Mask, Test.Value, Test.Index};
  }
  Made.Row = &Entry - allRows().data();
  Made.How = paceOf(Entry, Mode);
  Made.Effect = effectOf(Entry);
  Made.Use = trafficOf(Entry);
  Made.Flags = std::max(Entry.find(Kind::Flags), 0);
  Made.Source = findSource(Entry) + 1;
  Made.IsFinal = Entry.has(Closes);
  if (Made.How == Pace::Decline)
    return Made;

  auto WidthOf = [&](const Argument &Arg) {
    return Arg.What == Kind::Wide && wordSize(Which) == 4 ? 2 : 1;
  };
  std::array<uint8_t, MaxArguments> RegisterOf = {};
  for (unsigned I = 1; I != MaxArguments; ++I)
    RegisterOf[I] = RegisterOf[I - 1] + WidthOf(Entry.Args[I - 1]);
  for (unsigned I = 0; I != MaxArguments && RegisterOf[I] < MaxArguments; ++I) {
    const Argument &Arg = Entry.Args[I];
    const Shape &Element = Shape::get(Arg.Fields, Which);
    Operand Next{formOf(Arg, Which),
                 amountOf(Entry, Arg),
                 RegisterOf[Arg.From],
                 Arg.isInput(),
                 Arg.Flow != Direction::In || Arg.What == Kind::ResultCopy,
                 uint16_t(Element.size()),
                 Element.comparedBytes()};
    Next.IsRead &= Arg.What != Kind::ResultCopy;
    for (int Part = 0; Part != WidthOf(Arg); ++Part)
      Made.Operands[RegisterOf[I] + Part] = Next;
  }
  summarize(Made);
  if (CallTimeout::mayApplyTo(Entry))
    Made.Timeout = agent::OnDescriptor;
  return Made;
}

/// Whether the ring has the same bytes for a call of this row in both ABIs.
static bool isAlike(const Row &Entry, Abi One, Abi Other) {
  if (Entry.Request && Entry.Request == std::string_view("F_GETFL"))
    return false;
  return std::ranges::all_of(Entry.Args, [&](const Argument &Arg) {
    if (Arg.What == Kind::Vector || Arg.What == Kind::Message ||
        Arg.What == Kind::Wide)
      return wordSize(One) == wordSize(Other);
    return Arg.What != Kind::OpenFlags &&
           Shape::get(Arg.Fields, One) == Shape::get(Arg.Fields, Other);
  });
}

/// A rule is needed for each frequent row, and for the rows that hide it.
static std::vector<Rule> rulesFor(Abi Which, Lockstep Mode,
                                  agent::RuleIndex &Index) {
  // Going backwards, each is put in front of those of its number.
  std::vector<Rule> Rules(1);
  for (auto Entry = allRows().rbegin(); Entry != allRows().rend(); ++Entry) {
    int Number = Entry->number(Which);
    if (Number == NoNumber || (!Entry->isFrequent() && !Index.First[Number]))
      continue;
    Rule &Made = Rules.emplace_back(ruleFor(*Entry, Which, Mode));
    Made.Leaders = Rules.size() - 1;
    Made.Next = std::exchange(Index.First[Number], Made.Leaders);
  }
  return Rules;
}

std::string compileRules(Abi Which, Lockstep Mode, Abi Leaders) {
  agent::RuleIndex Index = {}, Unused = {};
  std::vector<Rule> Rules = rulesFor(Which, Mode, Index);
  if (Leaders != Which) {
    std::vector<Rule> Theirs = rulesFor(Leaders, Mode, Unused);
    for (Rule &Own : Rules) {
      auto Same = std::ranges::find(Theirs.begin() + 1, Theirs.end(), Own.Row,
                                    &Rule::Row);
      if (Same != Theirs.end() && isAlike(allRows()[Own.Row], Which, Leaders))
        Own.Leaders = Same->Leaders;
      else
        Own.How = Pace::Decline;
    }
  }
  std::string Bytes(bytesOf(Index));
  for (const Rule &Next : Rules)
    Bytes += bytesOf(Next);
  return Bytes;
}

} // namespace mvx::monitor
