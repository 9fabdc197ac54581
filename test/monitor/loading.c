// The loader reads libraries and the time stamp counter without the monitor,
// and on the monitor's processor. No other code can tell.
//
// RUN: rm -rf %t && mkdir %t && cd %t && printf ab > data
// RUN: %cc -DLIBRARY -shared -fPIC %s -o libearly.so
// RUN: %cc -DWHO=0 %s ./libearly.so -o 0 && %cc -DWHO=1 %s ./libearly.so -o 1
// RUN: %cc -DLIBRARY -DPROGRAM -static %s -o static
// RUN: %cc -m32 -DLIBRARY -DPROGRAM %s -o i386
// RUN: mvx-cc -D_GNU_SOURCE --distribute=asan -n 3 %s ./libearly.so -o linked
//
// RUN: ./0 > native
// RUN: mvx-run --variant ./0 --variant ./0 --variant ./0 -- | diff - native
// RUN: mvx-run --variant ./static --variant ./static -- | diff - native
// RUN: mvx-run --variant ./i386 --variant ./i386 -- | diff - native
// RUN: ./linked | diff - native
//
// The leader's loader gets another descriptor than the followers' do.
// RUN: sh -c './linked 3<data 4<data' | diff - native
// RUN: sh -c './linked <&-' | diff - native
//
// RUN: %exits 86 mvx-run --variant ./0 --variant ./1 -- 2>&1 | FileCheck %s
// CHECK: the variants disagree on lseek

#include "Inputs/check.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

extern int Fd, Processors;
extern char First;

#ifdef LIBRARY
int Fd, Processors;
char First;

__attribute__((constructor)) static void beEarly(void) {
  // Only the leader has this descriptor, which was the loader's.
  Fd = open("data", O_RDONLY);
  EXPECT(syscall(SYS_read, Fd, &First, 1) == 1);
  EXPECT(write(Fd, &(uint64_t){__builtin_ia32_rdtsc()}, 8) == -1);
  cpu_set_t Allowed;
  EXPECT(sched_getaffinity(0, sizeof(Allowed), &Allowed) == 0);
  Processors = CPU_COUNT(&Allowed);
}
#endif

#if defined(PROGRAM) || !defined(LIBRARY)
int main(void) {
  EXPECT(syscall(SYS_lseek, Fd, WHO, SEEK_SET) == 0);
  printf("%c %d\n", First, Processors);
  return 0;
}
#endif
