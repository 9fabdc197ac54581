"""What lockstep costs in each mode, against the same program without it.

Each comparison times a baseline and two monitored variants in interleaved
rounds. Every run must print what the baseline prints.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from suites import cached, harness, recipes, sources
from suites import servers_builds as builds
from suites.harness import Command, Compiler, Context
from suites.recipes import Recipe

from . import chart, measure, servers, timing

MODES = ("strict", "selective", "isolated")
# Indexes into Comparison.runs.
STRICT, ISOLATED = 1, 3
# What a cost is made of. The variants side by side on their own show what the machine
# adds, and a leader with no follower what the monitor adds before any meeting.
NO_MONITOR, ONE_VARIANT = REFERENCES = ("No monitor", "One variant")
# Variants do not look for leaks, so neither does the stock build.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}

LOOP = Recipe(
    "copy-loop",
    "copy-loop",
    lambda context, compiler, folder: None,
    lambda compiler: [
        *compiler.command,
        *["-O2", str(measure.INPUTS / "copy-loop.c"), "-o", "copy-loop"],
    ],
    builds.no_workload,
)


@dataclass
class Comparison:
    label: str
    # The baseline, and then the modes. Each returns the seconds for a unit of work.
    runs: Sequence[Callable[[], float]]
    # The most that the default mode may take, as a ratio to the baseline.
    target: float
    # Its part of the time, in relation to the others'.
    weight: float = 1
    # By their names in REFERENCES.
    references: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    # Of the runs, and then of the references.
    times: list[list[float]] = field(default_factory=list)

    def measure(self, seconds: float, least_rounds: int) -> None:
        """`isolated` is slow and far from any target, so it is in few rounds."""
        deadline = time.monotonic() + seconds
        runs = [*self.runs, *self.references.values()]
        self.times = measure.interleave(runs, 0, least_rounds)
        others = [index for index in range(len(runs)) if index != ISOLATED]
        more = measure.interleave(
            [runs[index] for index in others], deadline - time.monotonic(), 0
        )
        for index, times in zip(others, more, strict=True):
            self.times[index] += times

    def ratio(self, index: int, baseline: int = 0) -> timing.Estimate:
        rounds = zip(self.times[index], self.times[baseline], strict=False)
        return timing.median_of([a / b for a, b in rounds])

    def ratios(self) -> list[timing.Estimate]:
        return [self.ratio(index) for index in range(1, len(self.runs))]

    def show_reference(self, name: str) -> str:
        if name not in self.references:
            return ""
        index = len(self.runs) + list(self.references).index(name)
        return self.ratio(index).show(".2f")


@dataclass(frozen=True)
class Bench:
    context: Context
    scratch: Path

    def build(self, recipe: Recipe, compiler: Compiler, label: str) -> Path:
        return cached.build(self.context, recipe, compiler, label).program

    def native(self, recipe: Recipe) -> Path:
        return self.build(recipe, self.context.stock(), "native")

    def in_each_mode(self, *words: str | Path) -> list[Command]:
        monitor = self.context.build / "bin/mvx-run"
        return [[monitor, f"--lockstep={mode}", *words] for mode in MODES]

    def once(self, program: str | Path) -> Command:
        return self.in_each_mode("--variant", program, "--")[MODES.index("strict")]

    def twice(self, program: str | Path) -> list[Command]:
        return self.in_each_mode("--variant", program, "--variant", program, "--")


class Checker:
    """Insists that all outputs equal the first."""

    def __init__(self) -> None:
        self.expected: bytes | None = None

    def check(self, command: Command, output: bytes) -> None:
        if self.expected is None:
            self.expected = output
        harness.expect_same(f"the output of {command}", self.expected, output)


def time_workload(
    bench: Bench, recipe: Recipe, checker: Checker, command: Command
) -> float:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        results = recipe.run(
            bench.context, "measure", command, Path(folder), ENVIRONMENT
        )
    checker.check(command, recipe.output(results))
    return sum(result.seconds for result in results)


def side_by_side(runs: Sequence[Callable[[], float]]) -> Callable[[], float]:
    return lambda: max(harness.parallel(len(runs), runs))


def compute(bench: Bench) -> list[Comparison]:
    def compare(recipe: Recipe) -> Comparison:
        run = partial(time_workload, bench, recipe, Checker())
        alone = partial(run, [bench.native(recipe)])
        runs = [side_by_side([alone] * 2)]
        runs += [partial(run, each) for each in bench.twice(bench.native(recipe))]
        return Comparison(f"{recipe.name}, against two copies at once", runs, 1.03, 2)

    return [compare(recipe) for recipe in (recipes.BZIP2, recipes.ZLIB)]


def sanitized(bench: Bench) -> list[Comparison]:
    def compare(recipe: Recipe) -> Comparison:
        stock = bench.build(recipe, bench.context.stock("-fsanitize=address"), "stock")
        compiler = bench.context.mvx("mvx-cc", "--distribute=asan", "-n", "2")
        program = bench.build(recipe, compiler, "asan")
        run = partial(time_workload, bench, recipe, Checker())
        commands: list[Command] = [[stock], *bench.in_each_mode("--", program)]
        runs = [partial(run, command) for command in commands]
        folder = harness.fresh_folder(bench.scratch / f"{recipe.name}-variants")
        bench.context.mvx("mvx-inspect").run(["--extract", ".", program], folder)
        both = side_by_side([partial(run, [path]) for path in folder.glob("variant*")])
        label = f"{recipe.name} with ASan, against stock ASan"
        return Comparison(label, runs, 1, 2, references={NO_MONITOR: both})

    return [compare(recipe) for recipe in (recipes.BZIP2, recipes.ZLIB)]


def loop(bench: Bench) -> list[Comparison]:
    (bench.scratch / "blocks").write_bytes(bytes(1 << 20))

    def run(command: Command, source: str, sink: str) -> float:
        return float(harness.run([*command, source, sink, "0.3"], bench.scratch).stdout)

    program = bench.native(LOOP)
    commands: list[Command] = [[program], *bench.twice(program)]
    return [
        Comparison(
            f"512-byte loop, {label}",
            [partial(run, command, source, sink) for command in commands],
            3,
            0.3,
            references={ONE_VARIANT: partial(run, bench.once(program), source, sink)},
        )
        for label, source, sink in (
            ("file to file", "blocks", "copy"),
            ("/dev/zero to /dev/null", "/dev/zero", "/dev/null"),
        )
    ]


def large_tree(context: Context) -> Path:
    """Files of 4 KB in the median, 20 to a folder, and one of 128 MiB beside them."""
    folders = 50 if context.quick else 1000

    def fill(scratch: Path) -> Path:
        generator = random.Random(1)
        for index in range(folders):
            folder = scratch / f"tree/{index % 30}/{index}"
            folder.mkdir(parents=True)
            for number in range(20):
                size = int(generator.lognormvariate(8.3, 1))
                name = f"{number}.{generator.choice('cho')}"
                (folder / name).write_bytes(generator.randbytes(size))
        (scratch / "large").write_bytes(generator.randbytes(128 << 20))
        return scratch

    return sources.cached(context, f"tree-{folders}", fill)


def files(bench: Bench) -> list[Comparison]:
    folder = large_tree(bench.context)

    def compare(name: str, weight: float, *arguments: str) -> Comparison:
        checker = Checker()

        def run(command: Command) -> float:
            result = harness.run([*command, *arguments], folder)
            checker.check(command, result.stdout)
            return result.seconds

        commands: list[Command] = [[name], *bench.twice(name)]
        runs = [partial(run, each) for each in commands]
        references: dict[str, Callable[[], float]] = {
            NO_MONITOR: side_by_side([runs[0]] * 2),
            ONE_VARIANT: partial(run, bench.once(name)),
        }
        return Comparison(name, runs, 1.25, weight, references=references)

    return [
        compare("tar", 1.5, "-cf", "-", "tree"),
        compare("find", 1, *["tree"] * 8, "-name", "*.c"),
        compare("md5sum", 0.5, "large"),
    ]


def helpers(bench: Bench) -> list[Comparison]:
    """`env` is the program with variants, and the shell is its helper."""
    folder = large_tree(bench.context)

    def compare(label: str, script: str) -> Comparison:
        checker = Checker()

        def run(command: Command) -> float:
            result = harness.run([*command, "sh", "-c", script], folder)
            checker.check(command, result.stdout)
            return result.seconds

        commands: list[Command] = [["env"], *bench.twice("env")]
        runs = [partial(run, each) for each in commands]
        return Comparison(f"Helper: {label}", runs, 1.5, 0.3)

    source = measure.INPUTS / "shared-work.c"
    return [
        compare("a pipeline", "find tree -type f | sort | xargs grep -c x | md5sum"),
        compare("a compiler", f"gcc -O2 -pipe -c '{source}' -o /dev/null"),
        compare("300 short commands", "for n in $(seq 300); do expr $n + 1; done"),
    ]


PARTS = {part.__name__: part for part in (compute, loop, files, helpers, sanitized)}


def print_times(comparisons: Sequence[Comparison]) -> None:
    rows = [
        [
            each.label,
            measure.duration(statistics.median(each.times[0])),
            *map(each.show_reference, REFERENCES),
            *(ratio.show(".2f") for ratio in each.ratios()),
            f"{each.target:g}: {each.ratio(STRICT).verdict(each.target)}",
            str(len(each.times[0])),
        ]
        for each in comparisons
    ]
    heading = ["Time ÷ baseline", "Baseline", *REFERENCES, *MODES]
    print(measure.table([*heading, "Target for strict", "Rounds"], rows))


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--part", action="append", choices=[*PARTS, "servers"], help="default: all")
    add(
        "--seconds",
        type=float,
        help="to spend timing (default: 720, half of it for servers; 1 with --quick)",
    )
    add("--chart", type=Path, help="an SVG file to write (default: WORK/monitor.svg)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def main(context: Context, options: argparse.Namespace) -> int:
    scratch = harness.fresh_folder(context.work / "bench/monitor-scratch")
    bench = Bench(context, scratch)
    names = options.part or (
        ["loop", "files"] if context.quick else [*PARTS, "servers"]
    )
    jobs = [partial(make, bench) for name, make in PARTS.items() if name in names]
    comparisons = [
        each for part in harness.parallel(context.jobs, jobs) for each in part
    ]
    contests = servers.prepare(context, scratch) if "servers" in names else []
    if options.build_only:
        return 0

    seconds = options.seconds or (1 if context.quick else 720)
    seconds /= bool(comparisons) + bool(contests)
    print(f"{measure.machine(context)}\n")
    if comparisons:
        compare_all(context, comparisons, seconds, options.chart)
    if contests:
        servers.report(contests, seconds)
    print(f"{len(comparisons) + len(contests)} passed, 0 failed")
    return 0


def compare_all(
    context: Context,
    comparisons: Sequence[Comparison],
    seconds: float,
    svg: Path | None,
) -> None:
    # What one comparison takes beyond its share comes out of the later ones'.
    deadline = time.monotonic() + seconds
    for index, each in enumerate(comparisons):
        harness.progress(f"timing {each.label}")
        share = each.weight / sum(later.weight for later in comparisons[index:])
        each.measure(share * (deadline - time.monotonic()), 1 if context.quick else 3)

    print_times(comparisons)
    path = svg or context.work / "monitor.svg"
    title = "Time under the monitor, as a multiple of the baseline (logarithmic)"
    groups = {each.label: [r.value for r in each.ratios()] for each in comparisons}
    unfinished = path.with_suffix(".partial")
    unfinished.write_text(chart.draw(title, MODES, groups))
    unfinished.replace(path)
    harness.progress(f"the chart is in {path}")
