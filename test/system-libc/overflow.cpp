// A planted overflow in a program that uses the system's C++ library. The input
// is the address of hijacked() in one variant, which alone is hijacked.
// RUN: mvx-c++ --diversify=stack --libc=system -O1 -no-pie %s -o %t
// RUN: rm -rf %t.d && mvx-inspect --extract %t.d %t
// RUN: echo 2 0 1 | %t | FileCheck %s --check-prefix=GOOD
// DEFINE: %{address} = awk '$3 == "hijacked" { print $1 }'
// DEFINE: %{stopped} = %exits 86 %t < %t.in > %t.out && count 0 < %t.out
// RUN: echo 20 0 $(llvm-nm %t.d/variant0 | %{address}) > %t.in
// RUN: %t.d/variant0 < %t.in | FileCheck %s --check-prefix=ALONE
// RUN: %{stopped}
// RUN: echo 20 16 $(llvm-nm %t.d/variant1 | %{address}) > %t.in
// RUN: %t.d/variant1 < %t.in | FileCheck %s --check-prefix=ALONE
// RUN: %{stopped}
// The same through glibc's memcpy, which runs downward in both.
// RUN: echo 100 0 $(llvm-nm %t.d/variant0 | %{address}) > %t.in
// RUN: %t.d/variant0 < %t.in | FileCheck %s --check-prefix=ALONE
// RUN: %{stopped}
// GOOD: copied
// ALONE: hijacked

#include "Inputs/both.h"
#include <iostream>
#include <unistd.h>
#include <vector>

extern "C" void hijacked() {
  write(1, "hijacked\n", 9);
  _exit(0);
}

APART static void copy(const std::vector<uintptr_t> &From,
                       volatile uintptr_t *To) {
  for (uintptr_t Word : From)
    *To++ = Word;
}

APART static void parse(const std::vector<uintptr_t> &Words) {
  uintptr_t Buffer[2];
  if (Words.size() < 100)
    copy(Words, Buffer);
  else
    memcpy((void *)ADDRESS(Buffer), Words.data(), 8 * Words.size());
  ADDRESS(Buffer);
}

int main() {
  uintptr_t Word = 0;
  size_t Count = 0, ToBody = 0;
  std::cin >> Count >> ToBody >> std::hex >> Word;
  parse(std::vector<uintptr_t>(Count, Word + ToBody));
  std::cout << "copied\n";
}
