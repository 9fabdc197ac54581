// A program that would gain privileges is refused, rather than run without.
// REQUIRES: root
//
// RUN: %cc %s -o %t && rm -f %t.user %t.group %t.same
// RUN: install -o 1 -m 4755 %t %t.user && install -g 1 -m 2755 %t %t.group
// RUN: install -m 6755 %t %t.same
// DEFINE: %{exec} = mvx-run --allow-exec=all --variant %t --variant %t --
// RUN: %exits 125 %{exec} %t.user 2>&1 | grep 'user is set-user-ID, but'
// RUN: %exits 125 %{exec} %t.group 2>&1 | grep 'group is set-group-ID, but'
// RUN: %exits 125 mvx-run --variant %t.user 2>&1 | grep 'is set-user-ID, but'
//
// These would gain nothing anyway.
// RUN: %{exec} %t.same | grep 'user 0'
// RUN: setpriv --no-new-privs %{exec} %t.user | grep 'user 0'

#include <stdio.h>
#include <unistd.h>

int main(int Argc, char **Argv) {
  if (Argc > 1)
    return execl(Argv[1], Argv[1], NULL);
  printf("user %d\n", geteuid());
}
