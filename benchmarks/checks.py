"""What distributing a sanitizer's checks saves, against the stock sanitizer.

The floor is the sanitizer with every check removed: what no deal can share out.
Profiles come from a training input, and all figures from another.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from suites import cached, harness
from suites.harness import Compiler, Context
from suites.recipes import CXX_RECIPES, RECIPES, Recipe, Step

from . import check_costs, counting, measure, timing
from .check_costs import Costs, Deal, Round, Subject

KERNEL = Recipe(
    "kernel",
    "kernel",
    lambda context, compiler, folder: None,
    lambda compiler: [
        *compiler.command,
        # Turned into branches, its maxima are mispredicted, which hides all else.
        *["-mllvm", "-x86-cmov-converter=false", "-Qunused-arguments"],
        *["-O2", str(measure.INPUTS / "kernel.c"), "-o", "kernel"],
    ],
    lambda context, purpose: [
        Step(("7", "2000") if purpose == "train" else ("1", "3500"))
    ],
    idle=("1", "1"),
)
# In the order of building: the quick ones first.
PROGRAMS = {
    name: ({"kernel": KERNEL} | RECIPES | CXX_RECIPES)[name]
    for name in ("kernel", "bzip2", "zlib", "lua", "jsoncpp", "ninja", "sqlite")
}
STOCK_FLAGS = {"asan": "-fsanitize=address", "ubsan": "-fsanitize=undefined"}
# SQLite really does call functions through pointers of other types.
EXEMPTIONS = {("sqlite", "ubsan"): ["-fno-sanitize=function"]}
# A granularity, and whether there is a profile.
DEALS = {
    "check": ("check", True),
    "function": ("function", True),
    "unprofiled": ("check", False),
    "sanitizer": ("sanitizer", True),
}
MEASURES = ("time", "memory", "instructions")
# Variants do not look for leaks, so neither does the stock build.
ENVIRONMENT = {"ASAN_OPTIONS": "detect_leaks=0"}
# What no target names runs in one round of this many.
MINOR_PERIOD = 3


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("--sanitizer", action="append", choices=STOCK_FLAGS, help="default: both")
    add("-n", action="append", type=harness.positive, help="default: 2 and 3")
    add("--deal", action="append", choices=DEALS, help="default: check and function")
    add("--measure", action="append", choices=MEASURES, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 500; 1 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


class Builder:
    """Makes or finds the builds of one program."""

    def __init__(self, context: Context, options: argparse.Namespace, name: str):
        self.context, self.options, self.recipe = context, options, PROGRAMS[name]
        self.plain = self.build(context.stock(), "plain")

    def build(self, compiler: Compiler, label: str) -> Path:
        compiler = compiler.plus(*counting.FLAGS)
        return cached.build(self.context, self.recipe, compiler, label).program

    def variants_of(self, program: Path) -> tuple[Path, ...]:
        folder = program.parent / "variants"
        if not folder.exists():
            inspect = self.context.mvx("mvx-inspect")
            inspect.run(["--extract", folder, program], folder.parent)
        names = ("variant[0-9]", "variant1[0-9]")
        return tuple(path for name in names for path in sorted(folder.glob(name)))

    def train(self, program: Path) -> Path:
        profile = program.parent / "train.mvxprof"
        if not profile.exists():
            partial_profile = profile.with_suffix(".partial")
            partial_profile.unlink(missing_ok=True)
            env = {"MVX_PROFILE_FILE": str(partial_profile)}
            self.recipe.run(self.context, "train", [program], program.parent, env)
            partial_profile.replace(profile)
        return profile

    def subject(self, sanitizer: str) -> Subject:
        def build(compiler: Compiler, label: str) -> Path:
            exempt = EXEMPTIONS.get((self.recipe.name, sanitizer), [])
            return self.build(compiler.plus(*exempt), f"{sanitizer}-{label}")

        mvx = self.context.mvx("mvx-cc", f"--distribute={sanitizer}")
        flags = (STOCK_FLAGS[sanitizer], "-fno-sanitize-recover=all")
        stock = build(self.context.stock(*flags), "stock")
        floor = build(mvx.plus("-n1", "-mllvm", "-mvx-floor"), "floor")
        training = build(mvx.plus("--profile-generate"), "training")
        profile = self.train(training)

        deals = []
        for name in dict.fromkeys(self.options.deal or ("check", "function")):
            for count in dict.fromkeys(self.options.n or (2, 3)):
                granularity, profiled = DEALS[name]
                compiler = mvx.plus(f"-n{count}", f"--granularity={granularity}")
                if profiled:
                    compiler = compiler.plus(f"--profile-use={profile}")
                program = build(compiler, f"{name}{count}")
                whole = program if count <= len(os.sched_getaffinity(0)) else None
                deals.append(Deal(name, self.variants_of(program), whole))
        floor = self.variants_of(floor)[0]
        return Subject(self.recipe, sanitizer, self.plain, stock, floor, (*deals,))


def run_workload(
    context: Context, recipe: Recipe, command: harness.Command
) -> list[harness.Result]:
    with tempfile.TemporaryDirectory(dir=context.work) as folder:
        return recipe.run(context, "brief", command, Path(folder), ENVIRONMENT)


@cache
def plain_output(context: Context, recipe: Recipe, program: Path) -> bytes:
    return recipe.output(run_workload(context, recipe, [program]))


def run_checked(
    context: Context, subject: Subject, command: harness.Command
) -> list[harness.Result]:
    results = run_workload(context, subject.recipe, command)
    expected = plain_output(context, subject.recipe, subject.plain)
    actual = subject.recipe.output(results)
    harness.expect_same(f"the output of {command[-1]}", expected, actual)
    return results


class Timer:
    """Times one subject's programs, a round at a time."""

    def __init__(self, context: Context, subject: Subject) -> None:
        self.context, self.subject = context, subject
        self.order = random.Random(context.seed)
        self.rounds: list[Round] = []
        self.start_ups: dict[Path, list[float]] = {}
        self.spent = 0.0

    def time(self, program: Path, *, idle: bool) -> float:
        def run(*command: str | Path) -> list[harness.Result]:
            if not idle:
                return run_checked(self.context, self.subject, command)
            words = [*command, *self.subject.recipe.idle]
            steps = self.subject.recipe.workload(self.context, "brief")
            return [harness.run(words, self.context.work, env=ENVIRONMENT)] * len(steps)

        if program in self.subject.monitored():
            # The program itself holds the monitor of the day it was linked.
            results = run(self.context.build / "bin/mvx-run", "--", program)
            return sum(result.seconds for result in results)
        with timing.pinned(max(os.sched_getaffinity(0))):
            return sum(result.cpu_seconds for result in run(program))

    def run_round(self) -> None:
        start = time.monotonic()
        is_full = len(self.rounds) % MINOR_PERIOD == 0
        programs = self.subject.alone(only_judged=not is_full)
        programs += self.subject.monitored(only_judged=not is_full)
        self.order.shuffle(programs)
        self.rounds.append({p: self.time(p, idle=False) for p in programs})
        for program in programs if is_full else ():
            self.start_ups.setdefault(program, []).append(self.time(program, idle=True))
        self.spent += time.monotonic() - start

    def costs(self) -> Costs:
        """Without start-up, which would weigh far more than in a run of real size."""
        fixed = {p: statistics.median(times) for p, times in self.start_ups.items()}
        rounds = [{p: t - fixed[p] for p, t in r.items()} for r in self.rounds]
        return Costs(self.subject, rounds, is_exact=False)


