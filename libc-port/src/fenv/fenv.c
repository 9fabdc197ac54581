/* The floating-point environment, kept alike in the x87 and SSE units. musl has
 * this in assembly that assumes a downward stack. */
#include <features.h>
#include <fenv.h>

enum {
  AllExceptions = 0x3f,
  RoundingBits = 0xc00,
  SseRoundingShift = 3,
  SseMaskShift = 7,
  DefaultControl = 0x37f,
};

static unsigned sseState(void) {
  unsigned state;
  __asm__ volatile("stmxcsr %0" : "=m"(state));
  return state;
}

static void setSseState(unsigned state) {
  __asm__ volatile("ldmxcsr %0" : : "m"(state));
}

static unsigned control(void) {
  unsigned short word;
  __asm__ volatile("fnstcw %0" : "=m"(word));
  return word;
}

/* Sets the rounding mode and the masks of both units from an x87 control word.
 */
static void setControl(unsigned short word) {
  __asm__ volatile("fldcw %0" : : "m"(word));
  unsigned kept =
      ~(RoundingBits << SseRoundingShift | AllExceptions << SseMaskShift);
  setSseState((sseState() & kept) | (word & RoundingBits) << SseRoundingShift |
              (word & AllExceptions) << SseMaskShift);
}

int fetestexcept(int wanted) {
  unsigned short status;
  __asm__ volatile("fnstsw %0" : "=a"(status));
  return (int)((status | sseState()) & wanted & AllExceptions);
}

/* The x87 flags can only be cleared together, so those that stay move to SSE.
 */
int feclearexcept(int cleared) {
  unsigned kept = fetestexcept(~cleared);
  __asm__ volatile("fnclex");
  setSseState((sseState() & ~AllExceptions) | kept);
  return 0;
}

int feraiseexcept(int raised) {
  raised &= AllExceptions;
  setSseState(sseState() | raised);
  if (raised & ~control()) {
    /* Only the x87 unit traps on a flag that is merely set. */
    fenv_t state;
    __asm__ volatile("fnstenv %0" : "=m"(state));
    state.__status_word |= raised;
    __asm__ volatile("fldenv %0; fwait" : : "m"(state));
  }
  return 0;
}

int fegetround(void) { return (int)(control() & RoundingBits); }

hidden int __fesetround(int mode) {
  setControl((control() & ~RoundingBits) | mode);
  return 0;
}

int fegetenv(fenv_t *state) {
  *state = (fenv_t){.__control_word = control(),
                    .__status_word = fetestexcept(AllExceptions),
                    .__tags = 0xffff};
#ifdef __x86_64__
  state->__mxcsr = sseState();
#endif
  return 0;
}

int fesetenv(const fenv_t *state) {
  feclearexcept(AllExceptions);
  if (state == FE_DFL_ENV) {
    setSseState(0);
    setControl(DefaultControl);
    return 0;
  }
  setControl(state->__control_word);
#ifdef __x86_64__
  setSseState(state->__mxcsr);
#endif
  setSseState(sseState() | (state->__status_word & AllExceptions));
  return 0;
}

int feholdexcept(fenv_t *state) {
  fegetenv(state);
  feclearexcept(AllExceptions);
  setControl(control() | AllExceptions);
  return 0;
}

int fegetexcept(void) { return (int)(~control() & FE_ALL_EXCEPT); }

int feenableexcept(int traps) {
  int old = fegetexcept();
  /* Moves old flags out of the x87 unit, where they would trap at once. */
  feclearexcept(0);
  setControl(control() & ~(traps & FE_ALL_EXCEPT));
  return old;
}

int fedisableexcept(int traps) {
  int old = fegetexcept();
  setControl(control() | (traps & FE_ALL_EXCEPT));
  return old;
}
