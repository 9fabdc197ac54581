//===- OpenMP.c - What the OpenMP runtimes of GCC and LLVM need -----------===//

#include "runtime/order/glibc/Library.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

/// libgomp spins for milliseconds before it sleeps. In its turn it would do so
/// in vain, at every barrier.
EXPORT char *getenv(const char *name) {
  char *value = NEXT(getenv)(name);
  if (!value && __mvx_process->turn_call && isSame(name, "GOMP_SPINCOUNT"))
    return "0";
  return value;
}

// libomp prints one of its own addresses into a shared file, where only a
// second copy of it in the same process would look. It gets private memory
// instead.

/// From the making of that file until it is mapped.
static __thread int registration = -1;

static bool isRegistration(const char *name) {
  for (const char *prefix = "/__KMP_REGISTERED_LIB_"; *prefix; ++prefix)
    if (*name++ != *prefix)
      return false;
  return true;
}

EXPORT int shm_open(const char *name, int flags, mode_t mode) {
  if (!(flags & O_CREAT) || !isRegistration(name))
    return NEXT(shm_open)(name, flags, mode);
  // libomp is about to read the whole environment. It spins like libgomp, and
  // would wait for another thread's task without ever giving up its turn.
  if (__mvx_process->turn_call) {
    setenv("KMP_BLOCKTIME", "0", 0);
    // With this, it would abort at a detached task.
    if (!isImported("omp_fulfill_event"))
      setenv("KMP_TASKING", "0", 0);
  }
  return registration = memfd_create("libomp", MFD_CLOEXEC);
}

EXPORT void *mmap(void *hint, size_t size, int access, int flags, int fd,
                  off_t offset) {
  if (fd >= 0 && fd == registration) {
    registration = -1;
    flags = MAP_PRIVATE;
  }
  return NEXT(mmap)(hint, size, access, flags, fd, offset);
}
