//===- Incident.cpp - Why the monitor stopped a program -------------------===//

#include "runtime/monitor/Incident.h"
#include "runtime/monitor/Support.h"
#include "runtime/syscalls/Print.h"

#include <ctime>

namespace mvx::monitor {

using std::to_string;

int Incident::status() const { return isAlarm() ? AlarmStatus : FailureStatus; }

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
  if (Found.LooksLikeAddress)
    Text += "mvx: this looks like an address, and addresses differ between "
            "variants\n";
  return Text;
}

std::string Incident::text() const {
  if (!isAlarm())
    return "mvx: error: " + Headline + '\n';
  std::string Text = "mvx: alarm: " + Headline + '\n';
  for (const Member &Next : Members)
    Text += "mvx:   " + Next.Name + ' ' + Next.Description + '\n';
  if (Found)
    Text += describe(*Found);
  for (const Quotation &Message : Messages) {
    if (&Message != Messages.data())
      Text += "mvx: " + Members[Message.Index].Name +
              " reports another error, which may have the same cause:\n";
    Text += Message.Text;
  }
  for (const std::string &Note : Notes)
    Text += "mvx: " + Note + '\n';
  return Text + (MayHaveActed
                     ? "mvx: stopped all variants\n"
                     : "mvx: stopped all variants before their next output\n");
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

static std::string memberJson(const Incident::Member &Next) {
  return object({{"variant", to_string(Next.Index)},
                 {"name", jsonString(Next.Name)},
                 {"state", jsonString(Next.State)},
                 {"call", stringOrNull(Next.Call)},
                 {"description", jsonString(Next.Description)}});
}

static std::string differenceJson(const Incident::Difference &Found) {
  return object(
      {{"argument", to_string(Found.Argument)},
       {"part", stringOrNull(Found.Part)},
       {"offset", Found.Offset ? to_string(*Found.Offset) : "null"},
       {"values", array(Found.Values, quotationJson)},
       {"looks_like_address", Found.LooksLikeAddress ? "true" : "false"}});
}

static std::string timeNow() {
  time_t Now = time(nullptr);
  tm Parts;
  char Text[32];
  return {Text, strftime(Text, sizeof(Text), "%FT%TZ", gmtime_r(&Now, &Parts))};
}

std::string Incident::json() const {
  static constexpr const char *KindNames[] = {
      "divergence", "sanitizer",  "crash",   "killed",
      "timeout",    "bad-output", "refusal", "failure"};
  static_assert(std::size(KindNames) == Failure + 1);
  return object({{"kind", jsonString(KindNames[Kind])},
                 {"alarm", isAlarm() ? "true" : "false"},
                 {"headline", jsonString(Headline)},
                 {"time", jsonString(timeNow())},
                 {"pid", Pid ? to_string(Pid) : "null"},
                 {"tid", Tid ? to_string(Tid) : "null"},
                 {"variants", array(Members, memberJson)},
                 {"difference", Found ? differenceJson(*Found) : "null"},
                 {"sanitizer", array(Messages, quotationJson)},
                 {"text", jsonString(text())}});
}

} // namespace mvx::monitor
