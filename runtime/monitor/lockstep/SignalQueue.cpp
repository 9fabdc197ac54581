//===- SignalQueue.cpp - The same signal at the same point ----------------===//

#include "runtime/monitor/lockstep/SignalQueue.h"

#include <algorithm>

namespace mvx::monitor {

using namespace std::chrono_literals;

/// When members that cannot take a signal now are paused again.
constexpr auto RetryInterval = 5ms;

/// From this number on, the kernel queues signals instead of merging them.
constexpr int FirstQueuedSignal = 32;
constexpr size_t MaxQueuedSignals = 1 << 16;

static std::optional<siginfo_t> take(std::deque<siginfo_t> &Queue, int Signal) {
  auto Found = std::ranges::find(Queue, Signal, &siginfo_t::si_signo);
  if (Found == Queue.end())
    return std::nullopt;
  siginfo_t Info = *Found;
  Queue.erase(Found);
  return Info;
}

static void enqueue(std::deque<siginfo_t> &Queue, const siginfo_t &Info) {
  if (Info.si_signo < FirstQueuedSignal || Queue.size() >= MaxQueuedSignals)
    take(Queue, Info.si_signo);
  Queue.push_back(Info);
}

void SignalQueue::defer(const siginfo_t &Info, Clock::time_point Now) {
  if (Deferred.empty())
    NextReview = Now + Pace.firstLook();
  // The kernel queues one signal for each timer, even if they have one number.
  auto Merged = std::ranges::find_if(Deferred, [&](const siginfo_t &Earlier) {
    return Earlier.si_signo == Info.si_signo &&
           (Info.si_code != SI_TIMER || Earlier.si_timerid == Info.si_timerid);
  });
  if (Merged == Deferred.end() || (Info.si_signo >= FirstQueuedSignal &&
                                   Deferred.size() < MaxQueuedSignals))
    Deferred.push_back(Info);
  else
    Pace.noteMerged(Info);
}

bool SignalQueue::requeue() {
  uint64_t Sent = 0;
  return std::erase_if(Deferred, [&](const siginfo_t &Info) {
    // The kernel would merge these, so the second waits for the next call.
    if (Info.si_signo < FirstQueuedSignal && (Sent & signalBit(Info.si_signo)))
      return false;
    Sent |= signalBit(Info.si_signo);
    Members[0]->send(Info.si_signo);
    enqueue(Requeued, Info);
    return true;
  });
}

siginfo_t SignalQueue::takeRequeued(const siginfo_t &Info) {
  return take(Requeued, Info.si_signo).value_or(Info);
}

void SignalQueue::expect(Member &One, siginfo_t Info) {
  if (!One.isLeader())
    Info.si_ptr = reinterpret_cast<void *>(Values.translate(
        Info.si_code, reinterpret_cast<uint64_t>(Info.si_ptr), One.Index));
  enqueue(Expected[One.Index], Info);
  One.send(Info.si_signo);
}

std::optional<siginfo_t> SignalQueue::takeExpected(const Member &One,
                                                   int Signal) {
  return take(Expected[One.Index], Signal);
}

bool SignalQueue::noneExpects() const {
  return std::ranges::all_of(Expected, &Signals::empty);
}

bool SignalQueue::canDeliver() const {
  if (Deferred.empty() || !noneExpects())
    return false;
  SignalSets Sets = Members[0]->signalSets();
  return Sets.Caught & ~Sets.Blocked & signalBit(Deferred.front().si_signo);
}

int SignalQueue::deliver() {
  siginfo_t Info = Deferred.front();
  Deferred.pop_front();
  for (Member *Next : Members)
    expect(*Next, Info);
  return Info.si_signo;
}

void SignalQueue::noteMeeting(const syscalls::Row *Entry) {
  Pace.noteMeeting(Entry, !Deferred.empty());
  if (Entry && Entry->has(syscalls::Resumes))
    if (std::optional<siginfo_t> Tick = Pace.takeMissedAtReturn())
      Deferred.push_back(*Tick);
}

void SignalQueue::noteReturn(uint64_t Progress, Clock::time_point Now) {
  Pace.noteReturn(Progress);
  if (Pace.isBehind())
    NextReview = Now + SignalPace::CatchUpInterval;
}

std::optional<Clock::time_point> SignalQueue::deadline() const {
  if (Deferred.empty() && !Pace.isBehind())
    return std::nullopt;
  return NextReview;
}

SignalQueue::Choice SignalQueue::review(bool AreAlike, Clock::time_point Now) {
  Clock::duration Wait = RetryInterval;
  if (AreAlike && deadline() && noneExpects())
    Wait = Pace.look(Now);
  if (Wait != 0s || !deadline()) {
    NextReview = Now + Wait;
    return Later;
  }
  if (Deferred.empty())
    Deferred.push_back(Pace.takeMissed());
  if (canDeliver())
    return Deliver;
  // It is blocked or has lost its handler, which is the kernel's affair.
  NextReview = Now + RetryInterval;
  return Requeue;
}

} // namespace mvx::monitor
