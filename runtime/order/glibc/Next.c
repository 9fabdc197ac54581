//===- Next.c - Finding the functions that this library hides -------------===//
//
// dlsym() would take the loader's lock, which is not ordered, and would free
// the message that dlerror() has just returned, perhaps to be printed by the
// very function that is being looked up. So this reads the symbol tables
// itself.
//
//===----------------------------------------------------------------------===//

#include "runtime/order/glibc/Library.h"

#include <link.h>

struct Table {
  const ElfW(Sym) * symbols;
  const char *names;
  const ElfW(Half) * versions;
  const uint32_t *gnuHash, *hash;
};

static struct Table tableOf(const struct link_map *library) {
  struct Table table = {0};
  for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag; ++entry) {
    // The loader relocates these, unless the section is read-only.
    uintptr_t address = entry->d_un.d_ptr;
    void *at = (void *)(address < library->l_addr ? address + library->l_addr
                                                  : address);
    if (entry->d_tag == DT_SYMTAB)
      table.symbols = at;
    else if (entry->d_tag == DT_STRTAB)
      table.names = at;
    else if (entry->d_tag == DT_VERSYM)
      table.versions = at;
    else if (entry->d_tag == DT_GNU_HASH)
      table.gnuHash = at;
    else if (entry->d_tag == DT_HASH)
      table.hash = at;
  }
  return table;
}

bool isSame(const char *left, const char *right) {
  for (; *left && *left == *right; ++left)
    ++right;
  return *left == *right;
}

static bool defines(const struct Table *table, uint32_t index,
                    const char *name) {
  enum { OldVersion = 0x8000 };
  if (table->symbols[index].st_shndx == SHN_UNDEF ||
      (table->versions && table->versions[index] & OldVersion))
    return false;
  return isSame(name, table->names + table->symbols[index].st_name);
}

/// Returns the symbol's index, or 0.
static uint32_t search(const struct Table *table, const char *name) {
  if (!table->gnuHash) {
    for (uint32_t index = 1; table->hash && index < table->hash[1]; ++index)
      if (defines(table, index, name))
        return index;
    return 0;
  }
  uint32_t hash = 5381;
  for (const char *next = name; *next; ++next)
    hash = hash * 33 + (unsigned char)*next;
  const uint32_t *header = table->gnuHash;
  const uint32_t *buckets = header + 4 + header[2] * (sizeof(long) / 4);
  const uint32_t *chains = buckets + header[0] - header[1];
  for (uint32_t index = buckets[hash % header[0]]; index; ++index) {
    if ((chains[index] | 1) == (hash | 1) && defines(table, index, name))
      return index;
    if (chains[index] & 1)
      break;
  }
  return 0;
}

bool isDefined(const char *name) {
  for (const struct link_map *next = _r_debug.r_map; next;
       next = next->l_next) {
    struct Table table = tableOf(next);
    if (search(&table, name))
      return true;
  }
  return false;
}

bool isImported(const char *name) {
  for (const struct link_map *next = _r_debug.r_map; next;
       next = next->l_next) {
    struct Table table = tableOf(next);
    // A GNU table counts the symbols that it leaves out, which come first.
    const uint32_t *header = table.gnuHash ? table.gnuHash : table.hash;
    for (uint32_t index = 1; header && index < header[1]; ++index)
      if (table.symbols[index].st_shndx == SHN_UNDEF &&
          isSame(name, table.names + table.symbols[index].st_name))
        return true;
  }
  return false;
}

void *findNext(const char *name, bool *inLibc) {
  const struct link_map *library = _r_debug.r_map;
  while (library->l_ld != _DYNAMIC)
    library = library->l_next;
  while ((library = library->l_next)) {
    struct Table table = tableOf(library);
    uint32_t index = search(&table, name);
    if (!index)
      continue;
    if (inLibc)
      *inLibc = search(&table, "__libc_start_main") ||
                search(&table, "__sanitizer_print_stack_trace");
    const ElfW(Sym) *symbol = &table.symbols[index];
    void *address = (void *)(library->l_addr + symbol->st_value);
    if (ELF32_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
      return ((void *(*)(void))address)();
    return address;
  }
  return 0;
}
