"""Runs real servers and threaded programs under the monitor, with no alarm."""

import argparse
import contextlib
import math
import os
import random
import signal
import sqlite3
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import cached, harness, recipes, sources
from . import servers_builds as builds
from . import servers_control as control
from .harness import Case, Command, Context, Failure
from .servers_control import Server, eventually, redis

MODES = {
    "asan": ("--distribute=asan", "-n", "2"),
    "stack": ("--diversify=stack",),
}
# What the monitor's heap may gain after the first tenth of the requests. A leak
# of two bytes for each of 200,000 exceeds it.
SLACK_KIB = 256
# Otherwise malloc keeps freed buffers, such as the copies of smaps that each
# background save of Redis needs, and they would count as growth.
RETURN_FREED = "GLIBC_TUNABLES=" + ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_threshold=16384", "trim_threshold=0", "top_pad=0")
)


@dataclass(frozen=True)
class Trial:
    context: Context
    monitor: Command
    requests: int

    def built(self, recipe: recipes.Recipe, mode: str) -> Command:
        compiler = self.context.mvx("mvx-cc", *MODES[mode])
        build = cached.build(self.context, recipe, compiler, mode)
        return ["env", RETURN_FREED, *self.monitor, "--", build.program]

    def stock(self, name: str) -> Command:
        return [*self.monitor, "--variant", name, "--variant", name, "--"]


