"""What each mode costs a whole program, beside stock ASan and compiler hardening."""

import argparse
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from suites import cached, harness
from suites import servers_builds as builds
from suites import servers_control as control
from suites.cached import Build
from suites.harness import Command, Compiler, Context
from suites.recipes import BZIP2, LUA, SQLITE

from . import measure
from .servers import load_web, time_of

PROGRAMS = {each.name: each for each in (BZIP2, LUA, SQLITE, builds.NGINX)}
# nginx and SQLite call some functions through pointers of other types.
HARDENING = (
    *("-flto", "-fuse-ld=lld", "-fvisibility=hidden", "-Qunused-arguments"),
    *("-fsanitize=cfi,safe-stack,scudo", "-fsanitize-cfi-icall-generalize-pointers"),
)
STOCK = {
    "native": ("Plain", ()),
    "hardened": ("CFI, SafeStack and Scudo", HARDENING),
    "stock": ("Stock ASan", ("-fsanitize=address",)),
}
MODES = {
    "isr": ("--isr",),
    "layout": ("--diversify=layout",),
    "stack-system": ("--diversify=stack", "--libc=system"),
    "heap": ("--diversify=heap",),
    "asan": ("--distribute=asan", "-n", "2"),
}
ROWS = [name for name, _ in STOCK.values()] + [f"`{m[0]}`" for m in MODES.values()]

Figure = Callable[[Context, Build], float]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 300; 1 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def compilers(context: Context) -> dict[str, Compiler]:
    return {label: context.stock(*flags) for label, (_, flags) in STOCK.items()} | {
        label: context.mvx("mvx-cc", *flags) for label, flags in MODES.items()
    }


def command_of(built: Build) -> Command:
    """Variants do not look for leaks, so neither does the stock build."""
    return ["env", "ASAN_OPTIONS=detect_leaks=0", built.program]


def serve(context: Context, built: Build, look: Callable[[int], float] | None) -> float:
    folder = harness.fresh_folder(context.work / "modes")
    with control.start_nginx(command_of(built), folder, log="off") as server:
        each = time_of(load_web(server))
        value = look(server.process.pid) if look else each
        server.stop(signal.SIGINT)
    return value


def elapsed(context: Context, built: Build) -> float:
    if built.recipe is builds.NGINX:
        return serve(context, built, None)
    steps = built.recipe.run(context, "measure", command_of(built), built.folder)
    return sum(step.seconds for step in steps)


def memory(context: Context, built: Build) -> float:
    """The peak in the workload's first step, or a server's size after its load."""
    if built.recipe is builds.NGINX:
        return serve(context, built, measure.memory_of_tree)
    step = built.recipe.workload(context, "measure")[0]
    command = [*command_of(built), *step.arguments]
    peak = 0
    with (
        step.stdin.open() if step.stdin else nullcontext() as source,
        subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL) as run,
    ):
        while run.poll() is None:
            peak = max(peak, measure.memory_of_tree(run.pid))
            time.sleep(0.005)
    return peak


def check_outputs(context: Context, contest: list[Build]) -> None:
    outputs = [
        each.recipe.output(
            each.recipe.run(context, "measure", command_of(each), each.folder)
        )
        for each in contest
    ]
    for each, output in zip(contest, outputs, strict=True):
        harness.expect_same(f"the output of {each.program}", outputs[0], output)


def compare(
    context: Context,
    contests: dict[str, list[Build]],
    figure: Figure,
    seconds: float,
    show: Callable[[float], str],
) -> list[list[str]]:
    """The plain build's own figures, and then each other's ratios to them."""
    columns = []
    for name, contest in contests.items():
        harness.progress(f"measuring {name}")
        runs = [partial(figure, context, each) for each in contest]
        plain, *others = measure.interleave(runs, seconds / len(contests))
        ratios = [f"{measure.median_ratio(each, plain):.2f}" for each in others]
        columns.append([show(statistics.median(plain)), *ratios])
    return [list(row) for row in zip(ROWS, *columns, strict=True)]


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (["bzip2"] if context.quick else list(PROGRAMS))
    jobs = [
        partial(cached.build, context, PROGRAMS[name], compiler, label)
        for name in names
        for label, compiler in compilers(context).items()
    ]
    made = list(harness.parallel(context.jobs, jobs))
    contests = {n: [b for b in made if b.recipe is PROGRAMS[n]] for n in names}
    for contest in contests.values():
        check_outputs(context, contest)
    if not options.build_only:
        print(f"{measure.machine(context)}\n")
        seconds = options.seconds or (1 if context.quick else 300)
        times = compare(context, contests, elapsed, seconds, measure.duration)
        print(measure.table(["Elapsed time ÷ plain", *names], times))
        sizes = compare(context, contests, memory, 0, lambda k: f"{k / 1024:.1f} MiB")
        print(measure.table(["Memory ÷ plain", *names], sizes))
    print(f"{len(contests)} passed, 0 failed")
    return 0
