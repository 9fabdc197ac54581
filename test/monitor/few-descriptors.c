// Wherever the monitor runs out of descriptors, it says so. It does not take a
// library that it cannot look at for one without variants.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mvx-cc --distribute=asan -n 3 -DLIBRARY -shared -fPIC %s -o libanswer.so
// RUN: mvx-cc --distribute=asan -n 3 %s ./libanswer.so -o program
// RUN: bash -c 'for n in {6..40}; do (ulimit -n $n; exec ./program) 2>&1 | \
// RUN:   tr "\n" " "; echo "status ${PIPESTATUS[0]}"; done' > outcomes
// RUN: not grep -Ev '^(42 status 0|mvx: .*Too many open files status 125)$' \
// RUN:   outcomes
// RUN: FileCheck %s < outcomes
// CHECK: the monitor has no descriptor left (see ulimit -n)
// CHECK: 42 status 0

#include <stdio.h>

int answer(void);

#ifdef LIBRARY
int answer(void) { return 42; }
#else
int main(void) { printf("%d\n", answer()); }
#endif
