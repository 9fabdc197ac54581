// For execution tests: a failed EXPECT names its line and ends the program.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(Condition)                                                      \
  ((Condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #Condition), exit(1)))

#define APART __attribute__((noinline))

// Hides a value from the optimiser.
static inline uintptr_t opaque(uintptr_t Value) {
  __asm__ volatile("" : "+r"(Value) : : "memory");
  return Value;
}

#define ADDRESS(Pointer) opaque((uintptr_t)(Pointer))

// Overwrites whatever lies where a callee's frame goes.
APART static void scribble(void) {
  char Junk[2048];
  memset(Junk, 0xa5, sizeof Junk);
  ADDRESS(Junk);
}
