"""Generated call signatures and varargs must behave upward as on stock clang."""

import argparse
import shutil
from functools import partial
from pathlib import Path

from . import harness
from .callgen_program import FILES, Generator
from .flags import LIBRARIES, Flags, add_option, rotate
from .harness import Case, Compiler, Context, Failure, Skip

SOURCES = (*FILES, "callgen_main.c")


def has_avx() -> bool:
    return "avx" in Path("/proc/cpuinfo").read_text().split()


def foreign_compilers(
    context: Context, flags: Flags, number: int
) -> dict[str, Compiler]:
    """The files that another compiler builds. Seven has no factor in twelve."""
    if flags.library == "diet" or number % 7 == 0:
        return {}
    plain = [word for word in flags.words if "lto" not in word]
    gcc = Compiler(("gcc", *(word.replace("-Oz", "-Os") for word in plain)))
    compiler = gcc if number % 7 > 3 else context.stock(*plain)
    return {SOURCES[number % 7 % 3]: compiler}


def check(context: Context, number: int, library: str, folder: Path) -> None:
    flags = rotate(number, library)
    # Five and twelve have no common factor, so AVX meets every size and level.
    avx = number % 5 < 2 and has_avx()
    generator = Generator(number, flags.bits, avx)
    for name, text in generator.files().items():
        (folder / name).write_text(text)
    for name in ("callgen.h", "callgen_main.c"):
        shutil.copy(harness.INPUTS / name, folder)

    options = ["-std=gnu11", "-w", "-mavx" if avx else "-msse2"]
    foreign = foreign_compilers(context, flags, number)
    inputs = [f"{name}.o" if name in foreign else name for name in SOURCES]

    def build(compiler: Compiler, name: str) -> None:
        compiler.run([*options, *inputs, "-o", name], folder)

    for name, other in foreign.items():
        other.run([*options, "-c", name, "-o", f"{name}.o"], folder)
    try:
        build(flags.stock(context), "stock")
    except Failure:
        raise Skip(f"stock clang cannot compile it with {flags}") from None

    # Stock clang has faults of its own here, and disagrees with GCC on some
    # arguments, so each test is judged alone.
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
    add_option(parser)
    parser.add_argument(
        "--count",
        type=harness.positive,
        help="programs, numbered from SEED (default: 240; 4 with --quick)",
    )
    options = parser.parse_args()
    context = harness.make_context(options)
    count = options.count or (4 if context.quick else 240)
    cases = [
        Case(f"seed {number} {library}", partial(check, context, number, library))
        for library in options.libc or LIBRARIES
        for number in range(context.seed, context.seed + count)
    ]
    return harness.run_cases(context, "callgen", cases)
