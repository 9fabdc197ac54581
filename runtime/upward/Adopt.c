//===- Adopt.c - Brings the runtime into a program that lacks it ----------===//
//
// An upward library has the loader open libmvx-upward.so too: see Filter.c.
// By then the program's calls of sigaction() and the rest may be
// bound to glibc. This redirects them, and changes glibc's symbol table for the
// calls that are bound later. It writes to no code.
//
//===----------------------------------------------------------------------===//

#include "runtime/upward/Replaced.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC visibility push(hidden)
#define REPLACE(name) void REPLACEMENT(name)(void);
#define ALIAS(name, other)
#include "runtime/upward/Replaced.def"
void __mvx_enter(void);
#pragma GCC visibility pop

static const struct Replaced {
  const char *name;
  void (*replacement)(void);
} replaced[] = {
#define REPLACE(name) {#name, REPLACEMENT(name)},
#define ALIAS(name, other) {#name, REPLACEMENT(other)},
#include "runtime/upward/Replaced.def"
};
enum { ReplacedCount = sizeof replaced / sizeof *replaced };

/// glibc's own, in the same order.
static void *originals[ReplacedCount];

/// Stores \p value in \p image, even where that is read-only.
static void overwrite(const struct dl_phdr_info *image, uintptr_t *word,
                      uintptr_t value) {
  uintptr_t page = (uintptr_t)word & -PAGE_SIZE;
  int access = PROT_READ | PROT_WRITE;
  for (int i = 0; i < image->dlpi_phnum; ++i) {
    const ElfW(Phdr) *segment = &image->dlpi_phdr[i];
    struct Range range = {image->dlpi_addr + segment->p_vaddr,
                          segment->p_memsz};
    if (!holds(range, (uintptr_t)word))
      continue;
    if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
      access = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (segment->p_type == PT_GNU_RELRO && holds(range, page + PAGE_SIZE - 1))
      access = PROT_READ;
  }
  if (mprotect((void *)page, PAGE_SIZE, access | PROT_WRITE))
    FATAL("an upward library cannot redirect this program's signal functions; "
          "link the program with -mreverse-stack --libc=system");
  *word = value;
  mprotect((void *)page, PAGE_SIZE, access);
}

static uintptr_t dynamicEntry(const struct dl_phdr_info *image, int tag) {
  for (int i = 0; i < image->dlpi_phnum; ++i)
    if (image->dlpi_phdr[i].p_type == PT_DYNAMIC)
      for (const ElfW(Dyn) *entry =
               (ElfW(Dyn) *)(image->dlpi_addr + image->dlpi_phdr[i].p_vaddr);
           entry->d_tag; ++entry)
        if (entry->d_tag == tag)
          return entry->d_un.d_val;
  return 0;
}

/// The loader relocates such an entry, unless the section is read-only.
static uintptr_t tableAt(const struct dl_phdr_info *image, int tag) {
  uintptr_t address = dynamicEntry(image, tag);
  return address < image->dlpi_addr ? address + image->dlpi_addr : address;
}

static void rebind(const struct dl_phdr_info *image, int tag, int sizeTag) {
  const ElfW(Rela) *relocations = (ElfW(Rela) *)tableAt(image, tag);
  size_t count = dynamicEntry(image, sizeTag) / sizeof *relocations;
  for (size_t i = 0; i < count; ++i) {
    unsigned type = ELF64_R_TYPE(relocations[i].r_info);
    if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT &&
        type != R_X86_64_64)
      continue;
    uintptr_t *word = (uintptr_t *)(image->dlpi_addr + relocations[i].r_offset);
    for (int j = 0; j < ReplacedCount; ++j)
      if (originals[j] && *word == (uintptr_t)originals[j])
        overwrite(image, word, (uintptr_t)replaced[j].replacement);
  }
}

/// In glibc, the table of strings follows that of symbols.
static void redefine(const struct dl_phdr_info *libc) {
  const char *names = (const char *)tableAt(libc, DT_STRTAB);
  for (ElfW(Sym) *symbol = (ElfW(Sym) *)tableAt(libc, DT_SYMTAB);
       (const char *)(symbol + 1) <= names; ++symbol)
    for (int i = 0; i < ReplacedCount; ++i)
      if (libc->dlpi_addr + symbol->st_value == (uintptr_t)originals[i] &&
          !strcmp(names + symbol->st_name, replaced[i].name))
        overwrite(libc, &symbol->st_value,
                  (uintptr_t)replaced[i].replacement - libc->dlpi_addr);
}

static int redirect(struct dl_phdr_info *image, size_t size, void *libc) {
  if (image->dlpi_addr == ((const struct link_map *)libc)->l_addr)
    redefine(image);
  rebind(image, DT_RELA, DT_RELASZ);
  rebind(image, DT_JMPREL, DT_PLTRELSZ);
  return 0;
}

__attribute__((constructor)) static void adopt(void) {
  if (dlsym(RTLD_DEFAULT, "__mvx_upward_enter") != (void *)__mvx_enter)
    return; // The program has its own.
  void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  __mvx_find_next(libc);
  for (int i = 0; i < ReplacedCount; ++i)
    originals[i] = dlsym(libc, replaced[i].name);
  __mvx_start_first_thread();

  struct link_map *map = NULL;
  dlinfo(libc, RTLD_DI_LINKMAP, (void *)&map);
  dl_iterate_phdr(redirect, map);
  for (int number = 1; number < NSIG; ++number)
    __mvx_upward_wrap_handler(number);
}