def serve_all(trial: Trial, server: Server, load: Callable[[int], int]) -> None:
    """Calls `load` with a number of requests to aim at, until enough are served."""
    monitor = control.status_field(server.process.pid, "TracerPid")

    def memory_after(requests: int) -> int:
        while requests > 0:
            done = load(math.ceil(trial.requests / 10))
            server.check_running()
            if not done:
                raise Failure("the server answers no more")
            requests -= done
        return control.status_field(monitor, "RssAnon")

    tenth = max(trial.requests // 10, 1)
    before = memory_after(tenth)
    # The heap can reach a new peak at any time. A leak would grow it again.
    for _ in range(2):
        after = memory_after(trial.requests - tenth)
        harness.progress(
            f"{server.folder.name}: {trial.requests} requests or more; "
            f"the monitor went from {before} to {after} KiB"
        )
        if after <= before + SLACK_KIB:
            return
        before = after
    raise Failure("the monitor's memory keeps growing")


def serve_pages(trial: Trial, server: Server) -> None:
    page = server.folder / "root/page.html"
    serve_all(trial, server, lambda _: control.wrk(server, 2, page).requests)


def fetch(server: Server) -> bytes:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    url = f"http://{control.HOST}:{server.port}/page.html"
    with opener.open(url, timeout=60) as reply:
        return bytes(reply.read())


def check_lighttpd(mode: str, trial: Trial, folder: Path) -> None:
    recipe = builds.QUICK_LIGHTTPD if trial.context.quick else builds.LIGHTTPD
    with control.start_lighttpd(trial.built(recipe, mode), folder) as server:
        serve_pages(trial, server)
        server.stop(signal.SIGINT)


def check_nginx(trial: Trial, folder: Path) -> None:
    program = trial.built(builds.NGINX, "asan")
    # Started by root, the workers become nobody, who may not reach `folder`.
    with tempfile.TemporaryDirectory(prefix="mvx-nginx-") as name:
        public = Path(name)
        public.chmod(0o755)
        with control.start_nginx(program, public) as server:
            serve_pages(trial, server)
            if int((public / "nginx.pid").read_text()) != server.process.pid:
                raise Failure("the pid file names another process")
            root = control.write_page(public / "new-root", b"reloaded\n")
            control.configure_nginx(public, server.port, root)
            server.process.send_signal(signal.SIGHUP)
            eventually(
                "the new configuration",
                lambda: all(fetch(server) == b"reloaded\n" for _ in range(50)),
            )
            control.wrk(server, 1, root / "page.html")
            server.stop(signal.SIGQUIT)
        if complaints := (public / "server.log").read_text():
            raise Failure(f"nginx logged errors:\n{complaints}")


def check_redis(trial: Trial, folder: Path) -> None:
    program = trial.built(builds.REDIS, "asan")
    counted = 0

    def expect(server: Server, reply: object, *words: str) -> None:
        if (actual := redis(server, *words)) != str(reply):
            raise Failure(f"{' '.join(words)} gives {actual!r}, not {reply!r}")

    def is_saved(server: Server) -> bool:
        facts = redis(server, "INFO").split()
        if "rdb_last_bgsave_status:ok" not in facts:
            raise Failure("the background save failed")
        return "rdb_bgsave_in_progress:0" in facts

    def load(server: Server, requests: int) -> int:
        nonlocal counted
        part = math.ceil(requests / 4)
        control.redis_benchmark(server, part, "INCR", "counter")
        counted += part
        expect(server, counted, "GET", "counter")
        expect(server, "Background saving started", "BGSAVE")
        for words in ("SET", "key:__rand_int__", "value"), ("GET", "key:__rand_int__"):
            control.redis_benchmark(server, part, "-r", "10000", *words)
        control.redis_benchmark(server, part, "LPUSH", "list", "item")
        expect(server, counted, "LLEN", "list")
        eventually("the background save", lambda: is_saved(server))
        return 4 * part

    with control.start_redis(program, folder) as server:
        serve_all(trial, server, partial(load, server))
        # This frees the keys in another thread.
        expect(server, "OK", "FLUSHDB", "ASYNC")
        server.stop(signal.SIGTERM)
    with control.start_redis(program, folder) as server:
        eventually("the saved data", lambda: redis(server, "PING") == "PONG")
        expect(server, counted, "GET", "counter")
        server.stop(signal.SIGTERM)


def check_wal(fill: Callable[[Path, int], object], trial: Trial, folder: Path) -> None:
    """`fill` has two processes make a number of transfers each."""
    count, path = max(trial.requests // 200, 50), folder / "bank.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("CREATE TABLE entries (account, amount)")
    fill(path, count)
    with contextlib.closing(sqlite3.connect(path)) as database:
        query = "SELECT account, sum(amount) FROM entries GROUP BY account"
        found = [*database.execute(query), *database.execute("PRAGMA integrity_check")]
    total = count * (count + 1) // 2
    if found != [(0, total), (1, total), (2, -total), (3, -total), ("ok",)]:
        raise Failure(f"the database holds {found}")


def check_built_sqlite(trial: Trial, folder: Path) -> None:
    program = trial.built(builds.WAL, "asan")
    check_wal(
        lambda path, count: harness.run([*program, path, str(count)], folder),
        trial,
        folder,
    )


def check_stock_sqlite(trial: Trial, folder: Path) -> None:
    harness.require("sqlite3", "sqlite3")

    def transfer(path: Path, count: int, who: int) -> None:
        script = folder / f"{who}.sql"
        lines = [".timeout 600000", "PRAGMA synchronous = OFF;"]
        for amount in range(1, count + 1):
            values = f"({who}, {amount}), ({who + 2}, -{amount})"
            lines.append(f"BEGIN IMMEDIATE; INSERT INTO entries VALUES {values};")
            lines.append("COMMIT; SELECT sum(amount) FROM entries;")
        script.write_text("\n".join([*lines, ""]))
        result = harness.run([*trial.stock("sqlite3"), path], folder, stdin=script)
        harness.expect_same("the sum", b"0\n" * count, result.stdout)

    def fill(path: Path, count: int) -> object:
        jobs = [partial(transfer, path, count, who) for who in (0, 1)]
        return list(harness.parallel(2, jobs))

    check_wal(fill, trial, folder)


def check_stock(trial: Trial, folder: Path, name: str, *arguments: str | Path) -> Path:
    """Returns a file with the output."""
    expected = harness.run([name, *arguments], folder).stdout
    actual = harness.run([*trial.stock(name), *arguments], folder, timeout=900).stdout
    harness.expect_same(f"the output of {name}", expected, actual)
    (output := folder / f"{name}-output").write_bytes(actual)
    return output


def check_xz(trial: Trial, folder: Path) -> None:
    text = recipes.TEXTS["measure"](trial.context)
    options = ["-T4", "--stdout"]
    packed = check_stock(trial, folder, "xz", *options, "-1", "--block-size=256K", text)
    check_stock(trial, folder, "xz", *options, "-d", packed)


def check_tar(trial: Trial, folder: Path) -> None:
    tree = sources.tree(trial.context, "lighttpd")
    archive = check_stock(trial, folder, "tar", "-C", tree, "-cf", "-", ".")
    copy = harness.fresh_folder(folder / "copy")
    harness.run([*trial.stock("tar"), "-xf", archive], copy)
    harness.run(["diff", "-r", tree, copy], folder)


def check_find(trial: Trial, folder: Path) -> None:
    tree = sources.tree(trial.context, "sqlite")
    check_stock(trial, folder, "find", tree, "-name", "*.c", "-printf", "%p %s %m %u\n")


def check_sort(trial: Trial, folder: Path) -> None:
    """Enough lines for several threads, and then for temporary files."""
    generator = random.Random(trial.context.seed)
    lines = (f"{generator.getrandbits(48):x}\n" for _ in range(600_000))
    (folder / "lines").write_text("".join(lines))
    check_stock(trial, folder, "sort", "--parallel=4", "lines")
    check_stock(trial, folder, "sort", "-S", "2M", "-T", ".", "lines")


CHECKS: dict[str, Callable[[Trial, Path], None]] = {
    "lighttpd": partial(check_lighttpd, "asan"),
    "lighttpd-stack": partial(check_lighttpd, "stack"),
    "nginx": check_nginx,
    "redis": check_redis,
    "sqlite": check_built_sqlite,
    "sqlite-stock": check_stock_sqlite,
    "xz": check_xz,
    "tar": check_tar,
    "find": check_find,
    "sort": check_sort,
}
QUICK_CHECKS = ["lighttpd", "sqlite-stock", "xz", "tar", "find", "sort"]


def run_lit_under_load(context: Context, rounds: int) -> int:
    """Each core has a busy loop, and three tests at a time."""

    def one_round(folder: Path) -> None:
        # In one session, the scheduler treats the loops and the tests alike.
        cores = len(os.sched_getaffinity(0))
        script = "while :; do :; done & " * cores + '"$@"; status=$?; '
        script += "kill $(jobs -p); exit $status"
        tests = context.build / "test"
        lit: Command = [tests / "lit", "-sv", f"-j{3 * cores}", tests]
        command: Command = ["bash", "-c", script, "bash", *lit]
        result = harness.attempt([*command, "--filter=monitor/|threads/"], folder)
        if result.status != 0:
            (folder / "lit.log").write_bytes(result.stdout + result.stderr)
            raise Failure(result.stdout[-1000:].decode(errors="replace"))

    cases = [Case(f"round {index + 1}", one_round) for index in range(rounds)]
    return harness.run_cases(replace(context, jobs=1), "servers", cases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    add = parser.add_argument
    add("checks", nargs="*", metavar="CHECK", help=f"of: {', '.join(CHECKS)}")
    add("--requests", type=harness.positive, help="default: 200000; 5000 with --quick")
    add("--lockstep", default="strict", choices=["strict", "selective", "isolated"])
    add("--isr", action="store_true", help="with instruction-set randomization")
    add(
        "--under-load",
        type=harness.positive,
        nargs="?",
        const=20,
        metavar="ROUNDS",
        help="instead, repeat the monitor's lit tests on busy cores (default: 20)",
    )
    options = parser.parse_args()
    for name in options.checks:
        if name not in CHECKS:
            parser.error(f"'{name}' is not one of: {', '.join(CHECKS)}")
    context = harness.make_context(options)
    if options.under_load:
        return run_lit_under_load(context, options.under_load)
    control.require_clients()

    monitor: Command = [context.build / "bin/mvx-run", f"--lockstep={options.lockstep}"]
    if options.isr:
        monitor = [*monitor, "--isr"]
    requests = options.requests or (5000 if context.quick else 200_000)
    trial = Trial(context, monitor, requests)
    names = options.checks or (QUICK_CHECKS if context.quick else list(CHECKS))
    cases = [Case(name, partial(CHECKS[name], trial)) for name in dict.fromkeys(names)]
    return harness.run_cases(context, "servers", cases)
