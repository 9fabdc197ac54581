// A planted bug: a function pointer leads to bytes that are no part of the
// program. The argument says where they lie. They only return 42.

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Page = 4096, All = PROT_READ | PROT_WRITE | PROT_EXEC };

// mov eax, 42; ret
static const unsigned char Bytes[] = {0xb8, 42, 0, 0, 0, 0xc3};

// The signal is raised, so its handler may call anything.
// NOLINTBEGIN(bugprone-signal-handler)
__attribute__((noinline)) static void divert(void *Target) {
  int (*volatile Pointer)(void) = (int (*)(void))Target;
  printf("returned %d\n", Pointer());
  fflush(stdout);
}

__attribute__((noinline)) static int victim(void) { return getpid() > 0; }

// The same on a page of its own.
int distant(void);
__asm__(".text\n.balign 4096\n.type distant, @function\ndistant:\n"
        ".cfi_startproc\nmov $1, %eax\nret\n.cfi_endproc\n.balign 4096");

static void *pageOf(void *Address) {
  return (char *)Address - (unsigned long)Address % Page;
}

static void protect(void *Address, int Access) {
  if (mprotect(pageOf(Address), Page, Access) != 0)
    exit(1);
}

static void *copyTo(int Access, int Type) {
  return memcpy(mmap(NULL, Page, Access, Type | MAP_ANONYMOUS, -1, 0), Bytes,
                sizeof Bytes);
}
// NOLINTEND(bugprone-signal-handler)

static void *writeAndMap(int Fd, int Type) {
  if (write(Fd, Bytes, sizeof Bytes) != sizeof Bytes)
    exit(1);
  return mmap(NULL, Page, PROT_READ | PROT_EXEC, Type, Fd, 0);
}

static void *fromStack(void *Unused) {
  unsigned char Local[sizeof Bytes];
  divert(memcpy(Local, Bytes, sizeof Bytes));
  return Unused;
}

static void fromMapping(int Unused) { divert(copyTo(All, MAP_PRIVATE)); }

static void leave(int Unused) { _exit(3); }

int main(int Argc, char **Argv) {
  const char *Place = Argv[1];
  signal(SIGSEGV, leave);
  if (!strcmp(Place, "stack"))
    fromStack(NULL);
  if (!strcmp(Place, "mapping"))
    fromMapping(0);
  if (!strcmp(Place, "shared"))
    divert(copyTo(All, MAP_SHARED));
  if (!strcmp(Place, "mprotect")) {
    void *Target = copyTo(PROT_READ | PROT_WRITE, MAP_PRIVATE);
    protect(Target, PROT_READ | PROT_EXEC);
    divert(Target);
  }
  if (!strcmp(Place, "code")) {
    victim();
    protect((void *)victim, All);
    for (unsigned I = 0; I != sizeof Bytes; ++I)
      ((volatile unsigned char *)victim)[I] = Bytes[I];
    divert((void *)victim);
  }
  if (!strcmp(Place, "closed-code")) {
    protect((void *)distant, PROT_READ | PROT_WRITE);
    memcpy((void *)distant, Bytes, sizeof Bytes);
    protect((void *)distant, PROT_READ | PROT_EXEC);
    divert((void *)distant);
  }
  if (!strcmp(Place, "replaced-code"))
    divert(memcpy(mmap((void *)distant, Page, All,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
                  Bytes, sizeof Bytes));
  if (!strcmp(Place, "file"))
    divert(writeAndMap(open(Argv[2], O_RDWR | O_CREAT, 0700), MAP_PRIVATE));
  if (!strcmp(Place, "memory-file"))
    divert(writeAndMap((int)syscall(SYS_memfd_create, "bytes", 0), MAP_SHARED));

  if (!strcmp(Place, "thread")) {
    pthread_t Other;
    pthread_create(&Other, NULL, fromStack, NULL);
    pthread_join(Other, NULL);
  }
  if (!strcmp(Place, "handler")) {
    signal(SIGUSR1, fromMapping);
    raise(SIGUSR1);
  }
  if (!strcmp(Place, "child")) {
    if (fork() == 0)
      fromMapping(0);
    wait(NULL);
  }
  if (!strcmp(Place, "exec"))
    execl(Argv[2], Argv[2], "mapping", NULL);
  return 0;
}
