// libstdc++ would take these numbers from the processor, behind the monitor's
// back. All variants get the same ones, and they are not constant.
//
// RUN: clang++ -c %s -o %t.o
// RUN: clang++ %t.o -o %t && %pair
// RUN: clang++ %t.o -static-libstdc++ -o %t && %pair
// RUN: clang++ -m32 %s -o %t && %pair

#include <cstdio>
#include <random>

int main() {
  std::random_device Device;
  unsigned A = Device(), B = Device(), C = Device();
  std::printf("%u %u %u\n", A, B, C);
  return A == B && B == C;
}
