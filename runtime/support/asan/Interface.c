//===- Interface.c - The runtime's questions about our blocks -------------===//
//
// Its reports ask which block an address is near, and so may programs, through
// <sanitizer/allocator_interface.h>. Whatever is not ours goes on to it.
//
//===----------------------------------------------------------------------===//

#include "runtime/support/asan/Allocator.h"

/// Libraries that mvx-cc links call these too.
#define PUBLIC(Result, Name, ...)                                              \
  Result __real_##Name(__VA_ARGS__);                                           \
  Result __wrap_##Name(__VA_ARGS__)

/// The block that is in use at \p Address, or 0.
static uintptr_t liveBlockAt(uintptr_t Address) {
  uintptr_t Block =
      __mvx_asan_is_large(Address) ? Address : __mvx_asan_block_at(Address);
  return Block && headerOf(Block)->State == Allocated ? Block : 0;
}

static bool isOurs(uintptr_t Block) {
  return (classAt(Block) < ClassCount || Block % PageSize == 0) && Block &&
         liveBlockAt(Block) == Block;
}

/// In a red zone, the runtime prefers a block in use, and then the nearer one.
WRAPPER(struct Header *, findChunk, "_ZN6__asan22FindHeapChunkByAddressEm",
        uintptr_t Address) {
  uintptr_t Right = __mvx_asan_block_at(Address), Left = 0;
  if (Right && Address >= Right)
    return headerOf(Right);
  for (size_t Back = 1; Back < PageSize && classAt(Address) < ClassCount;
       Back += ChunkUnit) {
    Left = __mvx_asan_block_at(Address - Back);
    if (Left != Right)
      break;
  }
  if (!Left || Left == Right)
    return Right ? headerOf(Right) : findChunkAsUsual(Address);
  if (!Right)
    return headerOf(Left);
  if (headerOf(Left)->State != headerOf(Right)->State)
    return headerOf(headerOf(Left)->State == Allocated ? Left : Right);
  return headerOf(Address - Left - sizeOf(Left) < Right - Address ? Left
                                                                  : Right);
}

WRAPPER(size_t, usableSize, "_ZN6__asan23asan_malloc_usable_sizeEPKvmm",
        uintptr_t Block, uintptr_t Pc, uintptr_t Frame) {
  return isOurs(Block) ? sizeOf(Block) : usableSizeAsUsual(Block, Pc, Frame);
}

PUBLIC(int, __sanitizer_get_ownership, uintptr_t Block) {
  return isOurs(Block) || __real___sanitizer_get_ownership(Block);
}

PUBLIC(size_t, __sanitizer_get_allocated_size, uintptr_t Block) {
  return isOurs(Block) ? sizeOf(Block)
                       : __real___sanitizer_get_allocated_size(Block);
}

PUBLIC(uintptr_t, __sanitizer_get_allocated_begin, uintptr_t Address) {
  uintptr_t Block = liveBlockAt(Address);
  return Block ? Block : __real___sanitizer_get_allocated_begin(Address);
}

/// Other threads that still run have not told theirs.
static size_t liveBytes(void) {
  return __atomic_load_n(&__mvx_asan_live_bytes, __ATOMIC_RELAXED) +
         __mvx_asan_cache.Live;
}

PUBLIC(size_t, __sanitizer_get_current_allocated_bytes, void) {
  return __real___sanitizer_get_current_allocated_bytes() + liveBytes();
}

PUBLIC(size_t, __sanitizer_get_heap_size, void) {
  return __real___sanitizer_get_heap_size() + __mvx_asan_mapped_bytes();
}

PUBLIC(size_t, __sanitizer_get_free_bytes, void) {
  return __real___sanitizer_get_free_bytes() + __mvx_asan_mapped_bytes() -
         liveBytes();
}

PUBLIC(void, __sanitizer_purge_allocator, void) {
  __mvx_asan_flush();
  __mvx_asan_empty_quarantine();
  __real___sanitizer_purge_allocator();
}

PUBLIC(int, __sanitizer_install_malloc_and_free_hooks,
       void (*AfterMalloc)(const volatile void *, size_t),
       void (*BeforeFree)(const volatile void *)) {
  int Count =
      __real___sanitizer_install_malloc_and_free_hooks(AfterMalloc, BeforeFree);
  if (Count > 0 && Count <= MostHooks)
    __mvx_asan_hooks[Count - 1] = (struct Hooks){AfterMalloc, BeforeFree};
  return Count;
}

PUBLIC(int, __asan_update_allocation_context, uintptr_t Block) {
  if (!isOurs(Block))
    return __real___asan_update_allocation_context(Block);
  uintptr_t Frames[] = {(uintptr_t)__real___asan_update_allocation_context + 1,
                        (uintptr_t)__builtin_return_address(0)};
  headerOf(Block)->Context = __mvx_asan_context(&(struct Trace){Frames, 2, 0});
  return 1;
}
