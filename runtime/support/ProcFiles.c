//===- ProcFiles.c - Reading a file of /proc/self in one call -------------===//
//
// A sanitizer's runtime reads eight such files while it starts, most of them
// twice because its first buffer is too small. Under the monitor that is some
// fifty stops. mvx-cc wraps the runtime's function in this one, which asks the
// monitor for a whole file at once. Without the monitor, or for any other file,
// the runtime goes on as usual.
//
//===----------------------------------------------------------------------===//

#include "PrivateCall.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define READ_FILE "_ZN11__sanitizer16ReadFileToBufferEPKcPPcPmS4_mPi"
#define LIST_MAPPINGS "_ZN11__sanitizer19MemoryMappingLayoutC1Eb"

// With ASan's shared runtime these are absent, and nothing here is called.
#define INTERNAL(Symbol) __asm__(Symbol) __attribute__((weak))
bool readAsUsual(const char *, char **, uintptr_t *, uintptr_t *, uintptr_t,
                 int *) INTERNAL("__real_" READ_FILE);
void listAsUsual(void *, bool) INTERNAL("__real_" LIST_MAPPINGS);
intptr_t readLink(const char *, char *, uintptr_t)
    INTERNAL("_ZN11__sanitizer17internal_readlinkEPKcPcm");
char *allocate(uintptr_t, const char *Purpose, bool RawReport)
    INTERNAL("_ZN11__sanitizer9MmapOrDieEmPKcb");
void release(void *, uintptr_t, bool RawReport)
    INTERNAL("_ZN11__sanitizer10UnmapOrDieEPvmb");

__attribute__((visibility("hidden"))) bool
readFile(const char *Path, char **Bytes, uintptr_t *Capacity, uintptr_t *Size,
         uintptr_t Limit, int *Error) __asm__("__wrap_" READ_FILE);

__attribute__((visibility("hidden"))) void
listMappings(void *List, bool KeepCopy) __asm__("__wrap_" LIST_MAPPINGS);

static bool IsMonitored;

static bool equal(const char *A, const char *B) {
  for (; *A && *A == *B; ++A)
    ++B;
  return *A == *B;
}

static const char *linkFor(const char *Path) {
  if (equal(Path, "/proc/self/maps"))
    return MVX_SNAPSHOT_FOLDER "maps";
  if (equal(Path, "/proc/self/environ"))
    return MVX_SNAPSHOT_FOLDER "environ";
  return equal(Path, "/proc/self/cmdline") ? MVX_SNAPSHOT_FOLDER "cmdline"
                                           : NULL;
}

bool readFile(const char *Path, char **Bytes, uintptr_t *Capacity,
              uintptr_t *Size, uintptr_t Limit, int *Error) {
  enum { Room = 256 << 10 };
  const char *Link = linkFor(Path);
  if (Link && Limit >= Room && readLink && allocate && release) {
    char *Buffer = allocate(Room, "ReadFileToBuffer", false);
    intptr_t Got = readLink(Link, Buffer, Room);
    if (Got >= 0 && Got < Room) {
      IsMonitored = true;
      *Bytes = Buffer;
      *Capacity = Room;
      *Size = (uintptr_t)Got;
      return true;
    }
    release(Buffer, Room, false);
  }
  return readAsUsual(Path, Bytes, Capacity, Size, Limit, Error);
}

// The runtime reads a second copy, in case /proc goes out of its reach. That
// cannot happen to the monitor.
void listMappings(void *List, bool KeepCopy) {
  listAsUsual(List, KeepCopy && !IsMonitored);
}
