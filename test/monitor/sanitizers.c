// A sanitizer's report is an alarm, whichever variant makes it.
//
// RUN: %cc -g %s -o %t
// RUN: %cc -g -fsanitize=address %s -o %t.asan
// RUN: %cc -g -fsanitize=memory %s -o %t.msan
// RUN: %cc -g -fsanitize=undefined %s -o %t.ubsan
// RUN: %cc -g -m32 -fsanitize=address %s -o %t.asan32
// RUN: %cc -g -m32 -fsanitize=undefined %s -o %t.ubsan32
// DEFINE: %{all} = mvx-run --variant %t --variant %t.asan --variant %t.msan \
// DEFINE:   --variant %t.ubsan --
// DEFINE: %{i386} = mvx-run --variant %t.asan32 --variant %t.ubsan32 --
// DEFINE: %{check} = FileCheck %s --implicit-check-not='{{^survived}}' --check-prefix
//
// RUN: %{all} clean 2>&1 | FileCheck %s --check-prefix=CLEAN
// RUN: %{i386} clean 2>&1 | FileCheck %s --check-prefix=CLEAN
// RUN: %{all} clean 2>&1 <&- | FileCheck %s --check-prefix=CLEAN
// RUN: llvm-strip %t.asan -o %t.stripped
// RUN: mvx-run --variant %t.stripped --variant %t -- clean | grep survived
// CLEAN-NOT: mvx:
// CLEAN: survived
//
// The user's options hold, and the program sees them unchanged.
// RUN: env ASAN_OPTIONS=detect_leaks=1:verbosity=1 %{all} clean 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OPTIONS
// OPTIONS: mvx: variant 1 ({{.*}}): {{.*}}AddressSanitizer Init done
// OPTIONS: survived detect_leaks=1:verbosity=1{{$}}
//
// A runtime executes the program again if its stack has no limit.
// RUN: (ulimit -s hard; mvx-run --variant %t.msan --variant %t.msan -- clean) \
// RUN:   | grep survived

#include "Inputs/check.h"

#include <limits.h>

int main(int Argc, char **Argv) {
  char *volatile Block = malloc(8);
  volatile int Large = INT_MAX;

  // RUN: %exits 86 %{all} heap 2>&1 | %{check}=HEAP
  // RUN: %exits 86 %{i386} heap 2>&1 | %{check}=HEAP
  // RUN: env ASAN_OPTIONS=log_path=%t.log:abort_on_error=1:exitcode=0 \
  // RUN:   %exits 86 %{all} heap 2>&1 | %{check}=HEAP
  // HEAP: mvx: alarm: a sanitizer found an error in variant {{.*}}.asan
  // HEAP: ERROR: AddressSanitizer: heap-buffer-overflow
  // HEAP: #0 {{.*}} in main {{.*}}sanitizers.c:[[@LINE+3]]
  // HEAP: SUMMARY: AddressSanitizer: heap-buffer-overflow in main
  if (!strcmp(Argv[1], "heap"))
    Block[8] = 1;

  // RUN: %exits 86 %{all} unset 2>&1 | %{check}=UNSET
  // UNSET: mvx: alarm: a sanitizer found an error in variant 2
  // UNSET: MemorySanitizer: use-of-uninitialized-value
  if (!strcmp(Argv[1], "unset") && Block[1] == 1)
    Large = 0;

  // RUN: %exits 86 %{all} sum 2>&1 | %{check}=SUM
  // RUN: %exits 86 %{i386} sum 2>&1 | %{check}=SUM
  // SUM: sanitizers.c:[[@LINE+2]]:{{.*}} runtime error: signed integer overflow
  if (!strcmp(Argv[1], "sum"))
    Large += Argc;

  // The variant with the check says more than the ones that crash without it.
  // RUN: %exits 86 %{all} divide 2>&1 | %{check}=DIVIDE
  // DIVIDE: mvx: alarm: a sanitizer found an error in variant 3
  // DIVIDE: runtime error: division by zero
  if (!strcmp(Argv[1], "divide"))
    Large /= Argc - 2;

  // Each kind of report is shown.
  // RUN: %exits 86 %{all} both 2>&1 | %{check}=BOTH
  // BOTH: AddressSanitizer: heap-buffer-overflow
  // BOTH: mvx: variant 3 ({{.*}}) reports another error
  // BOTH: runtime error: signed integer overflow
  if (!strcmp(Argv[1], "both"))
    Large += Block[8] = 1;

  // Even a crash that all share is an alarm if a sanitizer reports it.
  // RUN: %exits 86 mvx-run --variant %t.asan --variant %t.asan -- wild 2>&1 \
  // RUN:   | %{check}=WILD
  // WILD: ERROR: AddressSanitizer: SEGV on unknown address
  if (!strcmp(Argv[1], "wild"))
    *(volatile char *)8 = 1;

  Block = NULL; // A leak, which LeakSanitizer cannot look for under ptrace.
  const char *Options = getenv("ASAN_OPTIONS");
  printf("survived %s\n", Options ? Options : "");
}
