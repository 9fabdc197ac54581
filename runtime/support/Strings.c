//===- Strings.c - String functions without ASan's checks -----------------===//
//
// Each gives what the intercepted function gives. A function that the program
// defines for itself has checks of its own, so it is called as usual.
//
//===----------------------------------------------------------------------===//

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>

/// All of them take at most four words, and return one.
typedef long Function(const void *, const void *, long, long);

#define STRING(Name)                                                           \
  Function usual_##Name __asm__(#Name);                                        \
  __attribute__((weak)) Function __interceptor_trampoline_##Name;              \
  static Function *next_##Name = usual_##Name;
#define COMPARISON(Name) STRING(Name) static bool givesSign_##Name;
#include "runtime/abi/strings.def"

#define STRING(Name)                                                           \
  long __mvx_unchecked_##Name(const void *A, const void *B, long C, long D) {  \
    return next_##Name(A, B, C, D);                                            \
  }
#define COMPARISON(Name)                                                       \
  int __mvx_unchecked_##Name(const void *A, const void *B, long C) {           \
    if (!givesSign_##Name)                                                     \
      return (int)next_##Name(A, B, C, 0);                                     \
    int Result = (int)next_##Name(A, B, C, 0);                                 \
    return (Result > 0) - (Result < 0);                                        \
  }
#include "runtime/abi/strings.def"

void __asan_init(void);

static void start(void) {
  __asan_init();
  // Through next_NAME, so that the compiler cannot know what it holds.
#define STRING(Name)                                                           \
  if (*(Function *volatile *)&next_##Name == __interceptor_trampoline_##Name)  \
    next_##Name = (Function *)dlsym(RTLD_NEXT, #Name);
#define COMPARISON(Name)                                                       \
  givesSign_##Name = *(Function *volatile *)&next_##Name ==                    \
                         __interceptor_trampoline_##Name &&                    \
                     (int)next_##Name("c", "a", 1, 0) == 1;                    \
  STRING(Name)
#include "runtime/abi/strings.def"
}

static void (*const AtStart)(void)
    __attribute__((section(".preinit_array"), used)) = start;
