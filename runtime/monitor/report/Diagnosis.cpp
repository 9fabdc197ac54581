//===- Diagnosis.cpp - Saying what went wrong -----------------------------===//

#include "runtime/monitor/report/Diagnosis.h"
#include "runtime/abi/agent.h"
#include "runtime/monitor/report/ForeignCode.h"
#include "runtime/monitor/report/Symbolize.h"
#include "runtime/syscalls/Compare.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstdio>
#include <set>

namespace mvx::monitor {

using namespace syscalls;

/// Whether it is about a fatal signal, rather than a check that failed.
static bool isCrashReport(std::string_view Message) {
  return Message.find("DEADLYSIGNAL") != Message.npos;
}

static std::string indent(const std::string &Prefix, std::string_view Text) {
  std::string Result;
  while (!Text.empty()) {
    size_t End = std::min(Text.find('\n'), Text.size());
    Result += Prefix + escape(Text.substr(0, End)) + '\n';
    Text.remove_prefix(std::min(End + 1, Text.size()));
  }
  return Result;
}

std::string describeNote(const Variant &V, std::string_view Message) {
  return indent("mvx: " + V.name() + ": ", Message);
}

static std::string describeFault(const Variant &V) {
  const Fault &Fatal = *V.LastFault;
  std::string Text = signalName(Fatal.Signal);
  Crash::KindType Kind = V.Asked.Fatal.Kind;
  if (Kind == Crash::Jump ||
      (Kind == Crash::Return && Fatal.Address == Fatal.Ip))
    return Text +
           (Kind == Crash::Jump ? " after a jump to " : " after a return to ") +
           hex(Fatal.Ip);
  if (Kind == Crash::Return)
    Text +=
        " on a return to " +
        hex(V.Process.fetchNumber({V.Process.sp()}, wordSize(V.Process.abi())));
  else if (Fatal.Signal == SIGSEGV || Fatal.Signal == SIGBUS)
    Text += Fatal.Address || Kind == Crash::NullAccess
                ? " at address " + hex(Fatal.Address)
                : " at a wild address";
  return Text + " in " + escape(describeCode(V, Fatal.Ip));
}

static std::string describeCall(const Variant &V) {
  if (!V.Made.Entry || V.Made.Entry->How != Handling::Meet)
    return "calls " + printCall(V.Asked.compared());
  return V.Made.Args[0] == MVX_MEET_RANDOM
             ? "has taken " + std::to_string(V.Made.Args[2]) +
                   " random bytes from a library"
             : "is at a lock or an atomic operation";
}

static std::string describeState(const Variant &V) {
  if (V.Foreign)
    return describeForeign(V);
  if (V.BadArgument)
    return "reports an error in argument " +
           std::to_string(*V.BadArgument + 1) + " of " + V.BadCall;
  if (V.IsReporting)
    return isCrashReport(V.Message) ? "reports a crash" : "reports an error";
  if (V.Process.end())
    return "was killed by " + signalName(V.Process.end()->SignalNumber);
  if (V.isAt(Request::Crashed))
    return "crashed with " + describeFault(V);
  std::string Text = V.isAt(Request::Call)      ? describeCall(V)
                     : V.isAt(Request::Counter) ? "reads the time stamp counter"
                     : V.isAt(Request::Atomic)
                         ? "changes shared memory atomically"
                         : "has made no further call";
  if (V.isAt(Request::Call) && V.Asked.IsForeign)
    Text += " through another architecture's interface";
  if (V.LastFault)
    Text += ", after " + signalName(V.LastFault->Signal) + " in " +
            escape(describeCode(V, V.LastFault->Ip));
  return Text;
}

static const char *nameOfState(const Variant &V) {
  if (V.IsReporting)
    return "reporting";
  if (V.Process.end())
    return "killed";
  return V.isAt(Request::Crashed)   ? "crashed"
         : V.isAt(Request::Call)    ? "call"
         : V.isAt(Request::Counter) ? "counter"
         : V.isAt(Request::Atomic)  ? "store"
                                    : "running";
}

Incident::Standing describeMember(const Variant &V) {
  return {V.Index,
          V.name(),
          nameOfState(V),
          describeState(V),
          V.isAt(Request::Call) ? callName(V.Asked.compared()) : "",
          V.HasRunAhead};
}

static Incident::Sample takeSample(const Variant &V, const Item &Part,
                                   uint64_t Offset) {
  if (Part.Form != Item::Data && Part.Form != Item::Text) {
    bool Exists = Offset < Part.Numbers.size();
    return {V.Index, Exists ? arch::encode(Part.Numbers[Offset], 8) : "", 0,
            true};
  }
  // Enough for an address in base 2. Words keep their alignment.
  constexpr uint64_t Reach = 64;
  uint64_t Start = (Offset - std::min(Offset, Reach)) / 8 * 8;
  return {V.Index, excerpt(Part, Start, 2 * Reach), Offset - Start};
}

static void noteDifference(Incident &What, const Variant &A, const Variant &B) {
  std::optional<Difference> Found =
      compare(A.Asked.compared(), B.Asked.compared());
  if (!Found || !Found->ItemIndex)
    return;
  const Item &InA = A.Asked.compared().Items[*Found->ItemIndex];
  const Item &InB = B.Asked.compared().Items[*Found->ItemIndex];
  bool AreBytes = InA.Form == InB.Form &&
                  (InA.Form == Item::Data || InA.Form == Item::Text);

  Incident::Difference Result{InA.Argument + 1U, InA.Part};
  if (AreBytes)
    Result.Offset = Found->Offset;
  for (auto [V, Part] : {std::pair(&A, &InA), std::pair(&B, &InB)}) {
    Result.Values.push_back(
        {V->Index, printItem(V->Asked.compared(), *Part, Found->Offset)});
    What.Samples.push_back(takeSample(*V, *Part, Found->Offset));
  }
  What.Found = Result;
}

/// The text from Start up to End, or nothing.
static std::string_view findPhrase(std::string_view Text,
                                   std::string_view Start,
                                   std::string_view End) {
  size_t At = Text.find(Start);
  if (At == Text.npos)
    return {};
  return Text.substr(At, Text.find(End, At + Start.size()) - At);
}

/// The address of a frame in the first stack of V's report, or 0.
static uint64_t frameOf(const Variant &V, unsigned Number) {
  std::string Label = '#' + std::to_string(Number) + ' ';
  size_t At = V.Message.find(Label);
  return At < V.Message.find("\n\n", V.Message.find("#0 "))
             ? std::strtoull(&V.Message[At + Label.size()], nullptr, 16)
             : 0;
}

/// The interceptor that has found V's error, if one has. It may have no name.
static std::optional<std::string> findInterceptor(const Variant &V) {
  // MSan names it, and leaves it out of the stack.
  constexpr std::string_view Mark = "Uninitialized bytes in ";
  if (std::string_view Phrase = findPhrase(V.Message, Mark, " ");
      !Phrase.empty())
    return std::string(Phrase.substr(Mark.size()));
  const RuntimeCode &Runtime = V.Home->Runtime;
  for (unsigned I = 0; Runtime.Whole.contains(frameOf(V, I)); ++I) {
    uint64_t Address = frameOf(V, I);
    if (MappedFile File;
        std::ranges::any_of(Runtime.Interceptors, [&](const Range &Code) {
          return Code.contains(Address);
        }))
      return interceptedAt(V.executable(File), Address - V.Home->Bias);
  }
  return std::nullopt;
}

/// Most interceptors check a function's memory only when it has returned. These
/// check first, or have no effect outside.
static bool isHarmless(std::string_view Function) {
  for (const char *Start :
       {"mem", "str", "wcs", "wmem", "bc", "bzero", "ato", "malloc", "calloc",
        "realloc", "puts", "fputs", "__msan_"})
    if (Function.starts_with(Start))
      return true;
  return Function.ends_with("free") || Function.ends_with("printf");
}

static void noteLateChecks(Incident &What, const Variant &V) {
  if (V.BadArgument || isCrashReport(V.Message))
    return;
  std::optional<std::string> Function = findInterceptor(V);
  if (!Function || isHarmless(*Function))
    return;
  What.Notes = {"the sanitizer may have checked " +
                (Function->empty() ? "this function" : escape(*Function)) +
                " only after it had run, and had its effect"};
  What.MayHaveActed = true;
}

/// One variant for each kind of report. Checks in the program come before the
/// interceptors, which all variants have, and which therefore also catch what
/// follows from an earlier error. Crashes count only if there is nothing else.
static std::vector<const Variant *> chooseReports(const Variants &Members) {
  enum RankKind { Check, Interceptor, Crash, Unfinished };
  auto Rank = [](const Variant *V) {
    if (!V->isAt(Request::Reported))
      return Unfinished;
    if (isCrashReport(V->Message))
      return Crash;
    return V->BadArgument || V->Home->Runtime.Whole.contains(frameOf(*V, 0))
               ? Interceptor
               : Check;
  };
  std::vector<const Variant *> Chosen;
  for (const Variant &V : Members)
    if (V.IsReporting)
      Chosen.push_back(&V);
  std::ranges::sort(Chosen, {}, [&](const Variant *V) {
    return std::pair(Rank(V), V->Index);
  });

  std::set<std::array<std::string_view, 4>> Seen[Unfinished + 1];
  const Variant *Best = Chosen.empty() ? nullptr : Chosen[0];
  std::erase_if(Chosen, [&](const Variant *V) {
    std::string_view Text = V->Message;
    bool IsNew = Seen[Rank(V)]
                     .insert({findPhrase(Text, "Sanitizer: ", " "),
                              findPhrase(Text, "READ of", " at"),
                              findPhrase(Text, "WRITE of", " at"),
                              findPhrase(Text, "SUMMARY: Undefined", "\n")})
                     .second;
    return V != Best && (!IsNew || Rank(V) >= Crash);
  });
  return Chosen;
}

static void noteBadOutput(Incident &What, const Variant &V, unsigned Argument) {
  What.Headline =
      V.name() + " cannot take the results of " + printCall(V.Asked.Reduced);
  Incident::Standing &Leader = What.Members.front();
  Leader.State = "call";
  Leader.Description = "has executed this call";
  Leader.Call = callName(V.Asked.Reduced);
  // Its agent does not wait for the followers to take the results.
  Leader.HasRunOn = V.BadOutput.has_value();
  What.Notes = {"argument " + std::to_string(Argument + 1) +
                " points to writable memory in variant 0, but not in this "
                "variant"};
}

Incident describeAlarm(const Variants &Members, Blame Why, Seconds Waited) {
  const Variant &Leader = Members.front(), &Culprit = Members[Why.Who];
  Incident What{Why.Kind, "the variants make different calls"};
  for (const Variant &V : Members)
    What.Members.push_back(describeMember(V));
  if (Why.Kind == Incident::Sanitizer) {
    std::vector<const Variant *> Reporters = chooseReports(Members);
    What.Headline = (Reporters[0]->Message.starts_with("heap error: ")
                         ? "the allocator found an error in "
                         : "a sanitizer found an error in ") +
                    Reporters[0]->name();
    for (const Variant *V : Reporters) {
      What.Messages.push_back(
          {V->Index, indent("", symbolizeMessage(*V, V->Message))});
      noteLateChecks(What, *V);
    }
  } else if (Why.Kind == Incident::BadOutput) {
    noteBadOutput(What, Culprit, Why.Argument);
  } else if (Why.Kind == Incident::Foreign) {
    noteForeignCode(What, Culprit);
  } else if (Why.Kind == Incident::Killed) {
    What.Headline = Culprit.name() + " was killed";
  } else if (Why.Kind == Incident::Crash) {
    What.Headline = Culprit.name() + " crashed with " +
                    signalName(Culprit.Asked.Fatal.Signal) +
                    ", and another variant did not crash alike";
  } else if (Why.Kind == Incident::Timeout) {
    char Time[32];
    std::snprintf(Time, sizeof(Time), "%.1f", Waited.count());
    What.Headline = Culprit.name() + " did not arrive within " + Time +
                    " seconds (see --timeout)";
  } else if (Why.Who && Leader.isAt(Request::Call) &&
             Culprit.isAt(Request::Call)) {
    if (std::string Name = callName(Leader.Asked.compared());
        Name == callName(Culprit.Asked.compared()))
      What.Headline = "the variants disagree on " + Name;
    noteDifference(What, Leader, Culprit);
  }
  if (Leader.HasRunAhead)
    What.Notes.emplace_back(
        Leader.Made.Entry->has(syscalls::Sends)
            ? "variant 0 had run on, but the output of this call was held, and "
              "has not been sent"
            : "variant 0 had already executed this call, which is no output, "
              "and perhaps more such calls");
  return What;
}

} // namespace mvx::monitor
