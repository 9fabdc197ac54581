"""What mvx-cc costs: compile time against stock ASan, and a program's start-up."""

import argparse
import os
import statistics
from functools import partial
from pathlib import Path

from suites import cached, harness, recipes
from suites.harness import Compiler, Context

from . import measure, timing

PROGRAMS = ["bzip2", "zlib", "lua"]
MODE = ("--distribute=asan", "-n", "3")
EMPTY_PROGRAM_MODES = [
    MODE,
    ("--distribute=asan", "-n", "2"),
    ("--distribute=asan,msan,ubsan",),
    ("--diversify=stack",),
]
MOST_COMPILE_RATIO = 2
MOST_ADDED_MILLISECONDS = 20


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=recipes.RECIPES, help="may be repeated")
    add("--seconds", type=float, default=3, help="for timing each start-up")
    add("--start-up-only", action="store_true", help="use the last run's builds")


def folder_of(context: Context, recipe: recipes.Recipe) -> Path:
    return cached.folder_of(context, recipe, "driver")


def compile_seconds(context: Context, recipe: recipes.Recipe) -> tuple[float, float]:
    """The CPU time of a stock build and of ours.

    They share one core, so that a change in its speed hits both alike. The stock
    build runs twice, to last about as long as ours.
    """
    core = max(os.sched_getaffinity(0))
    folder = folder_of(context, recipe)

    def build(compiler: Compiler, into: Path, times: int) -> float:
        with timing.pinned(core):
            return statistics.mean(
                recipe.build(context, compiler, harness.fresh_folder(into))
                for _ in range(times)
            )

    harness.progress(f"building {recipe.name}")
    jobs = [
        partial(build, context.stock("-fsanitize=address"), Path(f"{folder}-stock"), 2),
        partial(build, context.mvx("mvx-cc", *MODE), folder, 1),
    ]
    stock, ours = harness.parallel(len(jobs), jobs)
    return stock, ours


def report_compile_time(context: Context, chosen: list[recipes.Recipe]) -> None:
    rows = []
    for recipe in chosen:
        stock, ours = compile_seconds(context, recipe)
        verdict = "met" if ours <= MOST_COMPILE_RATIO * stock else "missed"
        figures = [f"{stock:.1f}", f"{ours:.1f}", f"{ours / stock:.2f}"]
        rows.append([recipe.name, *figures, verdict])
    heading = ["CPU seconds to build", "Stock ASan", f"`{' '.join(MODE)}`", "Ratio"]
    print(measure.table([*heading, f"At most {MOST_COMPILE_RATIO}"], rows), flush=True)


def start_up(
    context: Context, program: Path, arguments: tuple[str, ...], duration: float
) -> list[str]:
    def milliseconds(path: Path) -> float:
        return 1000 * harness.run([path, *arguments], folder).seconds

    folder = harness.fresh_folder(program.parent / "variants")
    context.mvx("mvx-inspect").run(["--extract", ".", program], folder)
    paths = [program, *folder.glob("variant*")]
    whole, *alone = measure.interleave(
        [partial(milliseconds, path) for path in paths], duration, least_rounds=9
    )
    slowest = max(alone, key=statistics.median)
    added = timing.median_of([a - b for a, b in zip(whole, slowest, strict=True)])
    return [
        f"{program.stat().st_size / 1e6:.1f}",
        *(f"{statistics.median(times):.1f}" for times in (slowest, whole)),
        added.show(".1f"),
        added.verdict(MOST_ADDED_MILLISECONDS),
    ]


def report_start_up(
    context: Context, chosen: list[recipes.Recipe], duration: float
) -> None:
    rows = []
    for mode in EMPTY_PROGRAM_MODES:
        folder = harness.fresh_folder(context.work / "bench/empty-driver")
        (folder / "empty.c").write_text("int main(void) { return 0; }\n")
        context.mvx("mvx-cc", *mode).run(["-O2", "empty.c", "-o", "empty"], folder)
        cells = start_up(context, folder / "empty", (), duration)
        rows.append([f"Empty, `{' '.join(mode)}`", *cells])
    for recipe in chosen:
        program = folder_of(context, recipe) / recipe.program
        cells = start_up(context, program, recipe.idle, duration)
        rows.append([f"{recipe.name}, `{' '.join(MODE)}`", *cells])
    heading = ["Start and exit, in ms", "MB", "Slowest variant", "Program", "Added"]
    print(measure.table([*heading, f"At most {MOST_ADDED_MILLISECONDS}"], rows))


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (PROGRAMS[:1] if context.quick else PROGRAMS)
    chosen = [recipes.RECIPES[name] for name in dict.fromkeys(names)]
    print(f"{measure.machine(context)}\n")
    if not options.start_up_only:
        report_compile_time(context, chosen)
    report_start_up(context, chosen, options.seconds)
    return 0
