//===- Render.cpp - An incident as text and as JSON -----------------------===//

#include "runtime/monitor/report/Render.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <chrono>
#include <cstdio>

namespace mvx::monitor {

using std::to_string;

static std::string describe(const Incident::Difference &Found) {
  std::string Text = "mvx: argument " + to_string(Found.Argument);
  if (!Found.Part.empty())
    Text += " (" + Found.Part + ')';
  Text += " differs";
  if (Found.Offset)
    Text += " at byte " + to_string(*Found.Offset);
  Text += ":\n";
  for (const Incident::Quotation &Value : Found.Values)
    Text +=
        "mvx:   variant " + to_string(Value.Index) + ": " + Value.Text + '\n';
  return Text;
}

static std::string describe(const Incident::Listing &Code) {
  std::string Text = "mvx: that address is in " + Code.Place + "; " + Code.Way +
                     "\nmvx: the bytes there are:\n";
  for (const std::string &Line : Code.Instructions)
    Text += "mvx:   " + Line + '\n';
  return Text;
}

static std::string describe(const Incident::Frame &Where) {
  using syscalls::hex;
  if (Where.Line)
    return Where.Function + ' ' + Where.File + ':' + to_string(Where.Line);
  if (Where.Module.empty())
    return Where.Function.empty() ? hex(Where.Address) : Where.Function;
  return Where.Function + (Where.Function.empty() ? "(" : " (") + Where.Module +
         '+' + hex(Where.Offset) + ')';
}

static std::string describeStack(const Incident::Standing &Member) {
  const auto &[Frames, IsComplete] = Member.Stack;
  if (Frames.empty())
    return "mvx: there is no backtrace of " + Member.Name + '\n';
  std::string Text = "mvx: backtrace of " + Member.Name +
                     (Member.HasRunOn ? ", which has run on since:\n" : ":\n");
  for (size_t I = 0; I != Frames.size(); ++I)
    Text += "mvx:   #" + to_string(I) + ' ' + describe(Frames[I]) + '\n';
  return IsComplete ? Text : Text + "mvx:   (not followed further)\n";
}

static std::string describePlace(const Incident &What) {
  std::string Text = "mvx: in process " + to_string(What.Pid);
  if (!What.Program.empty())
    Text += " (" + What.Program + ')';
  Text += ", thread " + to_string(What.Tid);
  if (!What.ThreadName.empty())
    Text += " (" + What.ThreadName + ')';
  Text += '\n';
  // The leader may have closed one since, and opened another file.
  bool IsLater = !What.Members.empty() && What.Members.front().HasRunOn;
  for (const Incident::Target &Aim : What.Targets)
    Text += "mvx: descriptor " + to_string(Aim.Number) +
            (IsLater ? " is now " : " is ") +
            (Aim.Text.empty() ? "closed" : Aim.Text) + '\n';
  for (const Incident::Standing &Next : What.Members)
    Text += describeStack(Next);
  return Text;
}

static std::string describe(const Incident::Cause &Found) {
  std::string Text = Found.IsLikely ? "mvx: likely" : "mvx: possible";
  Text += " cause: " + Found.Text + '\n';
  for (const std::string &Remedy : Found.Remedies)
    Text += "mvx:   remedy: " + Remedy + '\n';
  return Text;
}

std::string textOf(const Incident &What) {
  if (!What.isAlarm())
    return "mvx: error: " + What.Headline + '\n';
  std::string Text = "mvx: alarm: " + What.Headline + '\n';
  for (const Incident::Standing &Next : What.Members)
    Text += "mvx:   " + Next.Name + ' ' + Next.Description + '\n';
  if (What.Found)
    Text += describe(*What.Found);
  if (What.Code)
    Text += describe(*What.Code);
  for (const Incident::Quotation &Message : What.Messages) {
    if (&Message != What.Messages.data())
      Text += "mvx: " + What.Members[Message.Index].Name +
              " reports another error, which may have the same cause:\n";
    Text += Message.Text;
  }
  if (What.Pid)
    Text += describePlace(What);
  for (const Incident::Cause &Next : What.Causes)
    Text += describe(Next);
  for (const std::string &Note : What.Notes)
    Text += "mvx: " + Note + '\n';
  if (What.Next == Incident::GoesOnAlone)
    return Text + "mvx: PROTECTION IS OFF: because of --on-alarm=continue, the "
                  "program goes on with variant 0 alone, and nothing is "
                  "compared any more\n";
  Text += What.Next == Incident::EndsProcess
              ? "mvx: stopped the variants of this process"
              : "mvx: stopped all variants";
  return Text + (What.MayHaveActed ? "\n" : " before their next output\n");
}

std::string jsonString(std::string_view Text) {
  std::string Result = "\"";
  for (char Byte : Text) {
    if (Byte == '\n') {
      Result += "\\n";
      continue;
    }
    bool IsPrintable = Byte >= ' ' && Byte <= '~';
    for (char Next :
         IsPrintable ? std::string(1, Byte) : syscalls::escape({&Byte, 1})) {
      if (Next == '"' || Next == '\\')
        Result += '\\';
      Result += Next;
    }
  }
  return Result + '"';
}

namespace {
using Field = std::pair<const char *, std::string>;
} // namespace

static std::string object(std::initializer_list<Field> Fields) {
  std::string Text;
  for (const auto &[Name, Value] : Fields)
    Text += (Text.empty() ? "" : ", ") + jsonString(Name) + ": " + Value;
  return '{' + Text + '}';
}

template <class Element, class Function>
static std::string array(const std::vector<Element> &Elements,
                         Function Render) {
  std::string Text;
  for (const Element &Next : Elements)
    Text += (Text.empty() ? "" : ", ") + Render(Next);
  return '[' + Text + ']';
}

static std::string stringOrNull(const std::string &Text) {
  return Text.empty() ? "null" : jsonString(Text);
}

static std::string quotationJson(const Incident::Quotation &Quoted) {
  return object({{"variant", to_string(Quoted.Index)},
                 {"text", jsonString(Quoted.Text)}});
}

static std::string boolean(bool Value) { return Value ? "true" : "false"; }

/// An address is a string, since readers may keep numbers in 53 bits.
static std::string frameJson(const Incident::Frame &Where) {
  using syscalls::hex;
  return object(
      {{"address", jsonString(hex(Where.Address))},
       {"function", stringOrNull(Where.Function)},
       {"file", stringOrNull(Where.File)},
       {"line", Where.Line ? to_string(Where.Line) : "null"},
       {"module", stringOrNull(Where.Module)},
       {"offset",
        Where.Module.empty() ? "null" : jsonString(hex(Where.Offset))}});
}

static std::string targetJson(const Incident::Target &Aim) {
  return object(
      {{"number", to_string(Aim.Number)}, {"target", stringOrNull(Aim.Text)}});
}

static std::string causeJson(const Incident::Cause &Found) {
  static constexpr const char *KindNames[] = {"address",   "architecture",
                                              "generated", "rdrand",
                                              "race",      "uninitialized"};
  static_assert(std::size(KindNames) == Incident::Cause::Uninitialized + 1);
  return object({{"kind", jsonString(KindNames[Found.Kind])},
                 {"likely", boolean(Found.IsLikely)},
                 {"text", jsonString(Found.Text)},
                 {"remedies", array(Found.Remedies, jsonString)}});
}

static std::string memberJson(const Incident::Standing &Next) {
  return object({{"variant", to_string(Next.Index)},
                 {"name", jsonString(Next.Name)},
                 {"state", jsonString(Next.State)},
                 {"call", stringOrNull(Next.Call)},
                 {"description", jsonString(Next.Description)},
                 {"backtrace", array(Next.Stack.Frames, frameJson)},
                 {"backtrace_complete", boolean(Next.Stack.IsComplete)},
                 {"has_run_on", boolean(Next.HasRunOn)}});
}

static std::string differenceJson(const Incident &What) {
  const Incident::Difference &Found = *What.Found;
  bool IsAddress = std::ranges::count(What.Causes, Incident::Cause::Address,
                                      &Incident::Cause::Kind);
  return object({{"argument", to_string(Found.Argument)},
                 {"part", stringOrNull(Found.Part)},
                 {"offset", Found.Offset ? to_string(*Found.Offset) : "null"},
                 {"values", array(Found.Values, quotationJson)},
                 {"looks_like_address", boolean(IsAddress)}});
}

static std::string codeJson(const Incident::Listing &Code) {
  return object({{"variant", to_string(Code.Index)},
                 {"address", jsonString(syscalls::hex(Code.Address))},
                 {"place", jsonString(Code.Place)},
                 {"way", jsonString(Code.Way)},
                 {"instructions", array(Code.Instructions, jsonString)}});
}

/// gmtime would add time zones and scanf to every program.
static std::string timeNow() {
  using namespace std::chrono;
  auto Now = floor<seconds>(system_clock::now());
  year_month_day Date(floor<days>(Now));
  hh_mm_ss Time(Now - floor<days>(Now));
  char Text[64];
  std::snprintf(Text, sizeof(Text), "%04d-%02u-%02uT%02d:%02d:%02dZ",
                int(Date.year()), unsigned(Date.month()), unsigned(Date.day()),
                int(Time.hours().count()), int(Time.minutes().count()),
                int(Time.seconds().count()));
  return Text;
}

std::string jsonOf(const Incident &What) {
  static constexpr const char *KindNames[] = {
      "divergence", "sanitizer",    "crash",   "killed", "timeout",
      "bad-output", "foreign-code", "refusal", "failure"};
  static_assert(std::size(KindNames) == Incident::Failure + 1);
  static constexpr const char *ActionNames[] = {"stop", "process", "continue"};
  return object({{"kind", jsonString(KindNames[What.Kind])},
                 {"alarm", boolean(What.isAlarm())},
                 {"action", jsonString(ActionNames[What.Next])},
                 {"headline", jsonString(What.Headline)},
                 {"time", jsonString(timeNow())},
                 {"pid", What.Pid ? to_string(What.Pid) : "null"},
                 {"tid", What.Tid ? to_string(What.Tid) : "null"},
                 {"process", stringOrNull(What.Program)},
                 {"thread", stringOrNull(What.ThreadName)},
                 {"descriptors", array(What.Targets, targetJson)},
                 {"variants", array(What.Members, memberJson)},
                 {"difference", What.Found ? differenceJson(What) : "null"},
                 {"code", What.Code ? codeJson(*What.Code) : "null"},
                 {"sanitizer", array(What.Messages, quotationJson)},
                 {"causes", array(What.Causes, causeJson)},
                 {"text", jsonString(textOf(What))}});
}

} // namespace mvx::monitor
