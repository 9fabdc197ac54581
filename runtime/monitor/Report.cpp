//===- Report.cpp - Judging variants, and saying what went wrong ----------===//
//
// Looks at stopped variants, and puts what it finds into an Incident.
//
//===----------------------------------------------------------------------===//

#include "runtime/monitor/Report.h"
#include "runtime/monitor/Symbolize.h"
#include "runtime/syscalls/Compare.h"
#include "runtime/syscalls/Print.h"

#include <algorithm>
#include <cstdio>
#include <set>

namespace mvx::monitor {

using namespace syscalls;

namespace {
/// What can be told of a crash without comparing addresses.
enum class CrashKind { Access, NullAccess, Jump, Return };
} // namespace

static CrashKind kindOfCrash(const Variant &V) {
  constexpr uint64_t NullArea = 64 << 10;
  const Fault &Crash = *V.LastFault;
  if (Crash.Signal != SIGSEGV && Crash.Signal != SIGBUS)
    return CrashKind::Access;
  if (Crash.Address == Crash.Ip) {
    // A return leaves its target below SP, and a call its origin at SP.
    unsigned Word = wordSize(V.Process.abi());
    uint64_t Sp = V.Process.sp();
    bool IsNullCall =
        !Crash.Ip &&
        !V.Process.fetch({V.Process.fetchNumber({Sp}, Word)}, 1).empty();
    return !IsNullCall && V.Process.fetchNumber({Sp - Word}, Word) == Crash.Ip
               ? CrashKind::Return
               : CrashKind::Jump;
  }
  if (V.Process.fetch({Crash.Ip}, 1) == "\xc3")
    return CrashKind::Return;
  // The kernel gives no address for one that is not canonical.
  bool HasAddress = V.Process.signalInfo().si_code != SI_KERNEL;
  return HasAddress && Crash.Address < NullArea ? CrashKind::NullAccess
                                                : CrashKind::Access;
}

/// The function that made a wild access, if the executable names it. A stack
/// can run out in any function.
static std::string culprit(const Variant &V) {
  constexpr uint64_t NearStack = 1 << 20;
  if (V.LastFault->Address - V.Process.sp() + NearStack < 2 * NearStack)
    return "";
  MappedFile File;
  return functionAt(V.executable(File), V.LastFault->Ip - V.Home->Bias);
}

/// An overflow can kill both stack directions with the same signal, each
/// through a victim of its own. That must not pass for an ordinary crash.
static bool crashedAlike(const Variant &A, const Variant &B) {
  CrashKind Kind = kindOfCrash(A);
  if (A.LastFault->Signal != B.LastFault->Signal || Kind != kindOfCrash(B))
    return false;
  if (MappedFile OfA, OfB; Kind == CrashKind::Return)
    return A.executable(OfA) == B.executable(OfB);
  if (Kind != CrashKind::Access || A.LastFault->Signal != SIGSEGV ||
      !A.Source.Manifest)
    return true;
  std::string InA = culprit(A), InB = culprit(B);
  return InA.empty() || InB.empty() || InA == InB;
}

bool isInStep(const Variant &A, const Variant &B) {
  if (A.State != B.State)
    return false;
  if (A.State == Variant::Crashed)
    return crashedAlike(A, B);
  return A.State != Variant::AtCall ||
         (A.Made.CallAbi == B.Made.CallAbi && !compare(A.Reduced, B.Reduced));
}

bool isErrorReport(std::string_view Message) {
  for (const char *Mark :
       {"ERROR: ", "FATAL: ", "runtime error:", "WARNING: MemorySanitizer: ",
        "CHECK failed", "DEADLYSIGNAL", "Uninitialized bytes in ",
        "================================"})
    if (Message.find(Mark) != Message.npos)
      return true;
  return false;
}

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
  const Fault &Crash = *V.LastFault;
  std::string Text = signalName(Crash.Signal);
  CrashKind Kind = kindOfCrash(V);
  if (Kind == CrashKind::Jump ||
      (Kind == CrashKind::Return && Crash.Address == Crash.Ip))
    return Text +
           (Kind == CrashKind::Jump ? " after a jump to "
                                    : " after a return to ") +
           hex(Crash.Ip);
  if (Kind == CrashKind::Return)
    Text +=
        " on a return to " +
        hex(V.Process.fetchNumber({V.Process.sp()}, wordSize(V.Process.abi())));
  else if (Crash.Signal == SIGSEGV || Crash.Signal == SIGBUS)
    Text += Crash.Address || Kind == CrashKind::NullAccess
                ? " at address " + hex(Crash.Address)
                : " at a wild address";
  return Text + " in " + escape(describeCode(V, Crash.Ip));
}

