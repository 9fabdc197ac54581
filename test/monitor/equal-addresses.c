// The variants of one sanitizer have equal addresses for data, and not for code.
//
// LOCKSTEP: own
// RUN: mvx-cc --distribute=asan -O1 -D_GNU_SOURCE %s -o %t.asan
// RUN: mvx-cc --distribute=msan -O1 -D_GNU_SOURCE %s -o %t.msan
// RUN: mvx-cc --distribute=ubsan -n 3 -no-pie -O1 -D_GNU_SOURCE %s -o %t.ubsan

// They are so after fork and exec too, whatever the limit on the stack.
// RUN: %t.asan data %t.msan data %t.ubsan data > %t.first
// RUN: grep -c '^child' %t.first | grep -x 3
// RUN: mvx-run --lockstep=isolated -- %t.ubsan data %t.asan data > /dev/null
// RUN: (ulimit -s hard && %t.msan data %t.ubsan data %t.asan data > /dev/null)

// No address comes again in the next run, except those of MSan's fixed heap.
// RUN: %t.asan data %t.ubsan data > %t.second
// RUN: not grep -Fxf %t.first %t.second

// RUN: %exits 86 %t.asan function 2>&1 | FileCheck %s
// RUN: %exits 86 %t.asan global 2>&1 | FileCheck %s
// RUN: %exits 86 %t.ubsan library 2>&1 | FileCheck %s
// RUN: %exits 86 %t.ubsan loaded 2>&1 | FileCheck %s
// RUN: %exits 86 %t.ubsan generated 2>&1 | FileCheck %s
// RUN: %exits 86 mvx-run --addresses=own -- %t.asan data 2>&1 | FileCheck %s
// RUN: mvx-cc --distribute=ubsan --diversify=layout -D_GNU_SOURCE %s -o %t.apart
// RUN: %exits 86 %t.asan data %t.apart data 2>&1 | FileCheck %s
// CHECK: the variants disagree on write

#include "Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Page = 4096, Large = 3 << 20, Private = MAP_PRIVATE | MAP_ANONYMOUS };

static int Global;
static __thread int OfThread;

static char *show(const char *Name, const void *Address) {
  EXPECT(Address && Address != MAP_FAILED);
  dprintf(1, "%s %p\n", Name, Address);
  return (char *)Address;
}

static char *map(void *Hint, size_t Size, int Flags, int Fd) {
  return mmap(Hint, Size, PROT_READ | PROT_WRITE, Flags, Fd, 0);
}

static void showHeap(void) {
  for (size_t Size = 1; Size < 64 << 20; Size *= 7) {
    char *Block = show("malloc", malloc(Size));
    free(show("realloc", realloc(Block, 3 * Size)));
    free(show("aligned", aligned_alloc(Page, Size * Page % Large + Page)));
  }
  show("break", sbrk(0));
}

static void showMappings(const char *File) {
  char *First = show("mapped", map(0, 4 * Page, Private, -1));
  EXPECT(!munmap(First + Page, Page));
  EXPECT(show("hinted", map(First + Page, Page, Private, -1)) == First + Page);
  EXPECT(show("taken", map(First, Page, Private, -1)) != First);

  *First = 'x';
  First = show("moved", mremap(First, Page, Large, MREMAP_MAYMOVE));
  EXPECT(*First == 'x' && mremap(First, Large, Page, 0) == First);
  EXPECT(mremap(First, Page, 2 * Page, MREMAP_MAYMOVE) == First);
  EXPECT(map(0, (size_t)1 << 60, Private, -1) == MAP_FAILED && errno == ENOMEM);
  EXPECT(munmap(First + 1, Page) && errno == EINVAL);

  show("shared", map(0, Large, MAP_SHARED | MAP_ANONYMOUS, -1));
  int Fd = open(File, O_RDONLY);
  show("file", map(0, Large, MAP_PRIVATE, Fd));
  close(Fd);

  // What is mapped behind the C library's back is not overwritten.
  char *Last = map(0, 2 * Large, Private, -1);
  EXPECT(!munmap(Last, 2 * Large));
  EXPECT(syscall(SYS_mmap, Last, 2L * Large, (long)PROT_WRITE,
                 (long)Private | MAP_FIXED, -1L, 0L) == (long)Last);
  EXPECT(map(0, 2 * Large, Private, -1) != Last);
  show("after", map(0, 2 * Large, Private, -1));
}

static void showStack(char **Argv) {
  show("vector", (void *)Argv);
  show("argument", Argv[0]);
  show("variable", getenv("PATH"));
  show("thread", (void *)pthread_self());
  show("thread-local", &OfThread);
  show("errno", &errno);
#if __has_feature(address_sanitizer)
  char Local[100] = "";
  show("local", Local);
#endif

  // The kernel and glibc know where the stack is now.
  char Line[4096] = "";
  int Fd = open("/proc/self/cmdline", O_RDONLY);
  EXPECT(read(Fd, Line, sizeof(Line) - 1) > 0 && !strcmp(Line, Argv[0]));
  close(Fd);
  pthread_attr_t Attributes;
  void *Bottom;
  size_t Size;
  EXPECT(!pthread_getattr_np(pthread_self(), &Attributes) &&
         !pthread_attr_getstack(&Attributes, &Bottom, &Size));
  EXPECT((uintptr_t)__builtin_frame_address(0) - (uintptr_t)Bottom < Size);
}

int main(int Argc, char **Argv) {
  if (!strcmp(Argv[1], "function"))
    show("function", main);
  if (!strcmp(Argv[1], "global"))
    show("global", &Global);
  if (!strcmp(Argv[1], "library"))
    show("library", gnu_get_libc_version());
  if (!strcmp(Argv[1], "loaded"))
    show("loaded", dlsym(dlopen("libutil.so.1", RTLD_NOW), "getpid"));
  if (!strcmp(Argv[1], "generated"))
    show("generated", mmap(0, Page, PROT_READ | PROT_EXEC, Private, -1, 0));
  if (strcmp(Argv[1], "data") != 0)
    return 0;

  showHeap();
  showMappings(Argv[0]);
  showStack(Argv);
  if (!fork()) {
    showHeap();
    show("child", map(0, Page, Private, -1));
    return 0;
  }
  int Status;
  EXPECT(wait(&Status) > 0 && Status == 0);
  return Argc > 2 ? execv(Argv[2], Argv + 2) : 0;
}
