"""The cost of --isr: one stock executable under the monitor, with and without it."""

import argparse
import re
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from suites import cached, harness
from suites import servers_builds as builds
from suites import servers_control as control
from suites.cached import Build
from suites.harness import Command, Context
from suites.recipes import BZIP2, LUA, SQLITE

from . import measure, timing
from .servers import load_web, time_of

PROGRAMS = {each.name: each for each in (LUA, SQLITE, BZIP2, builds.LIGHTTPD)}
# With these a program starts and exits.
IDLE = {"bzip2": ("--help",), "lighttpd": ("-v",)}
HEADING = [
    "Program",
    "Time once started ÷ without",
    "Added to start-up, ms",
    "Added memory, MiB",
    "Own code never decrypted",
    "Libraries' code never decrypted",
]


@dataclass(frozen=True)
class Subject:
    context: Context
    built: Build
    scratch: Path

    def command(self, *options: str) -> Command:
        monitor = self.context.build / "bin/mvx-run"
        return [monitor, *options, "--variant", self.built.program, "--"]

    def start(self, *options: str) -> float:
        recipe = self.built.recipe
        idle = IDLE.get(recipe.name, recipe.idle)
        begun = time.perf_counter()
        harness.run([*self.command(*options), *idle], self.scratch)
        return time.perf_counter() - begun

    def serve(self, figure: Callable[[control.Server], float], *options: str) -> float:
        folder = harness.fresh_folder(self.scratch / "server")
        with control.start_lighttpd(self.command(*options), folder) as server:
            value = figure(server)
            server.stop(signal.SIGINT)
        return value

    def work(self, *options: str) -> float:
        """The workload's time without its starts, or the time for a request."""
        recipe = self.built.recipe
        if recipe is builds.LIGHTTPD:
            return self.serve(lambda server: time_of(load_web(server)), *options)
        begun = time.perf_counter()
        steps = recipe.run(
            self.context, "measure", self.command(*options), self.scratch
        )
        return time.perf_counter() - begun - len(steps) * self.start(*options)

    def memory(self, *options: str) -> float:
        """The peak, in the workload's first step or after a server's load."""
        if self.built.recipe is builds.LIGHTTPD:

            def after_load(server: control.Server) -> float:
                load_web(server)
                return measure.memory_of_tree(server.process.pid)

            return self.serve(after_load, *options)
        step = self.built.recipe.workload(self.context, "measure")[0]
        command = [*self.command(*options), *step.arguments]
        peak = 0
        with (
            step.stdin.open() if step.stdin else nullcontext() as source,
            subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL) as run,
        ):
            while run.poll() is None:
                peak = max(peak, measure.memory_of_tree(run.pid))
                time.sleep(0.002)
        return peak

    def hidden(self) -> list[float]:
        """The shares of the executable's and the libraries' code that stay encrypted."""
        trace = self.scratch / "trace"
        if self.built.recipe is builds.LIGHTTPD:
            self.work("--isr", f"--trace={trace}")
        else:
            step = self.built.recipe.workload(self.context, "measure")[0]
            command = [*self.command("--isr", f"--trace={trace}"), *step.arguments]
            harness.run(command, self.scratch, stdin=step.stdin)
        pattern = r"isr\] (.*): (\d+) of (\d+) bytes decrypted, (\d+) plain"
        files = re.findall(pattern, trace.read_text(errors="replace"))
        shares = []
        for is_own in True, False:
            chosen = [
                [int(count) for count in counts]
                for path, *counts in files
                if (Path(path) == self.built.program.resolve()) == is_own
            ]
            fetched, encrypted, plain = map(sum, zip(*chosen, strict=True))
            shares.append((encrypted - fetched) / (encrypted + plain))
        return shares

    def row(self, seconds: float) -> list[str]:
        def compare(
            run: Callable[..., float], share: float
        ) -> list[tuple[float, float]]:
            runs: list[Callable[[], float]] = [run, partial(run, "--isr")]
            return list(zip(*measure.interleave(runs, seconds * share), strict=True))

        work = timing.median_of([b / a for a, b in compare(self.work, 0.9)])
        start = timing.median_of([1e3 * (b - a) for a, b in compare(self.start, 0.1)])
        memory = statistics.median(b - a for a, b in compare(self.memory, 0)) / 1024
        return [
            self.built.recipe.name,
            work.show(".3f"),
            start.show(".1f"),
            f"{memory:.1f}",
            *(f"{share:.0%}" for share in self.hidden()),
        ]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 240; 1 with --quick)")


def growth(context: Context) -> str:
    sizes = [
        cached.build(context, BZIP2, context.mvx("mvx-cc", *flags), label)
        .program.stat()
        .st_size
        for label, flags in {"one": ["-n", "1"], "isr": ["--isr"]}.items()
    ]
    return f"--isr adds {sizes[1] - sizes[0]} bytes to bzip2's {sizes[0]}."


def main(context: Context, options: argparse.Namespace) -> int:
    names = options.program or (["lua"] if context.quick else list(PROGRAMS))
    jobs = [
        partial(cached.build, context, PROGRAMS[name], context.stock(), "native")
        for name in names
    ]
    scratch = harness.fresh_folder(context.work / "isr")
    subjects = [
        Subject(context, each, scratch) for each in harness.parallel(context.jobs, jobs)
    ]
    print(f"{measure.machine(context)}\n\n{growth(context)}\n")
    seconds = (options.seconds or (1 if context.quick else 240)) / len(subjects)
    print(measure.table(HEADING, [each.row(seconds) for each in subjects]))
    print(f"{len(subjects)} passed, 0 failed")
    return 0
