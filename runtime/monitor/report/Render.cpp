//===- Render.cpp - An incident as text and as JSON -----------------------===//

#include "runtime/monitor/report/Render.h"
#include "runtime/syscalls/Print.h"

#include <ctime>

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
  if (Found.LooksLikeAddress)
    Text += "mvx: this looks like an address, and addresses differ between "
            "variants\n";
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
  for (const Incident::Quotation &Message : What.Messages) {
    if (&Message != What.Messages.data())
      Text += "mvx: " + What.Members[Message.Index].Name +
              " reports another error, which may have the same cause:\n";
    Text += Message.Text;
  }
  for (const std::string &Note : What.Notes)
    Text += "mvx: " + Note + '\n';
  return Text + (What.MayHaveActed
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

static std::string memberJson(const Incident::Standing &Next) {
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

std::string jsonOf(const Incident &What) {
  static constexpr const char *KindNames[] = {
      "divergence", "sanitizer",  "crash",   "killed",
      "timeout",    "bad-output", "refusal", "failure"};
  static_assert(std::size(KindNames) == Incident::Failure + 1);
  return object(
      {{"kind", jsonString(KindNames[What.Kind])},
       {"alarm", What.isAlarm() ? "true" : "false"},
       {"headline", jsonString(What.Headline)},
       {"time", jsonString(timeNow())},
       {"pid", What.Pid ? to_string(What.Pid) : "null"},
       {"tid", What.Tid ? to_string(What.Tid) : "null"},
       {"variants", array(What.Members, memberJson)},
       {"difference", What.Found ? differenceJson(*What.Found) : "null"},
       {"sanitizer", array(What.Messages, quotationJson)},
       {"text", jsonString(textOf(What))}});
}

} // namespace mvx::monitor
