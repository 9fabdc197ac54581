// A library that is opened later is encrypted too, if it is the program's own.
//
// RUN: %cc -shared -fPIC -DLIBRARY %s -o %t.so && %cc %s -o %t
// RUN: mvx-run --isr --trace -- %t open %t.so 2>&1 | FileCheck %s
// CHECK: returned 42
// CHECK: [variant 0, isr] {{.*}}.tmp.so: {{[1-9][0-9]*}} of {{[0-9]+}} bytes decrypted
//
// One that the program has written is not, unless --trust-code says so.
// RUN: %t copy %t.so %t.copy
// RUN: %exits 86 %isr %t copy %t.so %t.copy 2>&1 | FileCheck %s --check-prefix=COPY
// COPY: has come to foreign code
// COPY: .copy has changed since the program started
// COPY: remedy: {{.*}} --trust-code
// RUN: mvx-run --isr --trust-code=%t.copy -- %t copy %t.so %t.copy
//
// Nor is a program that it has written.
// RUN: %exits 86 %isr sh -c 'cp %t %t.new; %t.new open %t.so' 2>&1 | \
// RUN:   grep 'the program executed .*, which is foreign code'
//
// To write over a library that is open changes none of its code.
// RUN: %cc -shared -fPIC -DLIBRARY -DANSWER=43 %s -o %t.other.so
// RUN: cp %t.so %t.copy && %t overwrite %t.other.so %t.copy | grep 'returned 43'
// RUN: cp %t.so %t.copy && %isr %t overwrite %t.other.so %t.copy | \
// RUN:   grep 'returned 42'
//
// The loader may relocate code, and a library may have variants.
// RUN: %cc -m32 -shared -fno-pic -Wl,-z,notext -DLIBRARY %s -o %t.32.so
// RUN: %cc -m32 %s -o %t.32 && %isr %t.32 open %t.32.so | grep 'returned 42'
// RUN: mvx-cc --isr -n 2 -shared -fPIC -DLIBRARY %s -o %t.2.so
// RUN: mvx-cc --isr -n 2 %s -o %t.2 && %t.2 open %t.2.so | grep 'returned 42'
// RUN: %exits 86 %t.2 copy %t.2.so %t.copy

#ifdef LIBRARY

#ifndef ANSWER
#define ANSWER 42
#endif
int Zero;
int answer(void) { return ANSWER + Zero; }

#else

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void copy(const char *From, const char *To) {
  static char Bytes[1 << 20];
  ssize_t Size = read(open(From, O_RDONLY), Bytes, sizeof Bytes);
  write(open(To, O_WRONLY | O_CREAT, 0700), Bytes, Size);
}

int main(int Argc, char **Argv) {
  if (!strcmp(Argv[1], "copy"))
    copy(Argv[2], Argv[3]);
  dlclose(dlopen(Argv[Argc - 1], RTLD_NOW));
  void *Library = dlopen(Argv[Argc - 1], RTLD_NOW);
  int (*Answer)(void) = (int (*)(void))dlsym(Library, "answer");
  if (!strcmp(Argv[1], "overwrite"))
    copy(Argv[2], Argv[3]);
  printf("returned %d\n", Answer());
}

#endif
