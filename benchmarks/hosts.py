"""Saturated servers whose follower is on another host, behind ssh."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from suites import harness, hosts
from suites import servers_builds as builds
from suites import servers_control as control
from suites.harness import Context
from suites.hosts_network import RELAY, far_host
from suites.recipes import Recipe
from suites.servers import fetch

from . import measure
from .servers import NATIVE, Contest, load_redis, time_of

COLUMNS = ("Local follower", "Remote follower")
DELAYED, DELAY = "Replies for each round trip of 1 ms", 0.001


def load_web(server: control.Server) -> control.Load:
    """Workers start long after the server listens, and accepting takes a while."""
    fetch(server)
    return control.wrk(server, seconds=3)


SERVERS: list[
    tuple[Recipe, control.Starter, Callable[[control.Server], control.Load]]
] = [
    (builds.REDIS, control.start_redis, load_redis),
    (builds.LIGHTTPD, control.start_lighttpd, load_web),
    (builds.NGINX, partial(control.start_nginx, log="off"), load_web),
]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=float, help="to spend timing (default: 150; 1 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def report(contests: list[Contest]) -> None:
    rows = [
        [
            each.name,
            measure.duration(statistics.median(map(time_of, each.seen[NATIVE]))),
            *(each.ratio(column, time_of).show(".2f") for column in COLUMNS),
            f"{DELAY / statistics.median(map(time_of, each.seen[DELAYED])):.1f}",
        ]
        for each in contests
    ]
    means = (
        measure.geometric_mean(each.ratio(column, time_of).value for each in contests)
        for column in COLUMNS
    )
    rows.append(["**Geometric mean**", "", *(f"{mean:.2f}" for mean in means), ""])
    rounds = min(len(each.seen[NATIVE]) for each in contests)
    title = f"Time for a request ÷ native, {rounds} rounds or more"
    print(measure.table([title, NATIVE, *COLUMNS, DELAYED], rows))
    print("Both hosts shared this machine's cores, with the client and with ssh.\n")


def main(context: Context, options: argparse.Namespace) -> int:
    control.require_clients()
    jobs = [
        partial(hosts.build, context, recipe, kind)
        for recipe, _, _ in SERVERS
        for kind in ("native", "pair")
    ]
    programs = list(harness.parallel(context.jobs, jobs))
    if not options.build_only:
        print(f"{measure.machine(context)}\n")
        monitor, contests = context.build / "bin/mvx-run", []
        seconds = (options.seconds or (1 if context.quick else 150)) / len(SERVERS)
        with far_host(context) as host, tempfile.TemporaryDirectory() as scratch:
            # nginx's workers become nobody.
            Path(scratch).chmod(0o755)
            for index, (recipe, start, load) in enumerate(SERVERS):
                native, pair = programs[2 * index : 2 * index + 2]
                commands: dict[str, harness.Command] = {
                    NATIVE: [native],
                    COLUMNS[0]: [monitor, pair],
                    COLUMNS[1]: [monitor, host.option(), pair],
                    DELAYED: [monitor, host.option(RELAY, "delay", str(DELAY)), pair],
                }
                each = Contest(recipe.name, start, load, Path(scratch, "run"), commands)
                harness.progress(f"timing {each.name}")
                measure.interleave([partial(each.run, c) for c in commands], seconds)
                contests.append(each)
        report(contests)
    print(f"{len(SERVERS)} passed, 0 failed")
    return 0
