// A local struct goes out whole, and addresses lay where its padding is.
//
// LOCKSTEP: own
// RUN: mvx-cc --diversify=stack -O2 %s -o %t && %t > %t.stack
// RUN: mvx-cc --distribute=asan %s -o %t
// RUN: env ASAN_OPTIONS=detect_stack_use_after_return=0 %t | cmp - %t.stack

#include <unistd.h>

struct Message {
  char Kind;
  long Value;
  short Flags;
};

__attribute__((noinline, no_sanitize("address"))) static void litter(void) {
  volatile void *volatile Addresses[256];
  for (int I = 0; I != 256; ++I)
    // NOLINTNEXTLINE(bugprone-multi-level-implicit-pointer-conversion)
    Addresses[I] = Addresses;
}

__attribute__((noinline)) static int post(int Value) {
  struct Message Sent = {1, Value, 2};
  return write(1, &Sent, sizeof(Sent)) != sizeof(Sent);
}

int main(int Argc, char **Argv) {
  litter();
  return post(Argc);
}
