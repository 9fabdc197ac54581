// C++'s threads, locks, futures, local statics and shared pointers.
//
// LOCKSTEP: own
// RUN: env WAYS='stock asan' %every-way %s %t -O0 -std=c++17

#include "Inputs/race.h"

#include <future>

static std::mutex Lock;

static long noteLocked(long Who) {
  std::scoped_lock Guard(Lock);
  note(Who);
  return Who;
}

template <int N> static void initialise(long Who) {
  dawdle();
  static long First = noteLocked(Who);
  EXPECT(First < Racers);
  if constexpr (N > 1)
    initialise<N - 1>(Who);
}

static void statics(long Who) { initialise<40>(Who); }

/// An exception leaves the initialisation to the next thread.
static void throwing(long Who) {
  static std::once_flag Once;
  auto FailTwice = [Who] {
    if (noteLocked(Who); notes % 3)
      throw 1;
    return Who;
  };
  try {
    std::call_once(Once, FailTwice);
  } catch (int) {
    dawdle();
  }
}

struct Noted {
  ~Noted() { noteLocked(Dropper); }
  static inline thread_local long Dropper;
};
static std::shared_ptr<Noted> Owners[Racers][100];

static void lastOwner(long Who) {
  Noted::Dropper = Who;
  for (std::shared_ptr<Noted> &Owner : Owners[Who]) {
    dawdle();
    Owner.reset();
  }
}

static void futures(long Who) {
  std::future<long> Result = std::async(std::launch::async, noteLocked, Who);
#ifndef UNINSTRUMENTED
  while (Result.wait_for(std::chrono::microseconds(50)) !=
         std::future_status::ready)
    noteLocked(Who);
#endif
  EXPECT(Result.get() == Who);
}

int main() {
  EXPECT(RACE(statics) == 40);
  EXPECT(RACE(throwing) == 3);
#ifndef UNINSTRUMENTED
  RACE(futures);
  for (int I = 0; I < 100; ++I) {
    auto Object = std::make_shared<Noted>();
    for (auto &Row : Owners)
      Row[I] = Object;
  }
  EXPECT(RACE(lastOwner) == 100);
#endif
  std::thread(puts, "passed").join();
}
