"""Saturated servers under the monitor, with and without batching, and with ASan."""

import signal
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from suites import cached, harness
from suites import servers_builds as builds
from suites import servers_control as control
from suites.harness import Command, Compiler, Context
from suites.recipes import Recipe
from suites.servers_control import Load, Server

from . import measure, timing

NATIVE, DEFAULT = "Native", "Two variants"
COLUMNS = (DEFAULT, "`--batching=never`", "Stock ASan", "`--distribute=asan`")
MOST_TIME, MOST_LATENCY = 1.6, 3


@dataclass
class Contest:
    name: str
    start: control.Starter
    load: Callable[[Server], Load]
    folder: Path
    commands: dict[str, Command]
    seen: dict[str, list[Load]] = field(default_factory=dict)

    def run(self, column: str) -> float:
        with self.start(
            self.commands[column], harness.fresh_folder(self.folder)
        ) as server:
            load = self.load(server)
            server.stop(signal.SIGINT)
        self.seen.setdefault(column, []).append(load)
        return time_of(load)

    def ratio(self, column: str, figure: Callable[[Load], float]) -> timing.Estimate:
        rounds = zip(self.seen[column], self.seen[NATIVE], strict=True)
        return timing.median_of([figure(a) / figure(b) for a, b in rounds])


def time_of(load: Load) -> float:
    return load.seconds / load.requests


def p99_of(load: Load) -> float:
    return load.latencies[control.PERCENTILES.index(99)]


def load_web(server: Server) -> Load:
    """A first second lets each worker start, and touch its shared memory."""
    control.wrk(server, seconds=1)
    return control.wrk(server, seconds=1)


def load_redis(server: Server) -> Load:
    """The client takes a count, so a short trial finds one for about a second."""
    words = ["-r", "10000", "SET", "key:__rand_int__", "value"]
    trial = control.redis_benchmark(server, 2000, *words)
    requests = min(max(int(trial.requests / trial.seconds), 20_000), 300_000)
    return control.redis_benchmark(server, requests, *words)


def load_memcached(client: Path, server: Server) -> Load:
    command: Command = [client, str(server.port), str(control.CONNECTIONS), "1"]
    requests, seconds, *latencies = harness.run(command, server.folder).stdout.split()
    return Load(int(requests), float(seconds), tuple(map(float, latencies)))


def commands_for(context: Context, recipe: Recipe) -> dict[str, Command]:
    def build(compiler: Compiler, label: str) -> Path:
        return cached.build(context, recipe, compiler, label).program

    monitor = context.build / "bin/mvx-run"
    pair = build(context.mvx("mvx-cc", "-n", "2"), "pair")
    # Variants do not look for leaks, so neither does the stock build.
    stock = context.stock("-fsanitize=address")
    commands: list[Command] = [
        [build(context.stock(), "native")],
        [monitor, pair],
        [monitor, "--batching=never", pair],
        ["env", "ASAN_OPTIONS=detect_leaks=0", build(stock, "stock")],
        [monitor, build(context.mvx("mvx-cc", "--distribute=asan", "-n", "2"), "asan")],
    ]
    return dict(zip((NATIVE, *COLUMNS), commands, strict=True))


def prepare(context: Context, scratch: Path) -> list[Contest]:
    control.require_clients()
    client = scratch / "memcached-client"
    context.stock("-O2").run(
        [measure.INPUTS / "memcached-client.c", "-o", client], scratch
    )

    def contest(
        recipe: Recipe, start: control.Starter, load: Callable[[Server], Load]
    ) -> Contest:
        return Contest(
            recipe.name, start, load, scratch / "run", commands_for(context, recipe)
        )

    jobs = [
        partial(contest, builds.REDIS, control.start_redis, load_redis),
        partial(contest, builds.LIGHTTPD, control.start_lighttpd, load_web),
        partial(
            contest, builds.NGINX, partial(control.start_nginx, log="off"), load_web
        ),
        partial(
            contest,
            builds.MEMCACHED,
            control.start_memcached,
            partial(load_memcached, client),
        ),
    ]
    return list(harness.parallel(context.jobs, jobs))


def table(
    title: str,
    contests: Sequence[Contest],
    figure: Callable[[Load], float],
    target: float,
) -> str:
    rows = [
        [
            each.name,
            measure.duration(statistics.median(map(figure, each.seen[NATIVE]))),
            *(each.ratio(column, figure).show(".2f") for column in COLUMNS),
        ]
        for each in contests
    ]
    means = [
        measure.geometric_mean(each.ratio(column, figure).value for each in contests)
        for column in COLUMNS
    ]
    label = f"**Geometric mean** (target for two variants: {target:g})"
    rows.append([label, "", *(f"{mean:.2f}" for mean in means)])
    return measure.table([title, NATIVE, *COLUMNS], rows)


def report(contests: Sequence[Contest], seconds: float) -> None:
    for each in contests:
        harness.progress(f"timing {each.name}")
        runs = [partial(each.run, column) for column in each.commands]
        measure.interleave(runs, seconds / len(contests))
    rounds = min(len(each.seen[NATIVE]) for each in contests)
    title = f"Time for a request ÷ native, {rounds} rounds or more"
    print(table(title, contests, time_of, MOST_TIME))
    print(table("p99 latency ÷ native", contests, p99_of, MOST_LATENCY))
