// The two kinds of program that mvx-cc links, with a library for one of them.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{asan} = mvx-cc --distribute=asan -n 3 -g -O1
// DEFINE: %{long} = aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
// RUN: %{asan} -DLIBRARY -shared -fPIC %s -o libcopy.so
// RUN: %{asan} -DPROGRAM %s -L. -lcopy '-Wl,-rpath,$ORIGIN' -o checked
// RUN: ./checked short | FileCheck %s --check-prefix=GOOD
// RUN: %exits 86 ./checked %{long} 2>&1 | FileCheck %s --check-prefix=CHECKED
// RUN: ./checked short <&- | FileCheck %s --check-prefix=GOOD
// RUN: ./checked short >&- 2>&-
//
// RUN: mvx-cc --distribute=msan,ubsan -DLIBRARY -DPROGRAM %s -o mixed
// RUN: (ulimit -s hard; ./mixed short) | FileCheck %s --check-prefix=GOOD
//
// RUN: mvx-cc --diversify=stack -DLIBRARY -DPROGRAM -fno-stack-protector %s \
// RUN:   -o stacks
// RUN: ./stacks short | FileCheck %s --check-prefix=GOOD
// RUN: %exits 86 ./stacks %{long} 2>&1 | FileCheck %s --check-prefix=STACKS
// RUN: mvx-cc --diversify=stack -DLIBRARY -DPROGRAM -fno-stack-protector %s \
// RUN:   -m32 -o stacks
// RUN: ./stacks short | FileCheck %s --check-prefix=GOOD
// RUN: %exits 86 ./stacks %{long} 2>&1 | FileCheck %s --check-prefix=STACKS
// RUN: %exits 139 ./stacks
//
// GOOD: copied s, caught 2
// STACKS: mvx: alarm: variant 0 (stack grows down) crashed with SIGSEGV
// STACKS-NOT: {{^}}copied

void copy(char *To, const char *From);

#ifdef LIBRARY
void copy(char *To, const char *From) {
  // CHECKED: AddressSanitizer: stack-buffer-overflow
  // CHECKED: #0 {{.*}} in copy {{.*}}linked-variants.c:[[@LINE+3]]
  // CHECKED-NOT: {{^}}copied
  for (; *From; ++From)
    *To++ = *From;
}
#endif

#ifdef PROGRAM
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t Caught;

static void note(int Signal) { ++Caught; }

static char first(const char *Text) {
  char Buffer[16] = "";
  copy(Buffer, Text);
  return Buffer[0];
}

int main(int Argc, char **Argv) {
  struct itimerval Soon = {{0, 0}, {0, 1000}};
  struct sigaction Action = {.sa_handler = note};
  sigaction(SIGALRM, &Action, NULL);
  raise(SIGALRM);
  for (setitimer(ITIMER_REAL, &Soon, NULL); Caught != 2;)
    continue;
  printf("copied %c, caught %d\n", first(Argv[1]), Caught);
}
#endif
