// exec goes on with the new program's variants, or is held to --allow-exec.
//
// RUN: rm -rf %t.dir && mkdir %t.dir
// RUN: mvx-cc --distribute=ubsan -n 3 %s -o %t.dir/three
// RUN: mvx-cc --diversify=stack -m32 %s -o %t.dir/two
// RUN: cd %t.dir

// Programs of other modes, counts and word sizes, also as interpreters.
// RUN: ./three exec ./two exec ./three say | FileCheck %s --check-prefix=SAY
// RUN: echo '#!%t.dir/two say' > script && chmod +x script
// RUN: ./three exec ./script | FileCheck %s --check-prefix=SAY
// SAY: said
// RUN: %exits 86 ./three exec ./two leak 2>&1 | FileCheck %s --check-prefix=ALARM
// ALARM: the variants disagree on write

// RUN: %exits 125 mvx-run --allow-exec=none -- ./two exec /bin/echo ran 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO
// RUN: mvx-run --allow-exec=none -- ./two exec ./three say | grep -x said
// RUN: %exits 125 mvx-run --allow-exec=/bin/cat -- ./two system 'echo ran' \
// RUN:   2>&1 | FileCheck %s --check-prefix=NO
// NO: the program executed "/bin/{{echo|sh}}", which has no variants and which --allow-exec does not name
// NO-NOT: {{^}}ran

// RUN: mvx-run --allow-exec=/bin/echo -- ./two exec /bin/echo ran | grep -x ran
// RUN: printf '#!/bin/sh\ndate +ran' > plain && chmod +x plain
// RUN: env MVX_OPTIONS=--allow-exec=. ./three exec ./plain | grep -x ran

// What an allowed program executes has its variants again.
// RUN: ./three system './two say | cat' | FileCheck %s --check-prefix=SAY
// RUN: %exits 86 mvx-run --allow-exec=sh -- ./three system './two leak; echo on' \
// RUN:   2>&1 | FileCheck %s --check-prefix=ALARM --implicit-check-not='{{^on}}'

// The arguments are compared.
// RUN: %exits 86 ./two smuggle 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ARGUMENTS
// ARGUMENTS: the variants disagree on execve

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int Argc, char **Argv) {
  char Address[32];
  snprintf(Address, sizeof(Address), "%p", (void *)Address);
  if (!strcmp(Argv[1], "exec"))
    execv(Argv[2], Argv + 2);
  if (!strcmp(Argv[1], "smuggle"))
    execl("/bin/echo", "echo", Address, NULL);
  if (!strcmp(Argv[1], "system"))
    // NOLINTNEXTLINE(bugprone-command-processor)
    return system(Argv[2]) != 0;
  puts(!strcmp(Argv[1], "say") ? "said" : Address);
}
