"""What the benchmarks share: counting, timing and tables."""

import os
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from suites import harness
from suites.cached import Build
from suites.harness import Context, Failure
from suites.recipes import Recipe

from . import valgrind_copy

INPUTS = Path(__file__).resolve().parent / "inputs"


def run(context: Context, built: Build) -> list[harness.Result]:
    """Runs the measuring workload once."""
    return built.recipe.run(context, "measure", [built.program], built.folder)


def time_together(
    context: Context, builds: Sequence[Build], seconds: float
) -> list[list[float]]:
    """Each build's CPU seconds in each round. All run at once on one core, so that
    whatever slows the machine slows them alike."""
    core = {min(os.sched_getaffinity(0))}

    def once(built: Build) -> float:
        os.sched_setaffinity(0, core)  # Of this thread, and what it starts.
        return sum(result.cpu_seconds for result in run(context, built))

    rounds: list[list[float]] = []
    end = time.monotonic() + seconds
    while not rounds or time.monotonic() < end:
        jobs = [partial(once, built) for built in builds]
        rounds.append(list(harness.parallel(len(jobs), jobs)))
    return [list(times) for times in zip(*rounds, strict=True)]


def peak_memory(
    context: Context, recipe: Recipe, program: Path, env: dict[str, str] | None = None
) -> int:
    """In KiB, over the measuring workload."""
    context.stock().run([INPUTS / "peak.c", "-o", "peak"], context.work)
    command = [context.work / "peak", program]
    results = recipe.run(context, "measure", command, program.parent, env)
    return max(int(result.stderr.split()[-1]) for result in results)


def memory_of_tree(pid: int) -> int:
    """The proportional set size in KiB of a process and all its descendants, among
    which are a program's monitor and followers."""
    try:
        sizes = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = sum(map(int, re.findall(r"^Pss: +(\d+)", sizes, re.MULTILINE)))
    return own + sum(memory_of_tree(int(child)) for child in children)


def text_size(context: Context, program: Path) -> int:
    """Bytes of machine code."""
    command: harness.Command = [context.llvm_bin / "llvm-size", "-A", program]
    table = harness.run(command, program.parent).stdout.decode()
    return sum(map(int, re.findall(r"^\.text\S*\s+(\d+)", table, re.MULTILINE)))


@cache
def instruction_counter() -> tuple[tuple[str, ...], bytes]:
    """A command that counts user-space instructions, and a pattern for its answer."""
    perf = ("perf", "stat", "-x", ";", "-e", "instructions:u")
    pattern = rb"(?m)^(\d+);.*instructions"
    try:
        if re.search(pattern, harness.run([*perf, "true"], Path("/")).stderr):
            return perf, pattern
    except Failure:
        pass
    harness.require("valgrind", "valgrind")
    options = ("--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null")
    return ("valgrind", *options), rb"I\s+refs:\s+([\d,]+)"


def instructions(context: Context, built: Build) -> int:
    prefix, pattern = instruction_counter()
    program = built.program
    if prefix[0] == "valgrind":
        program = valgrind_copy.make(context, program)
    results = built.recipe.run(context, "measure", [*prefix, program], built.folder)
    expected = built.recipe.output(run(context, built))
    harness.expect_same(
        f"the output of {program}", expected, built.recipe.output(results)
    )
    total = 0
    for result in results:
        found = re.search(pattern, result.stderr)
        if not found:
            raise Failure(f"{prefix[0]} gave no count for {built.program}")
        total += int(found[1].replace(b",", b""))
    return total


def interleave(
    runs: Sequence[Callable[[], float]], seconds: float, least_rounds: int = 3
) -> list[list[float]]:
    """Times each run again and again for about this long; returns each one's times.

    Every round has all runs, in an order that is reversed from round to round, so
    that a drift in the machine's speed favours none.
    """
    times: list[list[float]] = [[] for _ in runs]
    order = list(range(len(runs)))
    deadline = time.monotonic() + seconds
    while len(times[0]) < least_rounds or time.monotonic() < deadline:
        for index in order:
            times[index].append(runs[index]())
        order.reverse()
    return times


def median_ratio(times: Sequence[float], baseline: Sequence[float]) -> float:
    """The median over the rounds of interleave(), each of which gives one ratio."""
    return statistics.median(a / b for a, b in zip(times, baseline, strict=True))


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table with a label in the first column and figures in the others."""
    lines = [heading, ["---", *["---:"] * (len(heading) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def machine(context: Context) -> str:
    info = Path("/proc/cpuinfo").read_text()
    models = re.findall(r"^model name\s*: (.*)", info, re.MULTILINE)
    version = harness.run([*context.stock().command, "-dumpversion"], context.work)
    return f"{models[0]}, {len(models)} cores; clang {version.stdout.decode().strip()}"


def duration(seconds: float) -> str:
    for unit, size in ("s", 1), ("ms", 1e-3):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"
