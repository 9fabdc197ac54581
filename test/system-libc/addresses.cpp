// A pair may print the addresses of blocks and threads.
// RUN: mvx-c++ --diversify=stack --libc=system %s -o %t && %t | count 6

#include <iostream>
#include <memory>
#include <thread>

static thread_local int Own;

static void print() {
  std::cout << std::this_thread::get_id() << '\n'
            << std::make_unique<int>().get() << '\n'
            << &Own << '\n';
}

int main() {
  print();
  std::thread(print).join();
}
