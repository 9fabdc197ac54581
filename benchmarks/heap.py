"""The cost of --diversify=heap: each variant alone, and Scudo, against glibc."""

import argparse
from functools import partial

from suites import cached, harness
from suites.cached import Build
from suites.harness import Context
from suites.recipes import CXX_RECIPES, LUA, SQLITE

from . import measure
from .layout import extract

PROGRAMS = {LUA.name: LUA, SQLITE.name: SQLITE} | CXX_RECIPES
COLUMNS = ["Variant 0", "Variant 1", "Scudo"]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 120; 1 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def build(context: Context, name: str) -> list[Build]:
    """The plain build, and then one for each column."""
    make = partial(cached.build, context, PROGRAMS[name])
    diverse = make(context.mvx("mvx-cc", "--diversify=heap"), "heap")
    scudo = make(context.stock("-fsanitize=scudo"), "scudo")
    builds = [make(context.stock(), "glibc"), *extract(context, diverse, 2), scudo]
    outputs = [each.recipe.output(measure.run(context, each)) for each in builds]
    for output in outputs:
        harness.expect_same(f"the output of {name}", outputs[0], output)
    return builds


def report(title: str, ratios: dict[str, list[float]]) -> None:
    means = [
        measure.geometric_mean(each) for each in zip(*ratios.values(), strict=True)
    ]
    rows = [
        [name, *(f"{ratio:.2f}" for ratio in row)]
        for name, row in {**ratios, "Geometric mean": means}.items()
    ]
    print(measure.table([title, *COLUMNS], rows), flush=True)


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (["lua"] if context.quick else list(PROGRAMS))
    jobs = [partial(build, context, name) for name in names]
    subjects = dict(zip(names, harness.parallel(context.jobs, jobs), strict=True))
    if not options.build_only:
        print(f"{measure.machine(context)}\n")
        seconds = (options.seconds or (1 if context.quick else 120)) / len(subjects)
        times, peaks = {}, {}
        for name, builds in subjects.items():
            plain, *others = measure.time_together(context, builds, seconds)
            times[name] = [measure.median_ratio(other, plain) for other in others]
            sizes = [measure.peak_memory(context, b.recipe, b.program) for b in builds]
            peaks[name] = [size / sizes[0] for size in sizes[1:]]
        report("CPU time ÷ glibc", times)
        report("Peak memory ÷ glibc", peaks)
    print(f"{len(subjects)} passed, 0 failed")
    return 0
