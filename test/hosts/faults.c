// A link that fails stops the program, with no more output and no process left.
//
// RUN: rm -rf %t && mkdir %t && cd %t && mvx-cc -n 2 %s -o broken-link
// RUN: for fault in version cut truncated oversized garbled repeated silent \
// RUN:   to-garbled to-oversized to-truncated; do rm -f trigger; \
// RUN:   env XDG_CACHE_HOME=%t.cache %exits 125 mvx-run --timeout=2 \
// RUN:     --remote="1=%relay $fault trigger env" ./broken-link 2>&1 || exit 1; \
// RUN:   done > said
// RUN: FileCheck %s --implicit-check-not=unagreed < said
// RUN: timeout 20 sh -c 'while grep -qs "broken-[l]ink" /proc/*/cmdline; \
// RUN:   do sleep 0.1; done'
//
// CHECK: cannot reach the host {{.*}} speaks version "0"
// CHECK: lost variant 1 on the host behind {{.*}}: the connection was closed
// CHECK: it ended with a truncated message
// CHECK: it sent an oversized message
// CHECK: it sent a garbled
// CHECK: it sent a garbled
// CHECK: it has not answered for 2 seconds
// CHECK: cannot follow the monitor: it sent a garbled
// CHECK: cannot follow the monitor: it sent an oversized message
// CHECK: cannot follow the monitor: it ended with a truncated message

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  close(creat("trigger", 0600));
  // This waits for the follower, whose answer then cannot come through.
  unlink("nothing");
  puts("unagreed");
}
