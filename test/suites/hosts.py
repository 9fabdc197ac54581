"""Runs real programs with a follower on another host, or for AArch64."""

import argparse
import re
import signal
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import cached, harness, lighttpd, recipes
from . import servers_builds as builds
from . import servers_control as control
from .harness import Case, Command, Context, Failure
from .hosts_faults import FAULTS, check_fault
from .hosts_network import FarHost, far_host
from .packages_sandbox import replaced
from .recipes import Recipe
from .servers import fetch

# The flags for each kind of follower, and the requests that a server answers.
# With that macro, Redis tests the kernel in both variants, and not just in one.
FLAGS = {"pair": ("-n", "2"), "arch": ("--diversify=arch", "-D__arm64__")}
REQUESTS = {"pair": 100_000, "arch": 20_000}
ALARM_STATUS = 86


@dataclass(frozen=True)
class Trial:
    context: Context
    host: FarHost

    @property
    def monitor(self) -> Path:
        return self.context.build / "bin/mvx-run"

    def remotely(self, program: Path) -> Command:
        return [self.monitor, self.host.option(), "--", program]


def build(context: Context, recipe: Recipe, kind: str) -> Path:
    compiler = context.mvx("mvx-cc", *FLAGS[kind]) if kind in FLAGS else context.stock()
    return cached.build(context, recipe, compiler, kind).program


def check_web(
    recipe: Recipe, start: control.Starter, kind: str, trial: Trial, _: Path
) -> None:
    program = trial.remotely(build(trial.context, recipe, kind))
    # nginx's workers become nobody, who may not reach the case's folder.
    with tempfile.TemporaryDirectory(prefix="mvx-hosts-") as name:
        Path(name).chmod(0o755)
        with start(program, Path(name)) as server:
            harness.expect_same("the first reply", control.PAGE, fetch(server))
            served = 0
            while served < REQUESTS[kind]:
                done = control.wrk(server, 2, Path(name, "root/page.html")).requests
                if not done:
                    raise Failure("the server answers no more")
                served += done
            server.stop(signal.SIGINT)


def check_redis(kind: str, trial: Trial, folder: Path) -> None:
    program = trial.remotely(build(trial.context, builds.REDIS, kind))
    half = REQUESTS[kind] // 2
    with control.start_redis(program, folder) as server:
        control.redis(server, "PING")
        control.redis_benchmark(server, half, "INCR", "counter")
        # A saved file holds the memory in use, which goes by the sizes of structs.
        if kind != "arch":
            control.redis(server, "BGSAVE")
            control.eventually("the saved data", (folder / "dump.rdb").exists)
        control.redis_benchmark(server, half, "LPUSH", "list", "item")
        for words in ("GET", "counter"), ("LLEN", "list"):
            if (reply := control.redis(server, *words)) != str(half):
                raise Failure(f"{' '.join(words)} gives {reply!r}, not {half}")
        server.stop(signal.SIGTERM)


def check_results(recipe: Recipe, trial: Trial, folder: Path) -> None:
    """Both variants are on this host."""
    native, pair = (
        recipe.output(
            recipe.run(
                trial.context, "brief", [build(trial.context, recipe, kind)], folder
            )
        )
        for kind in ("native", "arch")
    )
    harness.expect_same(f"the output of {recipe.name}", native, pair)


def build_planted(context: Context, flag: str, folder: Path) -> None:
    source = harness.INPUTS / "planted-server.c"
    context.mvx("mvx-cc", flag).run(["-Os", source, "-o", "server"], folder)
    context.mvx("mvx-inspect").run(["--extract", ".", "server"], folder)


def ask_alone(variant: int, request: str, folder: Path) -> harness.Result:
    (folder / "request").write_text(request + "\n")
    return harness.attempt(
        [folder / f"variant{variant}"], folder, stdin=folder / "request"
    )


