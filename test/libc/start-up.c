// Constructors, thread-local storage and the canary are ready before main.
// RUN: %flavours %s %t -fstack-protector-all -lm -lpthread -ldl -lrt
// RUN: env GREETING=hello %on-each --status 7 %t one two > %t.out
// RUN: FileCheck %s < %t.out
// RUN: %flavours %s %t -fstack-protector-all -fuse-ld=bfd -Wl,--fatal-warnings
// RUN: env GREETING=hello %on-each --status 7 %t one two | FileCheck %s
// CHECK-COUNT-4: preinit first second main atexit destructor
#include "Inputs/expect.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static __thread int initialised = 7;
static __thread long zeroed[100];
static __thread _Alignas(4096) char aligned[3] = "ab";

static void preinit(void) { fputs("preinit ", stdout); }
static void (*const preinitEntry)(void)
    __attribute__((used, section(".preinit_array"))) = preinit;

__attribute__((constructor(200))) static void second(int argc, char **argv) {
  EXPECT(argc == 3 && strcmp(argv[1], "one") == 0);
  expectSoundStack();
  fputs("second ", stdout);
}
__attribute__((constructor(101))) static void first(void) {
  fputs("first ", stdout);
}
__attribute__((destructor)) static void destructor(void) { puts("destructor"); }
static void onExit(void) { fputs("atexit ", stdout); }

static uintptr_t canary(void) {
  uintptr_t value;
#ifdef __x86_64__
  __asm__("mov %%fs:0x28, %0" : "=r"(value));
#else
  __asm__("mov %%gs:0x14, %0" : "=r"(value));
#endif
  return value;
}

int main(int argc, char **argv, char **envp) {
  EXPECT(argc == 3 && strcmp(argv[2], "two") == 0 && !argv[3]);
  EXPECT(envp == environ && strcmp(getenv("GREETING"), "hello") == 0);
  EXPECT(program_invocation_name == argv[0]);
  expectSoundStack();

  EXPECT(((long *)opaque(zeroed))[99] == 0);
  EXPECT((uintptr_t)opaque(aligned) % 4096 == 0);
  EXPECT(strcmp(opaque(aligned), "ab") == 0);

  uintptr_t random;
  memcpy(&random, (void *)getauxval(AT_RANDOM), sizeof random);
  EXPECT(canary() == (random & ~(uintptr_t)0xff));

  EXPECT(close(-1) == -1 && errno == EBADF);
  atexit(onExit);
  fputs("main ", stdout);
  return *(int *)opaque(&initialised);
}