static std::string describeState(const Variant &V) {
  if (V.BadArgument)
    return "reports an error in argument " +
           std::to_string(*V.BadArgument + 1) + " of " + V.BadCall;
  if (V.IsReporting)
    return isCrashReport(V.Message) ? "reports a crash" : "reports an error";
  if (V.Process.end())
    return "was killed by " + signalName(V.Process.end()->SignalNumber);
  if (V.State == Variant::Crashed)
    return "crashed with " + describeFault(V);
  std::string Text =
      V.State == Variant::AtCall      ? "calls " + printCall(V.Reduced)
      : V.State == Variant::AtCounter ? "reads the time stamp counter"
      : V.State == Variant::AtAtomic  ? "changes shared memory atomically"
                                      : "has made no further call";
  if (V.State == Variant::AtCall && V.Made.CallAbi != V.Process.abi())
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
  return V.State == Variant::Crashed     ? "crashed"
         : V.State == Variant::AtCall    ? "call"
         : V.State == Variant::AtCounter ? "counter"
         : V.State == Variant::AtAtomic  ? "store"
                                         : "running";
}

static Incident::Member describeMember(const Variant &V) {
  return {V.Index, V.name(), nameOfState(V), describeState(V),
          V.State == Variant::AtCall ? callName(V.Reduced) : ""};
}

/// Whether the bytes around Offset hold an address that is valid in V, in
/// binary or in hexadecimal.
static bool holdsAddress(const Variant &V, const Item &Part, uint64_t Offset) {
  constexpr uint64_t Reach = 16;
  uint64_t Start = Offset - std::min(Offset, Reach);
  std::string Bytes = excerpt(V.Reduced, Part, Start, 2 * Reach);
  unsigned Word = wordSize(V.Process.abi());
  for (size_t I = 0; I <= Offset - Start && I < Bytes.size(); ++I) {
    char *End;
    uint64_t Printed = std::strtoull(&Bytes[I], &End, 16), Stored = 0;
    if (End > &Bytes[Offset - Start] && !V.Process.fetch({Printed}, 1).empty())
      return true;
    Bytes.copy(reinterpret_cast<char *>(&Stored), Word, I);
    if (I + Word > Offset - Start && !V.Process.fetch({Stored}, 1).empty())
      return true;
  }
  return false;
}

