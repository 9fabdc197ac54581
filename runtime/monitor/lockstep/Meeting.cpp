//===- Meeting.cpp - What follows from the members' requests --------------===//

#include "runtime/monitor/lockstep/Meeting.h"
#include "runtime/syscalls/Compare.h"

#include <algorithm>
#include <csignal>

namespace mvx::monitor {

using namespace syscalls;
using namespace std::chrono_literals;

/// An overflow can kill both stack directions with the same signal, each
/// through a victim of its own. That must not pass for an ordinary crash.
static bool areAlike(const Crash &A, const Crash &B) {
  return A.Signal == B.Signal && A.Kind == B.Kind &&
         (A.Place.empty() || B.Place.empty() || A.Place == B.Place);
}

static bool areEqual(const Request &A, const Request &B) {
  if (A.Kind != B.Kind)
    return false;
  if (A.Kind == Request::Crashed)
    return areAlike(A.Fatal, B.Fatal);
  return A.Kind != Request::Call ||
         (A.Need == Request::Uncompared && B.Need == Request::Uncompared) ||
         (A.IsForeign == B.IsForeign && !compare(A.compared(), B.compared()));
}

/// Whether two new names differ in just one run of letters and digits, which
/// was "XXXXXX".
static bool differInInvention(const Request &A, const Request &B) {
  if (A.Kind != Request::Call || B.Kind != Request::Call || !A.MakesName ||
      A.compared().Entry != B.compared().Entry)
    return false;
  int Index = A.compared().Entry->find(Kind::Path);
  const std::string *Ours = A.compared().text(Index);
  const std::string *Theirs = B.compared().text(Index);
  if (!Ours || !Theirs || Ours->size() != Theirs->size() || *Ours == *Theirs)
    return false;
  size_t At = std::ranges::mismatch(*Ours, *Theirs).in1 - Ours->begin();
  auto IsInvented = [](unsigned char Byte) { return std::isalnum(Byte); };
  while (IsInvented((*Ours)[At]) && IsInvented((*Theirs)[At]))
    ++At;
  return Ours->substr(At) == Theirs->substr(At);
}

template <typename Function>
std::vector<unsigned> Meeting::select(Function Test) const {
  std::vector<unsigned> Found;
  for (const Member *Next : Members)
    if (Test(*Next))
      Found.push_back(Next->Index);
  return Found;
}

bool Meeting::anyHasArrived() const {
  return std::ranges::any_of(Members, &Member::hasArrived);
}

bool Meeting::anyHasFailed() const {
  return std::ranges::any_of(Members, &Member::hasFailed);
}

bool Meeting::anyIsReporting() const {
  return std::ranges::any_of(Members, &Member::IsReporting);
}

bool Meeting::isExtra(const Member &One) const {
  return One.isAt(Request::Call) &&
         (One.Asked.Need == Request::Incidental ||
          (One.Asked.Need == Request::Uncompared && !anyHasFailed()) ||
          (One.Asked.Need == Request::ForName && MayInventName));
}

Verdict Meeting::judge(bool IsFailing) const {
  if (!std::ranges::all_of(Members, &Member::hasArrived))
    return {Verdict::Wait};
  if (anyIsReporting())
    return {Verdict::Alarm};
  if (IsFailing && !anyHasFailed())
    return {Verdict::Wait};
  const Request &Leaders = Members[0]->Asked;
  if (std::ranges::all_of(Members.subspan(1), [&](const Member *Next) {
        return areEqual(Leaders, Next->Asked);
      }))
    return {anyHasFailed() ? Verdict::End : Verdict::Agreed};

  auto Extras = select([&](const Member &Next) { return isExtra(Next); });
  if (!Extras.empty() && Extras.size() != Members.size())
    return {Verdict::SendOn, Extras};
  if (!std::ranges::all_of(Members, &Member::isPresent))
    return {Verdict::Wait};
  auto Inventors = select([&](const Member &Next) {
    return MayInventName && differInInvention(Leaders, Next.Asked);
  });
  return {Inventors.empty() ? Verdict::Alarm : Verdict::Rename, Inventors};
}

Verdict Meeting::judgeLoss(Seconds Waited) const {
  auto Lost = select([](const Member &Next) { return Next.ending(); });
  if (Lost.empty())
    return {Verdict::Wait};
  // The leader's parent learns from the kernel how it ended.
  if (Lost[0] == 0)
    return {Verdict::End};
  // The host's seccomp filter kills each member at the same call.
  if (Members[Lost[0]]->ending() == SIGSYS && Waited < 1s)
    return {Verdict::Wait};
  return {Verdict::Alarm, Lost};
}

Blame Meeting::blame() const {
  using Test = bool (*)(const Member &);
  constexpr std::pair<Incident::KindType, Test> Causes[] = {
      {Incident::Sanitizer, [](const Member &M) { return M.IsReporting; }},
      {Incident::Killed,
       [](const Member &M) { return M.ending() && !M.isLeader(); }},
      {Incident::Crash, [](const Member &M) { return M.hasFailed(); }},
  };
  for (auto [Kind, Applies] : Causes)
    if (std::vector<unsigned> Found = select(Applies); !Found.empty())
      return {Kind, Found[0]};
  // Those that are here may differ, although another is still on its way. An
  // extra call counts only if nothing else explains the alarm.
  auto IsAtCommonCall = [&](const Member &M) {
    return M.hasArrived() && !isExtra(M);
  };
  std::vector<unsigned> Others = select([&](const Member &Next) {
    return !areEqual(Members[0]->Asked, Next.Asked);
  });
  for (unsigned Index : Others)
    if (IsAtCommonCall(*Members[0]) && IsAtCommonCall(*Members[Index]))
      return {Incident::Divergence, Index};
  if (auto Late = select([](const Member &M) { return !M.hasArrived(); });
      !Late.empty())
    return {Incident::Timeout, Late[0]};
  return {Incident::Divergence, Others.empty() ? 0 : Others[0]};
}

std::optional<Blame> Meeting::share(const Reply &Answer) const {
  for (Member *Next : Members.subspan(1))
    if (std::optional<unsigned> Argument = Next->accept(Answer);
        Argument && Members[0]->isPresent() && Next->isPresent())
      return Blame{Incident::BadOutput, Next->Index, *Argument};
  return std::nullopt;
}

void Meeting::noteResult(const Row &Entry, int64_t Result) {
  MayInventName = Entry.has(Entropy) ||
                  (Entry.has(Creates) && Result == -EEXIST) ||
                  (Entry.has(Resumes) && WasInventingName);
  WasInventingName &= !Entry.has(Creates) || isError(Result);
}

} // namespace mvx::monitor
