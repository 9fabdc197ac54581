"""What turns and ordered locks cost threads, and what many threads or processes cost."""

import argparse
import os
import statistics
from functools import partial
from pathlib import Path

from suites import harness
from suites.harness import Command, Context

from . import measure

# Each gets four threads, and an input that gives all of them work.
COMPRESSORS = {
    "zstd": ("zstd", ["-9", "-T4", "-B2M"]),
    "xz": ("xz-utils", ["-1", "-T4", "--block-size=2M"]),
    "pigz": ("pigz", ["-9", "-p", "4"]),
}
INPUT_SIZE = 16 << 20
COUNTS = (0, 100, 1000)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=20, help="for each row")


def seconds_of(command: Command, folder: Path, text: Path | None = None) -> float:
    return harness.run(command, folder, stdin=text).seconds


def compressors(context: Context, folder: Path, seconds: float) -> str:
    text = folder / "input"
    with (context.llvm_bin / "llvm-tblgen").resolve().open("rb") as source:
        sample = source.read(INPUT_SIZE)
    text.write_bytes((sample * (INPUT_SIZE // len(sample) + 1))[:INPUT_SIZE])
    monitor = context.build / "bin/mvx-run"
    rows = []
    for name, (package, flags) in COMPRESSORS.items():
        harness.require(name, package)
        pair = ["--variant", name, "--variant", name, "--", "-c", *flags]
        commands: list[Command] = [
            [monitor, f"--threads={mode}", *pair] for mode in ("parallel", "turns")
        ]
        runs = [partial(seconds_of, command, folder, text) for command in commands]
        parallel, turns = measure.interleave(runs, seconds)
        rows.append(
            [
                name,
                f"{statistics.median(parallel):.2f} s",
                f"{measure.median_ratio(turns, parallel):.2f}",
                str(len(turns)),
            ]
        )
    return measure.table(["Program", "`parallel`", "`turns` ÷ that", "Rounds"], rows)


def creation(context: Context, folder: Path, seconds: float) -> str:
    program = folder / "create"
    compiler = context.mvx("mvx-cc", "--diversify=layout", "-O2", "-pthread")
    compiler.run([measure.INPUTS / "create.c", "-o", program], folder)
    rows = []
    for kind in "threads", "processes":
        runs = [partial(seconds_of, [program, kind, str(n)], folder) for n in COUNTS]
        none, few, many = map(statistics.median, measure.interleave(runs, seconds))
        rows.append(
            [
                kind.capitalize(),
                *(f"{1000 * (time - none):,.0f} ms" for time in (few, many)),
                f"{(many - none) / (few - none):.1f}",
            ]
        )
    return measure.table(["Alive at once", "100", "1,000", "Ratio"], rows)


def locks(context: Context, folder: Path, seconds: float) -> str:
    compilers = {"native": context.stock(), "pair": context.mvx("mvx-cc", "-n", "2")}
    for name, compiler in compilers.items():
        compiler.run(
            ["-O2", "-pthread", measure.INPUTS / "locks.c", "-o", name], folder
        )

    def run(name: str, kind: str) -> float:
        return float(harness.run([folder / name, kind], folder).stdout)

    rows = []
    for kind, label in ("mutex", "Lock and unlock"), ("atomic", "Atomic increment"):
        runs = [partial(run, name, kind) for name in compilers]
        native, pair = measure.interleave(runs, seconds / 2)
        times = (f"{statistics.median(each):.1f} ns" for each in (native, pair))
        rows.append([label, *times, f"{measure.median_ratio(pair, native):.1f}"])
    return measure.table(["Uncontended", "Native", "Two variants", "Ratio"], rows)


def main(context: Context, options: argparse.Namespace) -> int:
    os.environ.pop("MVX_OPTIONS", None)
    folder = harness.fresh_folder(context.work / "bench" / "threads")
    print(measure.machine(context) + "\n")
    print(compressors(context, folder, options.seconds))
    print(locks(context, folder, options.seconds))
    print(creation(context, folder, options.seconds))
    return 0
