/* See sharing.h. */
#include "sharing.h"

/* The child has its parent's thread-local storage too. */
static _Thread_local struct {
  int active;
  struct Landing *landing;
  struct Landing saved;
} loan;

void __sharing_begin(void) { __memory_was_shared = loan.active = 1; }

void __sharing_save(struct Landing *landing) {
  if (loan.active && !loan.landing) {
    loan.saved = *landing;
    loan.landing = landing;
  }
}

void __sharing_end(void) {
  if (loan.landing)
    *loan.landing = loan.saved;
  loan.landing = 0;
  loan.active = 0;
}
