//===- Mappings.c - mmap at equal addresses -------------------------------===//
//
// Where the variants have equal addresses, the monitor makes glibc's mmap,
// munmap and mremap jump here. That also reaches malloc's mappings and the
// stacks of threads, which go through no symbol.
//
// Memory can be mapped behind this file's back. So no address is forced on the
// kernel, and a wrong belief costs only the equality of that mapping.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Heap.h"
#include "runtime/order/glibc/Room.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum { PageSize = 4096, HugePageSize = 2 << 20, MaxGaps = 16384 };

static struct Gap gaps[MaxGaps];
static struct Room room = {gaps, 0, MaxGaps};
/// Empty until the library has started.
static struct Gap zone;
/// Against signal handlers, and threads that follow no order.
static bool isRoomOpen;

static bool isError(long result) { return (unsigned long)result > -4096UL; }

/// The pages of a range that lie in the zone.
static struct Gap partInZone(uintptr_t start, size_t size) {
  if (start >= zone.end || size > INTPTR_MAX)
    return (struct Gap){0, 0};
  uintptr_t end = (start + size + PageSize - 1) & -PageSize;
  return (struct Gap){start > zone.start ? start : zone.start,
                      end < zone.end ? end : zone.end};
}

static bool isEmpty(struct Gap range) { return range.start >= range.end; }

static bool isInZone(uintptr_t start, size_t size) {
  return start >= zone.start && start < zone.end && size <= zone.end - start;
}

/// If this returns true, closeRoom() must follow.
static bool openRoom(void) {
  enterHeap(MVX_HEAP_MAPPING);
  if (!__atomic_exchange_n(&isRoomOpen, true, __ATOMIC_ACQUIRE))
    return true;
  leaveHeap();
  return false;
}

static void closeRoom(void) {
  __atomic_store_n(&isRoomOpen, false, __ATOMIC_RELEASE);
  leaveHeap();
}

/// Takes note of what the kernel has done. A follower's thread cannot be given
/// the free range before that, since it comes later in the order.
static void note(struct Gap freed, struct Gap used) {
  if ((isEmpty(freed) && isEmpty(used)) || !openRoom())
    return;
  markFree(&room, freed);
  markUsed(&room, used);
  closeRoom();
}

static void noteFreed(uintptr_t start, size_t size) {
  note(partInZone(start, size), (struct Gap){0, 0});
}

/// Sets aside a range at \p hint, or else wherever one with that alignment is
/// free, unless the alignment is 0. Returns its start, or 0.
static uintptr_t claim(uintptr_t hint, size_t size, size_t alignment) {
  if (!openRoom())
    return 0;
  uintptr_t start = hint;
  if (!isFree(&room, (struct Gap){hint, hint + size}))
    start = alignment ? findRoom(&room, size, alignment) : 0;
  if (start)
    markUsed(&room, (struct Gap){start, start + size});
  closeRoom();
  return start;
}

static size_t inPages(size_t size) { return (size + PageSize - 1) & -PageSize; }

/// Code keeps addresses of its own, and the others have rules of the kernel's.
static bool goesInZone(uintptr_t hint, size_t size, int access, int flags) {
  enum {
    Special = MAP_FIXED | MAP_FIXED_NOREPLACE | MAP_32BIT | MAP_HUGETLB |
              MAP_GROWSDOWN
  };
  return size && !(access & PROT_EXEC) && !(flags & Special) &&
         isInZone(hint ? hint : zone.start, size);
}

