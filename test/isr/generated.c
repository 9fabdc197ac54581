// A program that generates code on purpose is told so, and what to do.
//
// RUN: %cc %s -lpcre2-8 -lffi -o %t
// RUN: %t 'a+b' && %t
// RUN: %exits 86 %isr %t 'a+b' 2>&1 | FileCheck %s --check-prefix=PCRE
// PCRE: likely cause: the program generates code on purpose: {{.*}} PCRE's JIT
// PCRE-NEXT: remedy: {{.*}} (*NO_JIT)
// RUN: %isr %t '(*NO_JIT)a+b'
//
// RUN: %exits 86 %isr %t 2>&1 | FileCheck %s --check-prefix=FFI
// FFI: likely cause: the program generates code on purpose: {{.*}} libffi
// FFI-NEXT: remedy:

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ffi.h>
#include <pcre2.h>

static int match(const char *Pattern) {
  int Error;
  PCRE2_SIZE Offset;
  pcre2_code *Code = pcre2_compile((PCRE2_SPTR)Pattern, PCRE2_ZERO_TERMINATED,
                                   0, &Error, &Offset, NULL);
  pcre2_jit_compile(Code, PCRE2_JIT_COMPLETE);
  return pcre2_match(Code, (PCRE2_SPTR) "xaab", 4, 0, 0,
                     pcre2_match_data_create(1, NULL), NULL);
}

static void answer(ffi_cif *Call, void *Result, void **Arguments, void *Data) {
  *(ffi_arg *)Result = 1;
}

static int callClosure(void) {
  void *Code;
  ffi_cif Call;
  ffi_closure *Closure = ffi_closure_alloc(sizeof(ffi_closure), &Code);
  ffi_prep_cif(&Call, FFI_DEFAULT_ABI, 0, &ffi_type_sint, NULL);
  ffi_prep_closure_loc(Closure, &Call, answer, NULL, Code);
  return ((int (*)(void))Code)();
}

int main(int Argc, char **Argv) {
  return (Argc > 1 ? match(Argv[1]) : callClosure()) != 1;
}
