"""The cost of the upward stack: -mreverse-stack against the same build without."""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suites import cached, harness
from suites.cached import Build
from suites.harness import Context
from suites.recipes import JSONCPP, RECIPES

from . import measure

MEASURES = ("time", "instructions", "text", "compile", "calls")
SIDES = {"down": "-mno-reverse-stack", "up": "-mreverse-stack"}
PROGRAMS = RECIPES | {JSONCPP.name: JSONCPP}
TARGETS = {
    "-m64": ("--libc=diet", "-m64"),
    "-m32": ("--libc=diet", "-m32"),
    "glibc": ("--libc=system",),
}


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
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("-m", dest="sizes", action="append", choices=["64", "32"], help="word size")
    add("--libc", action="append", choices=["diet", "system"], help="default: both")
    add("--measure", action="append", choices=MEASURES, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 280; 5 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def check_outputs(context: Context, pairs: list[tuple[Build, Build]]) -> None:
    for pair in pairs:
        down, up = (side.recipe.output(measure.run(context, side)) for side in pair)
        harness.expect_same(f"the output of {pair[1].program}", down, up)


def time_pair(context: Context, pair: tuple[Build, Build], seconds: float) -> Figure:
    down, up = measure.time_together(context, pair, seconds)
    return Figure(min(down), min(up), measure.median_ratio(up, down))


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


def report_calls(context: Context) -> None:
    folder = harness.fresh_folder(context.work / "bench/calls")
    source = Path(__file__).with_name("inputs") / "calls.c"
    context.stock("-O2", "-DCALLEE=prebuilt").run(["-c", source], folder)
    builds = {
        "Stock clang": (context.stock("-O2"), ["calls.o"]),
        "Upward, diet libc": (context.upward("-O2"), []),
        "Upward, glibc": (context.upward("-O2", "--libc=system"), ["calls.o"]),
    }
    rows: dict[str, dict[str, str]] = {}
    for label, (compiler, more) in builds.items():
        compiler.run(["-DCALLEE=near", "-c", source, "-o", "near.o"], folder)
        compiler.run([source, "near.o", *more], folder)
        for line in (
            harness.run([folder / "a.out"], folder).stdout.decode().splitlines()
        ):
            kind, taken = line.split("\t")
            rows.setdefault(kind, {})[label] = f"{float(taken):.1f}"
    cells = [[kind, *(row.get(b, "") for b in builds)] for kind, row in rows.items()]
    print(measure.table(["Nanoseconds for a call", *builds], cells), flush=True)


def choose_subjects(
    context: Context, options: argparse.Namespace
) -> list[tuple[str, str]]:
    small = context.sample(["bzip2", "zlib"], 1)
    names = options.program or (small if context.quick else list(PROGRAMS))
    libraries = options.libc or ["diet", "system"]
    sizes = options.sizes or ["64", "32"]
    targets = [f"-m{size}" for size in sizes if "diet" in libraries]
    targets += ["glibc"] * ("system" in libraries and "64" in sizes)
    return [
        (name, target)
        for target in dict.fromkeys(targets)
        for name in dict.fromkeys(names)
        if target == "glibc" or name in RECIPES
    ]


def main(context: Context, options: argparse.Namespace) -> int:
    subjects = choose_subjects(context, options)
    jobs = [
        partial(
            cached.build,
            context,
            PROGRAMS[name],
            context.mvx("clang", flag, *TARGETS[target]),
            f"{side}{target.removeprefix('-m')}",
        )
        for name, target in subjects
        for side, flag in SIDES.items()
    ]
    builds = list(harness.parallel(context.jobs, jobs))
    pairs = list(zip(builds[::2], builds[1::2], strict=True))
    check_outputs(context, pairs)

    wanted = [] if options.build_only else options.measure or MEASURES
    labels = [" ".join(subject) for subject in subjects]
    print(f"{measure.machine(context)}\n")
    if "time" in wanted:
        seconds = options.seconds or (5 if context.quick else 280)
        figures = [time_pair(context, pair, seconds / len(pairs)) for pair in pairs]
        report("CPU seconds", labels, figures, 3)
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
    if "calls" in wanted:
        report_calls(context)
    print(f"{len(pairs)} passed, 0 failed")
    return 0
