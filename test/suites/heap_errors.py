"""Generates a C program with many planted heap errors, each beside its clean twin.

`program N` commits error N, and `program N clean` runs the same code without it.
Each case shuffles the heap, makes a row of blocks, errs through one of them, and
prints what it read and all of the others. It frees only afterwards.
"""

import random

KINDS = (
    "linear overflow",
    "linear underflow",
    "linear over-read",
    "distant write",
    "distant read",
    "read after reuse",
    "write after reuse",
    "read after free",
    "double free",
)

PRELUDE = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char *volatile row[8];
static size_t sizes[8];
static unsigned seen;
static void make(int i, size_t size) {
  row[i] = malloc(sizes[i] = size);
  for (size_t k = 0; k < size; ++k) row[i][k] = 'a' + i + k % 3;
}
static void churn(size_t size, int count) {
  while (count--) { void *volatile p = malloc(size); free(p); }
}
static void shuffle(unsigned seed, size_t size, int count) {
  static void *volatile kept[16];
  while (count--) {
    seed = seed * 1103515245 + 12345;
    free(kept[seed >> 16 & 15]);
    kept[seed >> 16 & 15] = malloc(seed >> 24 & 1 ? size : seed >> 24);
  }
}
static void put(volatile char *p, long count, long step) {
  for (long k = 0; k < count; ++k) p[k * step] = 'X';
}
static void get(volatile char *p, long count) {
  for (long k = 0; k < count; ++k) seen = seen * 31 + p[k];
}
static void show(void) {
  for (int i = 0; i < 8; ++i)
    if (row[i]) get(row[i], sizes[i]);
  printf("%u\\n", seen);
  fflush(stdout);
}
"""

MAIN = """\
int main(int argc, char **argv) {
  static char buffer[99];
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  cases[atoi(argv[1])](argc == 2);
}
"""


def some_size(rng: random.Random) -> int:
    limit = rng.choice([32, 128, 128, 600, 600, 5000, 40_000, 400_000])
    return rng.randrange(max(limit // 8, 1), limit)


def plant(rng: random.Random) -> tuple[str, str]:
    kind, size = rng.choice(KINDS), some_size(rng)
    count = rng.randrange(3, 8)
    alike = rng.random() < 0.6
    culprit = rng.randrange(1, count - 1)
    sizes = [size if alike or i == culprit else some_size(rng) for i in range(count)]
    code = f"shuffle({rng.randrange(1 << 30)}, {size}, {rng.choice([0, 0, 5, 300])}); "
    code += " ".join(f"make({i}, {each});" for i, each in enumerate(sizes))
    code += f" char *p = row[{culprit}]; row[{culprit}] = 0;"
    far = rng.choice([24, 40, 100, size + 32, 2 * size + 64]) + rng.randrange(16)
    inside = rng.randrange(size)
    reuse = f"if (bad) free(p); churn({size}, {rng.choice([0, 0, 1, 7, 200])});"
    reuse += f" make(7, {size});"
    code += {
        "linear overflow": f"put(p, {size} + bad * {far}, 1);",
        "linear underflow": f"put(p, 1 + bad * {far}, -1);",
        "linear over-read": f"get(p, {size} + bad * {far});",
        "distant write": f"put(p + bad * {size + far}, 1, 1);",
        "distant read": f"get(p + bad * {size + far}, 1);",
        "read after reuse": f"{reuse} get(p + {inside}, 1);",
        "write after reuse": f"{reuse} put(p + {inside}, 1, 1);",
        "read after free": f"if (bad) free(p); get(p, {min(size, 16)});",
        "double free": f"if (bad) {{ free(p); churn(1, 3); free(p); }} make(7, {size});",
    }[kind]
    return kind, f"{code} show();"


def generate(seed: int, count: int) -> tuple[str, list[str]]:
    """The program, and the kind of each error."""
    rng = random.Random(f"heap {seed}")
    kinds, bodies = zip(*(plant(rng) for _ in range(count)), strict=True)
    cases = [f"static void case{i}(int bad) {{ {b} }}\n" for i, b in enumerate(bodies)]
    names = ", ".join(f"case{i}" for i in range(count))
    table = f"static void (*const cases[])(int) = {{{names}}};\n"
    return PRELUDE + "".join(cases) + table + MAIN, list(kinds)
