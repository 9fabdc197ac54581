// Start-up resolves ifunc and target_clones functions, before any constructor.
// RUN: %flavours %s %t -finstrument-functions
// RUN: %on-each %t
// RUN: %flavours %s %t -fPIC -fuse-ld=bfd
// RUN: %on-each %t

static int seven(void) { return 7; }

int (*choose(void))(void) { return seven; }

int chosen(void) __attribute__((ifunc("choose")));

__attribute__((target_clones("avx2", "default"))) int next(int value) {
  return value + 1;
}

static int early;

__attribute__((constructor)) static void construct(void) { early = chosen(); }

int main(void) { return early == 7 && next(chosen()) == 8 ? 0 : 1; }
