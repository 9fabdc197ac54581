"""What distributing a sanitizer's checks saves, against the stock sanitizer.

The floor is the sanitizer with every check removed: what no deal can share out.
Profiles come from a training input, and all figures from another.
"""

import argparse
import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from . import counting, harness, measure
from .harness import Compiler, Context
from .recipes import RECIPES, Recipe, Step

KERNEL = Recipe(
    "kernel",
    "kernel",
    lambda context, compiler, folder: None,
    lambda compiler: [
        *compiler.command,
        # Turned into branches, its maxima are mispredicted, which hides all else.
        *["-mllvm", "-x86-cmov-converter=false", "-Qunused-arguments"],
        *["-O2", str(harness.INPUTS / "kernel.c"), "-o", "kernel"],
    ],
    lambda context, purpose: [
        Step({"train": ("7", "2000"), "measure": ("1", "12000")}[purpose])
    ],
)
PROGRAMS = {**RECIPES, KERNEL.name: KERNEL}
STOCK_FLAGS = {"asan": "-fsanitize=address", "ubsan": "-fsanitize=undefined"}
# A granularity, and whether there is a profile.
DEALS = {
    "check": ("check", True),
    "function": ("function", True),
    "unprofiled": ("check", False),
    "sanitizer": ("sanitizer", True),
}
MEASURES = ("time", "instructions")
# Variants do not look for leaks, so neither does the stock build.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}


@dataclass(frozen=True)
class Row:
    """One build: its programs that run alone, and the one with the monitor."""

    label: str
    alone: list[Path]
    monitored: Path | None = None


@dataclass(frozen=True)
class Subject:
    recipe: Recipe
    sanitizer: str
    plain: Row
    stock: Row
    floor: Row
    deals: list[Row]

    @property
    def rows(self) -> list[Row]:
        return [self.plain, self.stock, self.floor, *self.deals]

    def run(self, context: Context, program: Path) -> list[harness.Result]:
        # A reused program holds the monitor of the day it was linked.
        is_whole = any(program == row.monitored for row in self.deals)
        monitor: harness.Command = (
            [context.build / "bin/mvx-run", "--"] if is_whole else []
        )
        results = run_workload(context, self.recipe, [*monitor, program])
        expected = plain_output(context, self.recipe, self.plain.alone[0])
        actual = self.recipe.output(results)
        harness.expect_same(f"the output of {program}", expected, actual)
        return results


def run_workload(
    context: Context, recipe: Recipe, command: harness.Command
) -> list[harness.Result]:
    with tempfile.TemporaryDirectory(dir=context.work) as folder:
        return recipe.run(context, "measure", command, Path(folder), ENVIRONMENT)


@cache
def plain_output(context: Context, recipe: Recipe, program: Path) -> bytes:
    return recipe.output(run_workload(context, recipe, [program]))


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("--sanitizer", action="append", choices=STOCK_FLAGS, help="default: both")
    add("-n", action="append", type=harness.positive, help="default: 2 and 3")
    add("--deal", action="append", choices=DEALS, help="default: check and function")
    add("--measure", action="append", choices=MEASURES, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 540; 1 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")
    add("--reuse", action="store_true", help="accept builds by an earlier toolchain")


def build_subject(
    context: Context, options: argparse.Namespace, plain: Row, name: str, sanitizer: str
) -> Subject:
    recipe = PROGRAMS[name]

    def build(compiler: Compiler, label: str) -> Path:
        compiler = compiler.plus(*counting.FLAGS)
        label = f"{sanitizer}-{label}"
        return measure.build(
            context, recipe, compiler, label, reuse=options.reuse
        ).program

    def variants_of(program: Path) -> list[Path]:
        folder = program.parent / "variants"
        if not folder.exists():
            context.mvx("mvx-inspect").run(
                ["--extract", folder, program], folder.parent
            )
        return sorted(folder.glob("variant[0-9]")) + sorted(
            folder.glob("variant1[0-9]")
        )

    mvx = context.mvx("mvx-cc", f"--distribute={sanitizer}")
    stock = context.stock(STOCK_FLAGS[sanitizer], "-fno-sanitize-recover=all")
    training = build(mvx.plus("--profile-generate"), "training")
    profile = training.parent / "train.mvxprof"
    if not profile.exists():
        partial_profile = profile.with_suffix(".partial")
        partial_profile.unlink(missing_ok=True)
        env = {"MVX_PROFILE_FILE": str(partial_profile)}
        recipe.run(context, "train", [training], training.parent, env)
        partial_profile.replace(profile)

    deals = []
    for count in dict.fromkeys(options.n or (2, 3)):
        for deal in dict.fromkeys(options.deal or ("check", "function")):
            granularity, profiled = DEALS[deal]
            compiler = mvx.plus(f"-n{count}", f"--granularity={granularity}")
            if profiled:
                compiler = compiler.plus(f"--profile-use={profile}")
            program = build(compiler, f"{deal}{count}")
            has_cores = count <= len(os.sched_getaffinity(0))
            monitored = program if has_cores else None
            deals.append(Row(f"n = {count}, {deal}", variants_of(program), monitored))
    floor = build(mvx.plus("-n1", "-mllvm", "-mvx-floor"), "floor")
    return Subject(
        recipe,
        sanitizer,
        plain,
        Row("stock", [build(stock, "stock")]),
        Row("floor", variants_of(floor)),
        deals,
    )


def count_instructions(context: Context, subject: Subject, program: Path) -> float:
    flags = [] if program in subject.plain.alone else [STOCK_FLAGS[subject.sanitizer]]
    twin = counting.make_twin(context, program, flags)
    return sum(map(counting.count_of, subject.run(context, twin)))


def time_once(context: Context, subject: Subject, program: Path) -> float:
    return sum(result.seconds for result in subject.run(context, program))


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.0f}%" if whole > 0 else "-"


