// A linked program behaves as if it had no variants inside, and each variant
// loads its own share of a library.
//
// UNSUPPORTED: isr
// RUN: rm -rf %t && mkdir -p %t/bin %t/lib && cd %t
// DEFINE: %{cc} = mvx-cc -D_GNU_SOURCE -g
// RUN: %{cc} -n 2 -DLIBRARY -shared -fPIC %s -o lib/libanswer.so
// RUN: cp lib/libanswer.so lib/plugin.so
// RUN: %{cc} -n 2 %s -Llib -lanswer '-Wl,-rpath,$ORIGIN/../lib' -o bin/program
// RUN: ln -s bin/program link && echo hello > input
// RUN: env -i A=1 ./link 'one two' '' 7< input | FileCheck %s
// RUN: env -i A=1 %mvx_build/bin/mvx-run -- ./link 'one two' '' 7< input \
// RUN:   | FileCheck %s
// RUN: (ulimit -S -f 0; ./link 7< input) | grep 'answers 42 42'
//
// RUN: %{cc} -n 3 -DLIBRARY -shared -fPIC %s -o lib/plugin.so
// RUN: %exits 125 ./link 2>&1 7< input | FileCheck %s --check-prefix=COUNT
// COUNT: mvx: error: ./plugin.so: the library has 3 variants
// COUNT-SAME: but the program has 2 variants
//
// RUN: rm lib/libanswer.so
// RUN: %exits 127 ./link 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: ./link: error while loading shared libraries: libanswer.so
// MISSING-NOT: error
//
// RUN: %exits 125 mvx-run --variant ./link 2>&1 | grep 'variants of its own'
// RUN: head -c -100 bin/program > cut && chmod +x cut
// RUN: %exits 125 mvx-run ./cut 2>&1 | grep 'mvx: error: ./cut: '

#ifdef LIBRARY
int answer(void) { return 42; }
#else

#include "Inputs/check.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

int answer(void);

int main(int Argc, char **Argv) {
  char Text[4096] = "";
  // CHECK: [./link] [one two] []
  for (int I = 0; I != Argc; ++I)
    printf("[%s] ", Argv[I]);
  // CHECK-SAME: {A=1} ./link link{{$}}
  for (char **Variable = environ; *Variable; ++Variable)
    printf("{%s} ", *Variable);
  prctl(PR_GET_NAME, Text);
  printf("%s %s\n", (char *)getauxval(AT_EXECFN), Text);

  EXPECT(read(7, Text, 5) == 5 && !memcmp(Text, "hello", 5));
  // CHECK: first free descriptors 3 4
  printf("first free descriptors %d", dup(7));
  printf(" %d\n", dup(7));

  // CHECK: /bin/program{{$}}
  printf("%.*s\n", (int)readlink("/proc/self/exe", Text, sizeof(Text)), Text);
  struct stat Self, Original;
  EXPECT(fstat(open("/proc/self/exe", O_RDONLY), &Self) == 0);
  EXPECT(stat("link", &Original) == 0 && Self.st_ino == Original.st_ino);

  EXPECT(lstat("/proc/self/exe", &Self) == 0 && S_ISLNK(Self.st_mode));

  // A library is loaded once, whatever it is called.
  EXPECT(chdir("lib") == 0);
  void *Plugin = dlopen("./plugin.so", RTLD_NOW);
  EXPECT(Plugin && dlopen("../lib/plugin.so", RTLD_NOW) == Plugin);
  // CHECK: answers 42 42
  int (*Other)(void) = dlsym(Plugin, "answer");
  printf("answers %d %d\n", answer(), Other());

  // Read as data, it is the whole container.
  int Fd = open("plugin.so", O_RDONLY);
  off_t Size = lseek(Fd, 0, SEEK_END);
  char *Bytes = mmap(NULL, Size, PROT_READ, MAP_PRIVATE, Fd, 0);
  EXPECT(memmem(Bytes, Size, "\x89MVX\r\n", 6));
}
#endif