static long map(uintptr_t hint, size_t size, int access, int flags, int fd,
                long offset) {
  bool isOwnAffair =
      (flags & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_ANONYMOUS);
  bool isHuge = size >= HugePageSize;
  // The kernel follows a mere hint only if there is room to align the mapping.
  size_t span = inPages(size) + (isHuge && !isOwnAffair ? HugePageSize : 0);
  size_t alignment = isHuge && (!isOwnAffair || size % HugePageSize == 0)
                         ? HugePageSize
                         : PageSize;
  uintptr_t start = goesInZone(hint, size, access, flags)
                        ? claim(hint & -PageSize, span, alignment)
                        : 0;
  // Any other call is compared, so its flags must not depend on the claim.
  int strictly = start && isOwnAffair ? MAP_FIXED_NOREPLACE : 0;
  long result = __mvx_syscall(SYS_mmap, (long)(start ? start : hint),
                              (long)size, access, flags | strictly, fd, offset);
  if (strictly && result == -EEXIST)
    return __mvx_syscall(SYS_mmap, 0, (long)size, access, flags, fd, offset);
  if (!start || (uintptr_t)result != start || span != inPages(size))
    note(partInZone(start, start ? span : 0),
         partInZone(result, isError(result) ? 0 : size));
  return result;
}

static long mapPrivately(size_t size, int access, int flags) {
  return map(0, size, access, flags | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static long unmap(uintptr_t start, size_t size) {
  long result = __mvx_syscall(SYS_munmap, (long)start, (long)size, 0, 0, 0, 0);
  if (result == 0)
    noteFreed(start, size);
  return result;
}

static long remapAsIs(uintptr_t old, size_t oldSize, size_t size, int flags,
                      uintptr_t target) {
  long result = __mvx_syscall(SYS_mremap, (long)old, (long)oldSize, (long)size,
                              flags, (long)target, 0);
  if (!isError(result))
    note(partInZone(old, flags & MREMAP_DONTUNMAP ? 0 : oldSize),
         partInZone(result, size));
  return result;
}

/// The monitor places a shared mapping that moves.
static long remap(uintptr_t old, size_t oldSize, size_t size, int flags,
                  uintptr_t target) {
  if (flags != MREMAP_MAYMOVE || old % PageSize || !oldSize ||
      !isInZone(old, oldSize) || !isInZone(zone.start, size) ||
      inPages(size) <= inPages(oldSize) || isInSharedMapping((void *)old))
    return remapAsIs(old, oldSize, size, flags, target);

  size_t more = inPages(size) - inPages(oldSize);
  if (claim(old + inPages(oldSize), more, 0)) {
    long result = remapAsIs(old, oldSize, size, 0, 0);
    if (!isError(result))
      return result;
    noteFreed(old + inPages(oldSize), more);
  }
  long place = mapPrivately(size, PROT_NONE, MAP_NORESERVE);
  if (isError(place))
    return remapAsIs(old, oldSize, size, flags, 0);
  long result = remapAsIs(old, oldSize, size, flags | MREMAP_FIXED, place);
  if (isError(result))
    unmap(place, size);
  return result;
}

static long withErrno(long result) {
  if (!isError(result))
    return result;
  errno = (int)-result;
  return -1;
}

EXPORT long __mvx_mmap(uintptr_t hint, size_t size, int access, int flags,
                       int fd, long offset) {
  return withErrno(
      offset % PageSize ? -EINVAL : map(hint, size, access, flags, fd, offset));
}

EXPORT int __mvx_munmap(uintptr_t start, size_t size) {
  return (int)withErrno(unmap(start, size));
}

EXPORT long __mvx_mremap(uintptr_t old, size_t oldSize, size_t size, int flags,
                         uintptr_t target) {
  bool hasTarget = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP);
  return withErrno(remap(old, oldSize, size, flags, hasTarget ? target : 0));
}

/// This follows the constructor of Process.c, which finds the monitor.
__attribute__((constructor)) static void openZone(void) {
  struct mvx_addresses *addresses = &__mvx_process->addresses;
  if (!addresses->end)
    return;
  zone = (struct Gap){addresses->start, addresses->end};
  markFree(&room, zone);
  heapCalls.map = mapPrivately;
  heapCalls.unmap = unmap;
  addresses->calls = (uintptr_t)&heapCalls;
}
