//===- Options.c - Chooses between our allocator and the runtime's --------===//
//
// Ours has the runtime's default settings built in. Any option that changes
// them, or that needs to see all blocks, leaves the runtime's own in charge.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/asan/Allocator.h"

#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>

void __asan_init(void);
HIDDEN bool __mvx_asan_prepare_threads(void);
void *__interceptor_memalign(size_t Alignment, size_t Size);

/// Parts of names. These matter whatever their value is.
static const char *const Settings[] = {
    "redzone",    "_fill_",           "poison_heap",       "poison_partial",
    "mismatch",   "realloc_zero",     "rss_limit",         "max_allocation",
    "mmap_limit", "local_quarantine", "quarantine_size=",  "suppressions",
    "include",    "heap_profile",     "start_deactivated", "print_stats",
    "atexit"};

/// The end of the last occurrence of \p Word in \p Text, or \p Earlier.
static const char *after(const char *Word, const char *Text,
                         const char *Earlier) {
  for (; Text && *Text; ++Text)
    for (size_t I = 0; Text[I] == Word[I]; ++I)
      if (!Word[I + 1]) {
        Earlier = Text + I + 1;
        break;
      }
  return Earlier;
}

/// In the order in which the runtime reads them.
static const char *Sources[4];

static const char *valueOf(const char *Word, const char *Default) {
  for (size_t I = 0; I != sizeof Sources / sizeof *Sources; ++I)
    Default = after(Word, Sources[I], Default);
  return Default && (*Default == '"' || *Default == '\'') ? Default + 1
                                                          : Default;
}

static bool isOn(const char *Word, const char *Default) {
  char First = *valueOf(Word, Default);
  return First != '0' && First != 'f' && First != 'n';
}

static bool needsStockAllocator(void) {
  for (size_t I = 0; I != sizeof Settings / sizeof *Settings; ++I)
    if (valueOf(Settings[I], NULL))
      return true;
  return isOn("detect_leaks=", "0") || !isOn("halt_on_error=", "1") ||
         *valueOf("release_to_os_interval_ms=", "-") != '-';
}

static size_t quarantineSize(void) {
  const char *Digits = valueOf("quarantine_size_mb=", "-1");
  size_t Number = *Digits == '-' ? 256 : 0;
  for (; *Digits >= '0' && *Digits <= '9'; ++Digits)
    Number = Number * 10 + (*Digits - '0');
  return Number << 20;
}

/// Whether a block of the runtime's looks as Chunk.h says.
static bool hasKnownLayout(void) {
  size_t Size = 99, Scale = 0, Offset = 0;
  __asan_get_shadow_mapping(&Scale, &Offset);
  uintptr_t Block = (uintptr_t)__interceptor_memalign(32, Size);
  const volatile struct Header *Found = headerOf(Block);
  // Bits 2 and 3 are the leak checker's.
  return (uint8_t *)((Block >> Scale) + Offset) == shadowOf(Block) &&
         Found->State == Allocated && sizeOf(Block) == Size &&
         (Found->Kind & ~0xc) == kindOf(ByMalloc, 32) &&
         *shadowOf(Block - 1) == RedZoneMark;
}

static void start(int Count, char **Arguments, char **Environment) {
  __asan_init();
  Sources[0] = __asan_default_options();
  Sources[1] = __lsan_default_options();
  for (; *Environment; ++Environment) {
    const char *Value = after("SAN_OPTIONS=", *Environment, NULL);
    if (Value && (**Environment == 'A' || **Environment == 'L'))
      Sources[**Environment == 'A' ? 2 : 3] = Value;
  }
  if (!needsStockAllocator() && hasKnownLayout() &&
      __mvx_asan_prepare_threads())
    __mvx_asan_open_store(quarantineSize());
}

static void (*const AtStart)(int, char **, char **)
    __attribute__((section(".preinit_array"), used)) = start;
