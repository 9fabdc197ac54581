//===- Image.c - Tells the runtime of a program's or library's calls ------===//

#include "runtime/upward/Runtime.h"

#define PASTE(a, b) a##b
#define SECTION_SYMBOL(prefix, section) PASTE(prefix, section)
#define WIDE_CALLS_START SECTION_SYMBOL(__start_, MVX_WIDE_CALL_SECTION)
#define WIDE_CALLS_STOP SECTION_SYMBOL(__stop_, MVX_WIDE_CALL_SECTION)

static const uint32_t soThatItExists
    __attribute__((section(MVX_STRING(MVX_WIDE_CALL_SECTION)), used, retain));
__attribute__((visibility("hidden"))) extern const uint32_t WIDE_CALLS_START[],
    WIDE_CALLS_STOP[];
__attribute__((weak)) void __mvx_upward_note_wide_calls(const uint32_t *size,
                                                        const uint32_t *end);

static void introduce(void) {
  if (!__mvx_upward_note_wide_calls)
    FATAL("a library that was built with -mreverse-stack needs a program that "
          "was linked with that flag, or mvx's libmvx-upward.so");
  __mvx_upward_note_wide_calls(WIDE_CALLS_START, WIDE_CALLS_STOP);
}

/// Before the image's own constructors.
static void (*const atStart)(void)
    __attribute__((section(".init_array.00000"), used)) = introduce;