static std::optional<Incident::Difference>
describeDifference(const Variant &A, const Variant &B) {
  std::optional<Difference> Found = compare(A.Reduced, B.Reduced);
  if (!Found || !Found->ItemIndex)
    return std::nullopt;
  const Item &InA = A.Reduced.Items[*Found->ItemIndex];
  const Item &InB = B.Reduced.Items[*Found->ItemIndex];
  bool AreBytes = InA.Form == InB.Form &&
                  (InA.Form == Item::Data || InA.Form == Item::Text);

  Incident::Difference Result{InA.Argument + 1U, InA.Part};
  if (AreBytes)
    Result.Offset = Found->Offset;
  for (auto [V, Part] : {std::pair(&A, &InA), std::pair(&B, &InB)})
    Result.Values.push_back(
        {V->Index, printItem(V->Reduced, *Part, Found->Offset)});
  Result.LooksLikeAddress = AreBytes && holdsAddress(A, InA, Found->Offset) &&
                            holdsAddress(B, InB, Found->Offset);
  return Result;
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
      return interceptedAt(V.executable(File, MappedFile::LeavesEmpty),
                           Address - V.Home->Bias);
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
static std::vector<const Variant *>
chooseReports(const std::deque<Variant> &Members) {
  enum RankKind { Check, Interceptor, Crash, Unfinished };
  auto Rank = [](const Variant *V) {
    if (V->State != Variant::Reported)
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

Incident describeAlarm(const std::deque<Variant> &Members, Seconds Waited) {
  auto FirstThat = [&](auto Test) -> const Variant * {
    auto Found = std::ranges::find_if(Members, Test);
    return Found == Members.end() ? nullptr : &*Found;
  };
  const Variant &Leader = Members.front();
  std::vector<const Variant *> Reporters = chooseReports(Members);
  Incident What{Incident::Divergence, ""};
  for (const Variant &V : Members)
    What.Members.push_back(describeMember(V));
  if (!Reporters.empty()) {
    What.Kind = Incident::Sanitizer;
    What.Headline = "a sanitizer found an error in " + Reporters[0]->name();
    for (const Variant *V : Reporters) {
      What.Messages.push_back(
          {V->Index, indent("", symbolizeMessage(*V, V->Message))});
      noteLateChecks(What, *V);
    }
  } else if (const Variant *Dead = FirstThat([](const Variant &V) {
               return V.Process.end() && !V.isLeader();
             })) {
    What.Kind = Incident::Killed;
    What.Headline = Dead->name() + " was killed";
  } else if (const Variant *Crashed = FirstThat([](const Variant &V) {
               return V.State == Variant::Crashed;
             })) {
    What.Kind = Incident::Crash;
    What.Headline = Crashed->name() + " crashed with " +
                    signalName(Crashed->LastFault->Signal) +
                    ", and another variant did not crash alike";
  } else if (const Variant *Late =
                 FirstThat([](const Variant &V) { return !V.hasArrived(); })) {
    char Time[32];
    std::snprintf(Time, sizeof(Time), "%.1f", Waited.count());
    What.Kind = Incident::Timeout;
    What.Headline = Late->name() + " did not arrive within " + Time +
                    " seconds (see --timeout)";
  } else {
    const Variant *Other =
        FirstThat([&](const Variant &V) { return !isInStep(Leader, V); });
    bool BothCall = Other && Leader.State == Variant::AtCall &&
                    Other->State == Variant::AtCall;
    What.Headline =
        BothCall && callName(Leader.Reduced) == callName(Other->Reduced)
            ? "the variants disagree on " + callName(Leader.Reduced)
            : "the variants make different calls";
    if (BothCall)
      What.Found = describeDifference(Leader, *Other);
  }
  if (Leader.HasRunAhead)
    What.Notes.emplace_back("variant 0 had already executed this call, which "
                            "is no output, and perhaps more such calls");
  return What;
}

Incident describeBadOutput(const Variant &V, unsigned Argument) {
  Incident What{Incident::BadOutput, V.name() + " cannot take the results of " +
                                         printCall(V.Reduced)};
  What.Notes = {"argument " + std::to_string(Argument + 1) +
                " points to writable memory in variant 0, but not in this "
                "variant"};
  return What;
}

std::string describeRefusal(const Variant &Leader) {
  const Row *Entry = Leader.Made.Entry;
  if (!Entry)
    return "the program made system call " + callName(Leader.Reduced) +
           ", which the monitor does not know";
  std::string Text = "the program called ";
  if (Leader.Made.CallAbi != Leader.Process.abi())
    return Text + Entry->Name +
           " through another architecture's interface, which the monitor "
           "does not support";
  Text += Leader.Reduced.Items.empty() ? callName(Leader.Reduced)
                                       : printCall(Leader.Reduced);
  if (!Entry->Reason)
    return Text + ", which the monitor does not support";
  return Text + ", which " + Entry->Reason +
         "; the monitor does not support that";
}

} // namespace mvx::monitor
