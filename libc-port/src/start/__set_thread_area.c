/* Points the first thread's thread pointer at its descriptor. */
#include "pthread_impl.h"
#include "thread_area.h"

int __set_thread_area(void *descriptor) {
#ifdef __x86_64__
  enum { ArchSetFs = 0x1002 };
  return __syscall(SYS_arch_prctl, ArchSetFs, descriptor);
#else
  struct ThreadArea area = describeThreadArea(ANY_GDT_ENTRY, descriptor);
  long result = __syscall(SYS_set_thread_area, &area);
  if (result == 0)
    __asm__ volatile("mov %w0, %%gs" : : "r"(area.entry * 8 + 3) : "memory");
  return result;
#endif
}