def time_all(context: Context, subjects: Sequence[Subject], seconds: float) -> None:
    timers = [Timer(context, subject) for subject in subjects]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or not all(timer.rounds for timer in timers):
        min(timers, key=lambda timer: timer.spent).run_round()
    rounds = [len(timer.rounds) for timer in timers]
    title = f"Time ÷ plain, {min(rounds)} to {max(rounds)} rounds"
    all_costs = [timer.costs() for timer in timers]
    check_costs.report(title, all_costs)
    print(check_costs.monitored_table(all_costs), flush=True)


def report_memory(context: Context, subjects: Sequence[Subject]) -> None:
    rows = []
    for subject in subjects:
        programs = [subject.plain, subject.stock, *subject.deals[0].variants]
        plain, stock, *variants = (
            measure.peak_memory(context, subject.recipe, program, ENVIRONMENT) / 1024
            for program in programs
        )
        rows.append(
            [str(subject), *(f"{n:.1f}" for n in (plain, stock, max(variants)))]
        )
    print(measure.table(["Peak MiB", "Plain", "Stock", "Largest variant"], rows))


def count_all(context: Context, subjects: Sequence[Subject]) -> None:
    def count(subject: Subject, program: Path) -> float:
        flags = [] if program == subject.plain else [STOCK_FLAGS[subject.sanitizer]]
        twin = counting.make_twin(context, program, flags)
        return sum(map(counting.count_of, run_checked(context, subject, [twin])))

    all_costs = []
    for subject in subjects:
        programs = subject.alone()
        jobs = [partial(count, subject, program) for program in programs]
        counts = dict(zip(programs, harness.parallel(context.jobs, jobs), strict=True))
        all_costs.append(Costs(subject, [counts], is_exact=True))
    check_costs.report("Instructions ÷ plain", all_costs)


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (["kernel"] if context.quick else PROGRAMS)
    starts = [partial(Builder, context, options, name) for name in dict.fromkeys(names)]
    jobs = [
        partial(builder.subject, sanitizer)
        for builder in list(harness.parallel(context.jobs, starts))
        for sanitizer in dict.fromkeys(options.sanitizer or STOCK_FLAGS)
    ]
    subjects = list(harness.parallel(context.jobs, jobs))

    wanted = [] if options.build_only else options.measure or MEASURES
    print(f"{measure.machine(context)}\n")
    if "time" in wanted:
        print(f"± is a {timing.CONFIDENCE:.0%} confidence interval. Variants that")
        print("outnumber the cores cannot run at once, so they are only timed alone.\n")
        time_all(context, subjects, options.seconds or (1 if context.quick else 500))
    if "memory" in wanted:
        report_memory(context, subjects)
    if "instructions" in wanted:
        count_all(context, subjects)
    print(f"{len(subjects)} passed, 0 failed")
    return 0
