//===- Defaults.c - ASan's and MSan's options in a variant ----------------===//
//
// ASan reads its options from __asan_default_options, then from
// __lsan_default_options, then from the environment, and the last word wins.
// MSan's second hook is __ubsan_default_options. The second hook is used here,
// which leaves the usual one to the program. The compiler renames a program's
// own definition of it.
//
// This code runs before the sanitizer is ready, so it calls nothing that is
// intercepted.
//
//===----------------------------------------------------------------------===//

#include <stdbool.h>
#include <stddef.h>

#ifdef MVX_FOR_MSAN
#define USUAL_HOOK __msan_default_options
#define SECOND_HOOK __ubsan_default_options
#define USERS_SECOND_HOOK __mvx_user_ubsan_default_options
#else
#define USUAL_HOOK __asan_default_options
#define SECOND_HOOK __lsan_default_options
#define USERS_SECOND_HOOK __mvx_user_lsan_default_options
#endif

const char *USUAL_HOOK(void);
__attribute__((weak)) const char *USERS_SECOND_HOOK(void);

static const char *const Defaults[] = {
    // To pace its returning of memory, the allocator would read the clock: a
    // stop in the monitor, and under others a call that the variants disagree
    // on.
    "allocator_release_to_os_interval_ms=-1:",
#ifndef MVX_FOR_MSAN
    // The leak checker stops the process with ptrace, which no monitor allows.
    "detect_leaks=0:",
    // Recording 30 callers is much of the cost of malloc and free. It serves
    // the text of a report, and no detection.
    "malloc_context_size=2:",
#endif
};

/// Whether \p Options has a value for the option that \p Setting sets.
static bool mentions(const char *Options, const char *Setting) {
  for (; Options && *Options; ++Options)
    for (size_t I = 0; Options[I] == Setting[I]; ++I)
      if (Setting[I] == '=')
        return true;
  return false;
}

const char *SECOND_HOOK(void) {
  static char Options[4096];
  const char *Parts[sizeof Defaults / sizeof *Defaults + 1];
  size_t Count = 0;
  for (size_t I = 0; I != sizeof Defaults / sizeof *Defaults; ++I)
    if (!mentions(USUAL_HOOK(), Defaults[I]))
      Parts[Count++] = Defaults[I];
  if (USERS_SECOND_HOOK)
    Parts[Count++] = USERS_SECOND_HOOK();

  size_t Used = 0;
  for (size_t I = 0; I != Count; ++I)
    for (const char *C = Parts[I]; C && *C && Used < sizeof Options - 1; ++C)
      Options[Used++] = *C;
  return Options;
}

#ifdef MVX_FOR_MSAN
void __msan_init(void);

// MSan starts as early as ASan does. Its handlers for fork then come before the
// ordering library's, and lock the allocator only once other threads are still.
static void (*const AtStart)(void)
    __attribute__((section(".preinit_array"), used)) = __msan_init;
#endif
