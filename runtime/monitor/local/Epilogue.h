//===- Epilogue.h - The followers' last word on a process -------*- C++ -*-===//
//
// A process can end where the variants do not meet: by a signal, or because one
// thread exits beside others. A follower may then be short of a check that the
// leader lacks, or of stores that the leader has made to a shared mapping.
//
// So the leader stands still, unseen by its parent, while the followers run on
// until they can go no further or have had their time. An error that they meet
// is an alarm. Otherwise the leader's stores land, and it goes.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_MONITOR_LOCAL_EPILOGUE_H
#define MVX_MONITOR_LOCAL_EPILOGUE_H

#include "runtime/monitor/os/Files.h"

namespace mvx::monitor {

class Group;
struct Family;

class Epilogue {
public:
  /// Stops the leader's threads. Closer is the thread that ends the process, or
  /// was first seen to have been killed.
  explicit Epilogue(Group &Closer);

  Clock::time_point deadline() const { return NextReview; }
  bool isOver();
  /// A thread in which a variant has met an error, or null.
  Group *findObjection() const;

  Group &Closer;

private:
  bool followersAreDone() const;

  Family &Process;
  Clock::time_point Start = Clock::now(), NextReview = Start;
  /// The processor time at which each variant has had its share.
  std::vector<Seconds> Limits;
};

} // namespace mvx::monitor

#endif // MVX_MONITOR_LOCAL_EPILOGUE_H
