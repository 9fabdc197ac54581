"""The cost of the upward stack: -mreverse-stack against --libc=diet."""

import argparse
from dataclasses import dataclass
from functools import partial

from suites import cached, harness
from suites.cached import Build
from suites.harness import Context
from suites.recipes import RECIPES

from . import measure

MEASURES = ("time", "instructions", "text", "compile")
SIDES = {"down": "--libc=diet", "up": "-mreverse-stack"}


@dataclass(frozen=True)
class Figure:
    """One measure of one program."""

    down: float
    up: float
    ratio: float


def ratio_of(down: float, up: float) -> Figure:
    return Figure(down, up, up / down)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=RECIPES, help="default: all")
    add("-m", dest="sizes", action="append", choices=["64", "32"], help="word size")
    add("--measure", action="append", choices=MEASURES, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 280; 5 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def check_outputs(context: Context, pairs: list[tuple[Build, Build]]) -> None:
    for pair in pairs:
        down, up = (side.recipe.output(measure.run(context, side)) for side in pair)
        harness.expect_same(f"the output of {pair[1].program}", down, up)


def time_pairs(
    context: Context, pairs: list[tuple[Build, Build]], seconds: float
) -> tuple[list[Figure], int]:
    def once(built: Build) -> float:
        return sum(result.cpu_seconds for result in measure.run(context, built))

    runs = [partial(once, side) for pair in pairs for side in pair]
    times = measure.interleave(runs, seconds)
    figures = [
        Figure(min(down), min(up), measure.median_ratio(up, down))
        for down, up in zip(times[::2], times[1::2], strict=True)
    ]
    return figures, len(times[0])


def report(title: str, labels: list[str], figures: list[Figure], digits: int) -> None:
    rows = [
        [label, f"{f.down:,.{digits}f}", f"{f.up:,.{digits}f}", f"{f.ratio:.3f}"]
        for label, f in zip(labels, figures, strict=True)
    ]
    sizes = list(dict.fromkeys(label.split()[-1] for label in labels))
    for size in [*sizes, ""] if len(sizes) > 1 else [""]:
        chosen = (
            f.ratio
            for label, f in zip(labels, figures, strict=True)
            if label.endswith(size)
        )
        mean = measure.geometric_mean(chosen)
        rows.append([f"Geometric mean {size}".strip(), "", "", f"**{mean:.3f}**"])
    print(measure.table([title, "Downward", "Upward", "Ratio"], rows), flush=True)


def main(context: Context, options: argparse.Namespace) -> int:
    small = context.sample(["bzip2", "zlib"], 1)
    names = options.program or (small if context.quick else list(RECIPES))
    subjects = [
        (name, size)
        for size in dict.fromkeys(options.sizes or ["64", "32"])
        for name in dict.fromkeys(names)
    ]
    jobs = [
        partial(
            cached.build,
            context,
            RECIPES[name],
            context.mvx("clang", flag, f"-m{size}"),
            f"{side}{size}",
        )
        for name, size in subjects
        for side, flag in SIDES.items()
    ]
    builds = list(harness.parallel(context.jobs, jobs))
    pairs = list(zip(builds[::2], builds[1::2], strict=True))
    check_outputs(context, pairs)

    wanted = [] if options.build_only else options.measure or MEASURES
    labels = [f"{name} -m{size}" for name, size in subjects]
    print(f"{measure.machine(context)}\n")
    if "time" in wanted:
        seconds = options.seconds or (5 if context.quick else 280)
        figures, rounds = time_pairs(context, pairs, seconds)
        report(f"CPU seconds ({rounds} rounds)", labels, figures, 3)
    if "instructions" in wanted:
        counters = [partial(measure.instructions, context, side) for side in builds]
        counts = [count / 1e6 for count in harness.parallel(context.jobs, counters)]
        figures = list(map(ratio_of, counts[::2], counts[1::2]))
        tool = measure.instruction_counter()[0][0]
        report(f"Million instructions ({tool})", labels, figures, 1)
    if "text" in wanted:
        sizes = [measure.text_size(context, side.program) for side in builds]
        report("Bytes of text", labels, list(map(ratio_of, sizes[::2], sizes[1::2])), 0)
    if "compile" in wanted:
        figures = [ratio_of(a.compile_seconds, b.compile_seconds) for a, b in pairs]
        report("CPU seconds to compile", labels, figures, 1)
    print(f"{len(pairs)} passed, 0 failed")
    return 0
