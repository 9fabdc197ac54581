// libstdc++ would start each thread at a slot of the barrier that it chooses by
// the thread's address.
//
// LOCKSTEP: own
// RUN: mvx-c++ --diversify=layout -std=c++20 -O1 -pthread %s -o %t
// RUN: %t | FileCheck %s
// CHECK: 50 phases

#include <barrier>
#include <cstdio>
#include <thread>
#include <vector>

int main() {
  constexpr int Count = 8;
  int Phases = 0;
  std::barrier Line(Count, [&]() noexcept { ++Phases; });
  {
    std::vector<std::jthread> Threads(Count);
    for (std::jthread &Next : Threads)
      Next = std::jthread([&] {
        for (int Lap = 0; Lap != 50; ++Lap)
          Line.arrive_and_wait();
      });
  }
  std::printf("%d phases\n", Phases);
}
