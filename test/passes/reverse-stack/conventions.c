// On x86-64 no callee pops its arguments, so this frame needs no base pointer,
// which the first call would not preserve.
// RUN: %upward -c %s -o %t.o
// RUN: llvm-nm %t.o | grep 'T caller'

__attribute__((preserve_none)) void keepsNothing(void);
__attribute__((vectorcall)) void takesFive(long, long, long, long, long);
void use(void *);

void caller(void) {
  _Alignas(64) char Aligned[64];
  use(Aligned);
  keepsNothing();
  takesFive(1, 2, 3, 4, 5);
}