def report(title: str, subjects: Sequence[Subject], cost: dict[Path, float]) -> None:
    """Prints each cost as a ratio to that of the plain build."""
    table = []
    kept: dict[tuple[str, str], list[float]] = defaultdict(list)
    for subject in subjects:
        plain, stock, floor = (cost[row.alone[0]] for row in subject.rows[:3])
        for row in subject.rows[1:]:
            slowest = max(cost[program] for program in row.alone)
            cells = [" ".join(f"{cost[program] / plain:.2f}" for program in row.alone)]
            if row in subject.deals:
                whole = cost.get(row.monitored) if row.monitored else None
                cells += [
                    f"{whole / plain:.2f}" if whole else "-",
                    percent(slowest - floor, stock - floor),
                    percent(slowest - plain, stock - plain),
                ]
                if stock > plain:
                    share = (slowest - plain) / (stock - plain)
                    kept[subject.sanitizer, row.label].append(share)
            label = f"{subject.recipe.name}, {subject.sanitizer}, {row.label}"
            table.append([label, *cells, *[""] * (4 - len(cells))])
    table += [
        [f"Mean, {', '.join(key)}", "", "", "", f"**{statistics.mean(shares):.0%}**"]
        for key, shares in kept.items()
    ]
    heading = ["Each alone", "Monitored", "Slowest: above the floor", "Slowest: of all"]
    print(measure.table([title, *heading], table), flush=True)


def main(context: Context, options: argparse.Namespace) -> int:
    names = list(
        dict.fromkeys(options.program or (["kernel"] if context.quick else PROGRAMS))
    )

    def build_plain(name: str) -> Row:
        compiler = context.stock(*counting.FLAGS)
        built = measure.build(
            context, PROGRAMS[name], compiler, "plain", reuse=options.reuse
        )
        return Row("plain", [built.program])

    plains = harness.parallel(context.jobs, [partial(build_plain, n) for n in names])
    jobs = [
        partial(build_subject, context, options, plain, name, sanitizer)
        for name, plain in zip(names, list(plains), strict=True)
        for sanitizer in dict.fromkeys(options.sanitizer or STOCK_FLAGS)
    ]
    subjects = list(harness.parallel(context.jobs, jobs))

    wanted = [] if options.build_only else options.measure or MEASURES
    alone = {p: s for s in subjects for row in s.rows for p in row.alone}
    print(f"{measure.machine(context)}\n")
    print("Costs are ratios to the plain build. The last two columns give the part of")
    print("the stock sanitizer's overhead that the slowest variant pays. Variants that")
    print("outnumber the cores cannot run at once, so they are only measured alone.\n")
    if "time" in wanted:
        whole = {r.monitored: s for s in subjects for r in s.deals if r.monitored}
        programs = {**alone, **whole}
        runs = [partial(time_once, context, s, p) for p, s in programs.items()]
        times = measure.interleave(
            runs, options.seconds or (1 if context.quick else 540)
        )
        title = f"Elapsed time (least of {len(times[0])})"
        report(title, subjects, dict(zip(programs, map(min, times), strict=True)))
    if "instructions" in wanted:
        counters = [
            partial(count_instructions, context, s, p) for p, s in alone.items()
        ]
        counts = harness.parallel(context.jobs, counters)
        report(
            "Instructions outside libraries",
            subjects,
            dict(zip(alone, counts, strict=True)),
        )
    print(f"{len(subjects)} passed, 0 failed")
    return 0
