/* On i386 the thread pointer is the base of the segment in %gs. */
#ifndef MVX_LIBC_THREAD_AREA_H
#define MVX_LIBC_THREAD_AREA_H
#ifdef __i386__

/* The kernel's struct user_desc. */
struct ThreadArea {
  unsigned entry;
  void *base;
  unsigned limit;
  unsigned flags;
};

#define ANY_GDT_ENTRY (~0U)

static inline struct ThreadArea describeThreadArea(unsigned entry, void *base) {
  enum { Is32Bit = 0x01, LimitInPages = 0x10, Usable = 0x40 };
  return (struct ThreadArea){entry, base, 0xfffff,
                             Is32Bit | LimitInPages | Usable};
}

static inline unsigned currentGdtEntry(void) {
  unsigned short selector;
  __asm__("mov %%gs, %0" : "=r"(selector));
  return selector / 8;
}

#endif
#endif /* MVX_LIBC_THREAD_AREA_H */
