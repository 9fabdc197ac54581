"""Random programs from Csmith must print the same checksum upward as on stock clang."""

import argparse
import itertools
import os
import signal
from functools import partial
from pathlib import Path

from . import harness
from .flags import LIBRARIES, Flags, add_option, rotate
from .harness import Case, Context, Failure, Skip

COMMON = ("-w", "-I/usr/include/csmith")

# About one program in eight never ends. Its number then stands for the next
# seed in steps of this size, so that every case compares something.
SEED_STEP = 1_000_003


def reference(context: Context, number: int, bits: int, folder: Path) -> Path:
    """A program that ends, with stock clang's output beside it. Both are cached."""
    source = context.work / "csmith-programs" / f"{number}-m{bits}.c"
    if source.exists():
        return source
    for seed in itertools.count(number, SEED_STEP):
        harness.run(["csmith", "--seed", str(seed), "-o", "program.c"], folder)
        context.stock(f"-m{bits}", "-fuse-ld=lld", *COMMON).run(["program.c"], folder)
        result = harness.attempt([folder / "a.out"], folder, cpu_limit=1)
        if result.status == 0:
            break
        if result.status != -signal.SIGXCPU:
            raise Skip(f"with stock clang: {result.ending()}")
    source.parent.mkdir(exist_ok=True)
    source.with_suffix(".out").write_bytes(result.stdout)
    os.replace(folder / "program.c", source)
    return source


def check(context: Context, number: int, flags: Flags, folder: Path) -> None:
    source = reference(context, number, flags.bits, folder)
    expected = source.with_suffix(".out").read_bytes()

    def compare(compiler: harness.Compiler, name: str) -> None:
        compiler.run([*COMMON, source, "-o", name], folder)
        actual = harness.run([folder / name], folder, cpu_limit=20).stdout
        harness.expect_same(f"the output of {source}", expected, actual)

    try:
        compare(flags.upward(context), "upward")
    except Failure as failure:
        try:
            compare(flags.stock(context), "stock")
        except Failure:
            raise Skip(f"stock clang fails too with {flags}") from None
        raise Failure(f"with {flags}\n{failure}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    add_option(parser)
    parser.add_argument(
        "--count",
        type=harness.positive,
        help="programs, numbered from SEED (default: 1000; 4 with --quick)",
    )
    options = parser.parse_args()
    context = harness.make_context(options)
    harness.require("csmith", "csmith")
    if not Path("/usr/include/csmith").is_dir():
        raise Failure("Csmith's headers are missing; install the package libcsmith-dev")
    count = options.count or (4 if context.quick else 1000)
    cases = [
        Case(
            f"seed {number} {library}",
            partial(check, context, number, rotate(number, library)),
        )
        for library in options.libc or LIBRARIES
        for number in range(context.seed, context.seed + count)
    ]
    return harness.run_cases(context, "csmith", cases)
