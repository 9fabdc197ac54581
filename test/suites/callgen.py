"""Generated call signatures and varargs must behave upward as on stock clang."""

import argparse
import shutil
from functools import partial
from pathlib import Path

from . import harness
from .callgen_program import FILES, Generator
from .flags import rotate
from .harness import Case, Compiler, Context, Failure, Skip


def has_avx() -> bool:
    return "avx" in Path("/proc/cpuinfo").read_text().split()


def check(context: Context, number: int, folder: Path) -> None:
    flags = rotate(number)
    # Five and twelve have no common factor, so AVX meets every size and level.
    avx = number % 5 < 2 and has_avx()
    generator = Generator(number, flags.bits, avx)
    for name, text in generator.files().items():
        (folder / name).write_text(text)
    for name in ("callgen.h", "callgen_main.c"):
        shutil.copy(harness.INPUTS / name, folder)

    def build(compiler: Compiler, name: str) -> None:
        options = ["-std=gnu11", "-w", "-mavx" if avx else "-msse2"]
        compiler.run([*options, *FILES, "callgen_main.c", "-o", name], folder)

    try:
        build(flags.stock(context), "stock")
    except Failure:
        raise Skip(f"stock clang cannot compile it with {flags}") from None

    # Stock clang has faults of its own here, so each test is judged alone.
    expected = {}
    for test in map(str, range(len(generator.functions))):
        result = harness.attempt([folder / "stock", test], folder, cpu_limit=20)
        if result.status == 0:
            expected[test] = result.stdout
    if len(expected) < len(generator.functions) // 2:
        raise Skip(f"most of its tests fail with stock clang and {flags}")

    try:
        build(flags.upward(context), "upward")
        for test, output in expected.items():
            actual = harness.run([folder / "upward", test], folder, cpu_limit=20).stdout
            harness.expect_same(f"the output of test {test}", output, actual)
    except Failure as failure:
        raise Failure(f"with {flags}{' -mavx' * avx}\n{failure}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    parser.add_argument(
        "--count",
        type=harness.positive,
        help="programs, numbered from SEED (default: 240; 6 with --quick)",
    )
    options = parser.parse_args()
    context = harness.make_context(options)
    count = options.count or (6 if context.quick else 240)
    cases = [
        Case(f"seed {number}", partial(check, context, number))
        for number in range(context.seed, context.seed + count)
    ]
    return harness.run_cases(context, "callgen", cases)
