// A file may be larger than `ulimit -v`, if the part that is loaded is not.
//
// UNSUPPORTED: isr
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %cc -DLIBRARY -shared -fPIC %s -o libanswer.so
// RUN: %cc %s ./libanswer.so -o small && cp small large
// RUN: printf '#!/bin/sh\necho 42\nexit\n' > script && chmod +x script
// RUN: truncate -s 2G large libanswer.so script
//
// DEFINE: %{hard} = prlimit --as=1000000000
// DEFINE: %{small} = mvx-run --variant ./small --variant ./small
// RUN: %{hard}: mvx-run --variant ./large --variant ./large | grep 42
// RUN: %{hard} %{small} | grep 42
// RUN: %{hard} %{small} --allow-exec=all -- ./large | grep 42
// RUN: %{hard} %{small} --allow-exec=%t/script -- ./script | grep 42
//
// The monitor does need all of a variant's own executable.
// RUN: %exits 125 %{hard} mvx-run --variant ./large --variant ./large 2>&1 | \
// RUN:   FileCheck %s
// CHECK: the monitor cannot map a file (see ulimit -v)
// RUN: rm large libanswer.so script

#include <stdio.h>
#include <unistd.h>

int answer(void);

#ifdef LIBRARY
int answer(void) { return 42; }
#else
int main(int Argc, char **Argv) {
  if (Argc > 1)
    return execv(Argv[1], Argv + 1);
  printf("%d\n", answer());
}
#endif