def expect_alarm(trial: Trial, request: str, folder: Path) -> None:
    """The server answers a good request, and then not this one."""
    port = lighttpd.free_port()
    with (folder / "server.log").open("wb") as log:
        server = harness.start(
            [*trial.remotely(folder / "server"), str(port)], folder, log
        )
    try:
        with socket.socket() as client:
            control.eventually(
                "the server", lambda: not client.connect_ex((control.HOST, port))
            )
            client.settimeout(60)
            for line, reply in ("name 8 0", b"denied\n"), (request, b""):
                client.sendall(f"{line}\n".encode())
                harness.expect_same(f"the reply to {line}", reply, client.recv(100))
        if server.wait(60) != ALARM_STATUS:
            raise Failure(f"the server ended with status {server.returncode}")
    finally:
        harness.finish(server)


def check_remote_check(trial: Trial, folder: Path) -> None:
    build_planted(trial.context, "--distribute=asan", folder)
    for request in (f"read {site} 8" for site in range(8)):
        if not ask_alone(0, request, folder).status:
            expect_alarm(trial, request, folder)
            if "variant 1" not in (folder / "server.log").read_text().splitlines()[0]:
                raise Failure("the alarm does not name the remote variant")
            return
    raise Failure("the leader has the checks of all sites")


def check_partial_overwrite(trial: Trial, folder: Path) -> None:
    build_planted(trial.context, "--diversify=arch", folder)
    symbols = harness.run([trial.context.llvm_bin / "llvm-nm", "variant0"], folder)
    request = f"name 9 {int(re.findall(rb'(..) T grant', symbols.stdout)[0], 16)}"
    alone = ask_alone(0, request, folder).stdout
    harness.expect_same("the reply of x86-64 alone", b"granted\n", alone)
    expect_alarm(trial, request, folder)


def check_under_load(fault: str, trial: Trial, folder: Path) -> None:
    program = build(trial.context, builds.LIGHTTPD, "pair")
    check_fault(fault, trial.host, trial.monitor, program, folder)


@dataclass(frozen=True)
class Check:
    body: Callable[[Trial, Path], None]
    needs: tuple[tuple[Recipe, str], ...] = ()


CHECKS = {
    "remote-check": Check(check_remote_check),
    "partial-overwrite": Check(check_partial_overwrite),
    **{
        f"{recipe.name}-{kind}": Check(partial(body, kind), ((recipe, kind),))
        for kind in FLAGS
        for recipe, body in (
            (
                builds.LIGHTTPD,
                partial(check_web, builds.LIGHTTPD, control.start_lighttpd),
            ),
            (builds.NGINX, partial(check_web, builds.NGINX, control.start_nginx)),
            (builds.REDIS, check_redis),
        )
    },
    **{
        recipe.name: Check(
            partial(check_results, recipe), ((recipe, "native"), (recipe, "arch"))
        )
        for recipe in (recipes.LUA, recipes.SQLITE, recipes.BZIP2)
    },
    **{
        fault: Check(partial(check_under_load, fault), ((builds.LIGHTTPD, "pair"),))
        for fault in FAULTS
    },
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    parser.add_argument(
        "checks", nargs="*", metavar="CHECK", help=f"of: {', '.join(CHECKS)}"
    )
    options = parser.parse_args()
    for name in options.checks:
        if name not in CHECKS:
            parser.error(f"'{name}' is not one of: {', '.join(CHECKS)}")
    context = harness.make_context(options)
    names = options.checks or list(CHECKS)[: 2 if context.quick else None]
    control.require_clients()
    # The hosts have no way out, so sources are fetched first.
    needs = {(r.name, kind): r for name in names for r, kind in CHECKS[name].needs}
    jobs = [partial(build, context, r, kind) for (_, kind), r in needs.items()]
    list(harness.parallel(context.jobs, jobs))
    for recipe in needs.values():
        recipe.workload(context, "brief")
    # The packages for cross-compiling have no other source of users and groups.
    names_file = context.work / "nsswitch.conf"
    names_file.write_text("passwd: files\ngroup: files\n")
    with far_host(context) as host, replaced(Path("/etc/nsswitch.conf"), names_file):
        trial = Trial(context, host)
        cases = [Case(name, partial(CHECKS[name].body, trial)) for name in names]
        return harness.run_cases(replace(context, jobs=1), "hosts", cases)
