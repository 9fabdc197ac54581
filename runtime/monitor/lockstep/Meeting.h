//===- Meeting.h - What follows from the members' requests ------*- C++ -*-===//
//
// A meeting looks at the members and returns a verdict, which its caller
// carries out. Requests must be equal, with these exceptions:
//
//   * A member makes an incidental call alone, if the others are at another.
//   * So it writes to a log that is not compared.
//   * glibc's temporary names depend on an address. So they differ, and now and
//     then one member rejects its first number and asks for another. The
//     leader's name counts.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCKSTEP_MEETING_H
#define MVX_MONITOR_LOCKSTEP_MEETING_H

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/lockstep/Member.h"

namespace mvx::monitor {

struct Verdict {
  enum KindType {
    /// Nothing can be said yet.
    Wait,
    /// The leader may execute the request.
    Agreed,
    /// These members go on alone.
    SendOn,
    /// These take the leader's file name, and all are judged again.
    Rename,
    /// The process ends as it would without variants.
    End,
    Alarm,
  };

  KindType Kind;
  std::vector<unsigned> Who = {};
};

/// Why an alarm is raised, and over which member.
struct Blame {
  Incident::KindType Kind;
  unsigned Who;
  /// For Incident::BadOutput.
  unsigned Argument = 0;
};

class Meeting {
public:
  explicit Meeting(MemberList Members) : Members(Members) {}

  void keepOnlyLeader() { Members = Members.first(1); }

  bool anyHasArrived() const;
  bool anyHasFailed() const;
  bool anyIsReporting() const;

  /// IsFailing says that some thread of the process has met an error.
  Verdict judge(bool IsFailing) const;
  /// The same for members that have ended, after the others have waited so
  /// long.
  Verdict judgeLoss(Seconds Waited) const;
  /// After Verdict::Alarm, or when patience has run out.
  Blame blame() const;

  /// Gives the followers what the leader's call has returned and written.
  std::optional<Blame> share(const syscalls::Reply &Answer) const;

  /// Whether a member may be the only one to make its call.
  bool isExtra(const Member &One) const;
  /// These follow the C library as it invents a name.
  void noteResult(const syscalls::Row &Entry, int64_t Result);
  void noteEntropy() { MayInventName = true; }
  void noteHandler() { WasInventingName |= MayInventName; }

private:
  template <typename Function>
  std::vector<unsigned> select(Function Test) const;

  MemberList Members;
  /// The last call may have given a C library the seed for a file name.
  bool MayInventName = false;
  /// That was so when a signal came, and is again after its handler.
  bool WasInventingName = false;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCKSTEP_MEETING_H
