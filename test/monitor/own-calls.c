// A call that seems to come from the loader is still compared if it has an
// effect outside. Variant 1 borrows one of the loader's instructions for it.
//
// RUN: %cc -DWHO=0 %s -o %t.0 && %cc -DWHO=1 %s -o %t.1
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir && echo intact > file
// DEFINE: %{run} = mvx-run --variant %t.1 --variant %t.0 --
// RUN: %{run} look
// RUN: %exits 86 %{run} write
// RUN: %exits 86 %{run} truncate
// RUN: %exits 86 %{run} read < file
// RUN: %exits 86 %{run} close
// RUN: %exits 86 %{run} unlink
// RUN: %exits 86 %{run} marked
// RUN: %exits 86 %{run} reuse 3<&-
// RUN: echo x | %exits 86 %{run} reopen 3<&-
// RUN: grep intact file

#include "Inputs/check.h"

#include <fcntl.h>
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static void *Instruction;
static sigjmp_buf Back;

static int search(struct dl_phdr_info *Object, size_t Size, void *Unused) {
  for (int I = 0; I != Object->dlpi_phnum; ++I) {
    const ElfW(Phdr) *Part = &Object->dlpi_phdr[I];
    if (Object->dlpi_addr == getauxval(AT_BASE) && (Part->p_flags & PF_X))
      Instruction = memmem((char *)Object->dlpi_addr + Part->p_vaddr,
                           Part->p_filesz, "\x0f\x05\x48\x3d", 4);
  }
  return 0;
}

static void comeBack(int Signal) { siglongjmp(Back, 1); }

// Single-steps through the instruction, so that only the comparison runs after
// it.
static void callAsLoader(long Number, long A, long B, long C) {
  if (WHO && !sigsetjmp(Back, 0))
    __asm__ volatile("mov %%rsp, %%r11; mov %%ss, %%ecx; push %%rcx\n"
                     "push %%r11; pushf; orl $0x100, (%%rsp)\n"
                     "mov %%cs, %%ecx; push %%rcx; push %0; iretq"
                     :
                     : "b"(Instruction), "a"(Number), "D"(A), "S"(B), "d"(C)
                     : "rcx", "r11", "memory");
}

int main(int Argc, char **Argv) {
  const char *Case = Argv[1];
  char Byte = 'x';
  dl_iterate_phdr(search, NULL);
  EXPECT(Instruction && signal(SIGTRAP, comeBack) != SIG_ERR);
  if (!strcmp(Case, "look"))
    callAsLoader(SYS_access, (long)"file", R_OK, 0);
  if (!strcmp(Case, "write"))
    callAsLoader(SYS_write, 1, (long)&Byte, 1);
  if (!strcmp(Case, "truncate"))
    callAsLoader(SYS_open, (long)"file", O_RDONLY | O_TRUNC, 0);
  if (!strcmp(Case, "read"))
    callAsLoader(SYS_read, 0, (long)&Byte, 1);
  if (!strcmp(Case, "close"))
    callAsLoader(SYS_close, 1, 0, 0);
  if (!strcmp(Case, "unlink"))
    callAsLoader(SYS_unlink, (long)"file", 0, 0);
  // Descriptor 3 is the loader's, until the program takes the number over.
  if (!strcmp(Case, "reuse")) {
    callAsLoader(SYS_open, (long)"file", O_RDONLY, 0);
    EXPECT(dup2(open("file", O_WRONLY), 3) == 3);
    callAsLoader(SYS_write, 3, (long)&Byte, 1);
  }
  if (!strcmp(Case, "reopen")) {
    callAsLoader(SYS_open, (long)"/dev/stdin", O_RDONLY, 0);
    callAsLoader(SYS_read, 3, (long)&Byte, 1);
  }
  // The mark of a training build means nothing in another program.
  if (!strcmp(Case, "marked") && WHO)
    syscall(SYS_open, "file", O_WRONLY | O_TRUNC, 0, 0, 0, 0x6d767870L);
}
