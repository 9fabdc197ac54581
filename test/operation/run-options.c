// --run-options gives a program the monitor's options for good.
// LOCKSTEP: own
//
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: mvx-cc --distribute=asan -c %s -o main.o
// RUN: mvx-cc main.o --run-options='--report="a b" --allow-exec=none' -o fixed
// RUN: mvx-inspect fixed | grep 'run options: --report="a b" --allow-exec=none'
// RUN: ./fixed && rm 'a b' && mvx-run ./fixed && rm 'a b'
//
// The environment overrides them, and the command line overrides both.
// RUN: env MVX_OPTIONS=--report=c ./fixed && rm c && test ! -e 'a b'
// RUN: env MVX_OPTIONS=--report=c mvx-run --report=d ./fixed && rm d && test ! -e c
// RUN: env ASAN_OPTIONS=poison_heap=0 ./fixed overflow
//
// RUN: mvx-cc main.o --run-options=--ignore-environment --run-options=--report=e -o deaf
// RUN: env MVX_OPTIONS=--nonsense ./deaf && rm e
// RUN: env MVX_OPTIONS=--nonsense mvx-run ./deaf && rm e
// RUN: %exits 86 env ASAN_OPTIONS=poison_heap=0 ./deaf overflow 2> /dev/null
//
// A mistake is found by the link. A file need not exist until the program runs.
// RUN: not mvx-cc main.o --run-options=--on-alarm=proces -o bad 2>&1 \
// RUN:   | grep 'did you mean process'
// RUN: test ! -e bad && mvx-cc main.o --run-options=--allow-exec=/missing -o late
// RUN: %exits 125 ./late 2>&1 | grep 'run-options: --allow-exec: /missing'

#include <stdlib.h>

int main(int Argc, char **Argv) {
  volatile char *Block = malloc(8);
  Block[Argc > 1 ? 8 : 0] = 1;
  free((void *)Block);
}
