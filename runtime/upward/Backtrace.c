//===- Backtrace.c - backtrace() without the runtime's frames -------------===//
//
// Crossings have frames of their own. With them, a program would count other
// frames than its downward variant does.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Frame.h"
#include "runtime/upward/Replaced.h"

#include <execinfo.h>
#include <string.h>

static bool isOurs(const void *returnAddress) {
  static const char signature[] = {MVX_RETURN_SIGNATURE};
  uintptr_t pc = (uintptr_t)returnAddress;
  return IS_IN_SECTION(mvx_upward, pc) || IS_IN_SECTION(mvx_deliver, pc) ||
         !memcmp(returnAddress, signature, sizeof signature);
}

int REPLACEMENT(backtrace)(void **addresses, int size) {
  // At most three of ours stand before each of the program's.
  enum { Share = 4, MostFrames = INT32_MAX / Share - 1 };
  if (size <= 0)
    return 0;
  int room = Share * (size < MostFrames ? size + 1 : MostFrames);
  size_t bytes = room * sizeof(void *);
  void **all = (void **)__mvx_reserve(bytes);
  int kept = 0;
  if (all && __mvx_make_writable((uintptr_t)all, bytes))
    for (int i = 0, found = NEXT(backtrace)(all, room);
         i < found && kept < size; ++i)
      if (!isOurs(all[i]))
        addresses[kept++] = all[i];
  if (all)
    systemCall(SYS_munmap, (long)all, (long)bytes, 0, 0);
  return kept;
}
