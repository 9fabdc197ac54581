// Code that has not run is hidden, and a fetch must start at an instruction.
//
// RUN: %cc -O1 %s -o %t && %cc -O1 -m32 %s -o %t.32
// RUN: %t middle && %t.32 middle
// RUN: %exits 86 %isr %t middle 2>&1 | FileCheck %s
// RUN: %exits 86 %isr %t.32 middle 2>&1 | FileCheck %s
// CHECK: has jumped into the middle of an instruction
// CHECK: is in wide
// CHECK: xor eax, eax
//
// RUN: %t unrun | grep 'sees b8'
// RUN: %if protection-keys %{ %exits 86 %isr %t unrun 2>&1 | \
// RUN:   grep 'has tried to read its own code' %} \
// RUN: %else %{ %isr %t unrun | grep 'sees f4' %}
// RUN: %if protection-keys %{ %exits 86 %isr %t run %}
//
// What a correct program may do to its code does no harm.
// RUN: %isr %t harmless && %isr %t.32 harmless
// RUN: %cc -O1 -fno-asynchronous-unwind-tables -Wl,-z,noseparate-code -s %s \
// RUN:   -o %t.bare && %isr %t.bare harmless

#include "../monitor/Inputs/check.h"

#include <sys/mman.h>

// Its operand is `xor eax, eax; ret`.
int wide(void);
// A table between functions, one within a function, and a use of that.
extern const int Between[], Within[];
__asm__(".text\n.type wide, @function\nwide:\n.cfi_startproc\n"
        "mov $0xc3c031, %eax\nret\n.cfi_endproc\n.size wide, 6\n"
        "Between: .long 1, 2, 3\n"
        ".cfi_startproc\nret\nWithin: .long 0x04030201\nret\n.cfi_endproc");

// A function on a page that has no table.
int apart(void);
__asm__(".text\n.balign 4096\n.type apart, @function\napart:\n.cfi_startproc\n"
        "mov $1, %eax\nret\n.cfi_endproc\n.balign 4096");

static int isMappedFrom(void *Address, const char *Name) {
  FILE *Maps = fopen("/proc/self/maps", "r");
  int Found = 0;
  for (char Line[1024], *End; fgets(Line, sizeof Line, Maps);)
    if (strtoul(Line, &End, 16) <= (unsigned long)Address &&
        strtoul(End + 1, NULL, 16) > (unsigned long)Address)
      Found = strstr(Line, Name) && strstr(Line, "r-xp");
  fclose(Maps);
  return Found;
}

int main(int Argc, char **Argv) {
  unsigned char *volatile Code = (unsigned char *)wide;
  unsigned char *Page = Code - (unsigned long)Code % 4096;
  if (!strcmp(Argv[1], "middle"))
    return ((int (*)(void))(Code + 1))();
  if (!strcmp(Argv[1], "run"))
    apart();
  if (strcmp(Argv[1], "harmless") != 0)
    return printf("sees %x\n", *(volatile unsigned char *)apart) < 0;

  EXPECT(Between[2] == 3);
#ifdef __x86_64__
  EXPECT(Within[0] == 0x04030201);
#endif
  EXPECT(isMappedFrom((void *)isMappedFrom, strrchr(Argv[0], '/')));
  EXPECT(isMappedFrom((void *)strtoul, "libc.so"));
  EXPECT(mprotect(Page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
  EXPECT(wide() == 0xc3c031);
  EXPECT(mprotect(Page, 4096, PROT_READ | PROT_EXEC) == 0);
  EXPECT(wide() == 0xc3c031);
  EXPECT(madvise(Page, 4096, MADV_DONTNEED) == 0);
  EXPECT(wide() == 0xc3c031 && Between[2] == 3);
  // It only asks.
  EXPECT(mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}
