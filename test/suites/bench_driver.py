"""What mvx-cc costs: compile time against stock ASan, and a program's start-up."""

import argparse
import statistics
from functools import partial
from pathlib import Path

from . import harness, measure, recipes
from .harness import Compiler, Context

PROGRAMS = ["bzip2", "zlib", "lua"]
MODES = [("--distribute=asan", "-n", "2"), ("--distribute=asan", "-n", "3")]
MODES += [("--diversify=stack", "-n", "2")]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=recipes.RECIPES, help="may be repeated")
    add("--seconds", type=float, default=3, help="for timing each mode's start-up")


def compile_time(context: Context, names: list[str]) -> str:
    stock = context.stock("-fsanitize=address")
    ours = context.mvx("mvx-cc", "--distribute=asan", "-n", "3")

    def seconds(name: str, compiler: Compiler) -> float:
        measure.progress(f"building {name} with {compiler}")
        folder = harness.fresh_folder(context.work / "bench/driver-build")
        return recipes.RECIPES[name].build(context, compiler, folder)

    rows = []
    for name in names:
        base, spent = seconds(name, stock), seconds(name, ours)
        rows.append([name, f"{base:.1f}", f"{spent:.1f}", f"{spent / base:.2f}"])
    heading = ["CPU seconds to build", "Stock ASan", f"`{ours}`", "Ratio"]
    return measure.table(heading, rows)


def start_up(context: Context, duration: float) -> str:
    def milliseconds(program: Path) -> float:
        return 1000 * harness.run([program], program.parent).seconds

    rows = []
    for mode in MODES:
        folder = harness.fresh_folder(context.work / "bench/driver-start")
        (folder / "empty.c").write_text("int main(void) { return 0; }\n")
        context.mvx("mvx-cc", *mode).run(["-O2", "empty.c", "-o", "empty"], folder)
        context.mvx("mvx-inspect").run(["--extract", ".", "empty"], folder)
        programs = [folder / "empty", *sorted(folder.glob("variant*"))]
        runs = [partial(milliseconds, program) for program in programs]
        whole, *alone = map(statistics.median, measure.interleave(runs, duration))
        figures = (max(alone), whole, whole - max(alone))
        rows.append([f"`{' '.join(mode)}`", *(f"{ms:.1f}" for ms in figures)])
    heading = ["Empty program, median ms", "Slowest variant", "Program", "Added"]
    return measure.table(heading, rows)


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (PROGRAMS[:1] if context.quick else PROGRAMS)
    print(f"{measure.machine(context)}\n")
    print(compile_time(context, names))
    print(start_up(context, options.seconds))
    return 0
