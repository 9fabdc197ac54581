// A report reaches the system log if the program has no standard error.
// REQUIRES: namespaces
// LOCKSTEP: own
//
// RUN: mvx-cc --diversify=layout %s -o %t
// DEFINE: %{listen} = unshare -rm %python %S/Inputs/system-log.py
// RUN: %{listen} %t daemon 2> /dev/null | FileCheck %s
// RUN: %{listen} sh -c '%t 2> /dev/null' | FileCheck %s
// RUN: %{listen} %t 2> %t.log | count 0 && grep alarm %t.log
// CHECK: <26>{{.*}} syslog.c.tmp: mvx: alarm: the variants disagree on write
// CHECK: mvx: stopped all variants

#include <stdio.h>
#include <unistd.h>

int main(int Argc, char **Argv) {
  if (Argc > 1 && daemon(0, 0) != 0)
    return 1;
  printf("%p\n", (void *)Argv);
}
