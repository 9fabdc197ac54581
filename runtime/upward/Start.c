//===- Start.c - Starts the runtime ---------------------------------------===//

#include "runtime/upward/Replaced.h"

#include <dlfcn.h>

#define REPLACE(name) void *__mvx_next_##name;
#define ALIAS(name, other)
#include "runtime/upward/Replaced.def"

uint32_t __mvx_widest_call;

EXPORT void __mvx_upward_note_wide_calls(const uint32_t *size,
                                         const uint32_t *end) {
  for (; size < end; ++size)
    if (*size > __mvx_widest_call)
      __mvx_widest_call = *size;
}

void __mvx_find_next(void *scope) {
#define REPLACE(name) __mvx_next_##name = dlsym(scope, #name);
#define ALIAS(name, other)
#include "runtime/upward/Replaced.def"
}

#ifndef MVX_FOR_PLAIN_PROGRAM
static void start(void) {
  __mvx_find_next(RTLD_NEXT);
  __mvx_start_first_thread();
}

static void (*const atStart)(void)
    __attribute__((section(".preinit_array"), used)) = start;
#endif
