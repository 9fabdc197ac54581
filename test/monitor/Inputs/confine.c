// confine ACTION CALLS PROGRAM ARGUMENT...: runs a program under a seccomp
// filter, as a container or a service manager does.
//
// ACTION is eperm, enosys, eacces, trap or kill. CALLS is a number on x86-64;
// "i386", for all of that architecture's; "unknown", for the numbers that Linux
// has not given out; "memfd-exec", for executable memory files; or "make-exec",
// for mprotect with PROT_EXEC.

#include "check.h"

#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

struct Test {
  uint32_t Offset;
  uint16_t Jump;
  uint32_t Value;
};

static uint32_t actionNamed(const char *Name) {
  if (!strcmp(Name, "kill"))
    return SECCOMP_RET_KILL_PROCESS;
  if (!strcmp(Name, "trap"))
    return SECCOMP_RET_TRAP;
  return SECCOMP_RET_ERRNO | (!strcmp(Name, "enosys")   ? ENOSYS
                              : !strcmp(Name, "eacces") ? EACCES
                                                        : EPERM);
}

int main(int Argc, char **Argv) {
  enum {
    Arch = offsetof(struct seccomp_data, arch),
    Number = offsetof(struct seccomp_data, nr),
    Second = offsetof(struct seccomp_data, args[1]),
    Third = offsetof(struct seccomp_data, args[2]),
    LastKnown = 472,
    MemfdExec = 0x10,
  };
  EXPECT(Argc > 3);
  const char *Calls = Argv[2];
  struct Test A = {Arch, BPF_JEQ, AUDIT_ARCH_X86_64};
  struct Test B = {Number, BPF_JEQ, strtoul(Calls, NULL, 10)};
  if (!strcmp(Calls, "i386"))
    A = B = (struct Test){Arch, BPF_JEQ, AUDIT_ARCH_I386};
  if (!strcmp(Calls, "unknown"))
    A = B = (struct Test){Number, BPF_JGT, LastKnown};
  if (!strcmp(Calls, "memfd-exec")) {
    A = (struct Test){Number, BPF_JEQ, SYS_memfd_create};
    B = (struct Test){Second, BPF_JSET, MemfdExec};
  }
  if (!strcmp(Calls, "make-exec")) {
    A = (struct Test){Number, BPF_JEQ, SYS_mprotect};
    B = (struct Test){Third, BPF_JSET, PROT_EXEC};
  }
  struct sock_filter Rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, A.Offset),
      BPF_JUMP(BPF_JMP | A.Jump, A.Value, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, B.Offset),
      BPF_JUMP(BPF_JMP | B.Jump, B.Value, 0, 1),
      BPF_STMT(BPF_RET, actionNamed(Argv[1])),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog Filter = {sizeof(Rules) / sizeof(*Rules), Rules};
  EXPECT(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
  // File permissions bind root too. Any other user may not make this call.
  prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0);
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &Filter) == 0);
  execvp(Argv[3], Argv + 3);
  return 127;
}
