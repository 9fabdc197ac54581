"""Breaks the link to a follower while its server is under load."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from . import harness
from . import servers_control as control
from .harness import Command, Failure
from .hosts_network import RELAY, FarHost

FAILURE_STATUS = 125
PATIENCE = 3

# What the monitor must say of each.
FAULTS = {
    "link-down": "has not answered",
    "cut": "the connection was closed",
    "dead-host": "the connection was closed",
    "silent-host": "has not answered",
    "version": "speaks version",
    "truncated": "truncated message",
    "oversized": "oversized message",
    "garbled": "garbled",
    "to-oversized": "oversized message",
    "to-garbled": "garbled",
}


def signal_deputy(host: FarHost, number: signal.Signals) -> None:
    for pid, name in host.processes().items():
        if name == "mvx-deputy":
            os.kill(pid, number)


def check_fault(
    fault: str, host: FarHost, monitor: Path, lighttpd: Path, folder: Path
) -> None:
    trigger = folder / "trigger"
    real: dict[str, Callable[[], None]] = {
        "link-down": lambda: host.set_link("down"),
        "dead-host": lambda: signal_deputy(host, signal.SIGKILL),
        "silent-host": lambda: signal_deputy(host, signal.SIGSTOP),
    }
    remote = host.option() if fault in real else host.option(RELAY, fault, trigger)
    program: Command = [monitor, f"--timeout={PATIENCE}", remote, "--", lighttpd]
    try:
        if fault == "version":
            result = harness.attempt([*program, "-v"], folder)
            status, said = result.status, result.stderr.decode()
            harness.expect_same("the output", b"", result.stdout)
        else:
            status = strike(program, real.get(fault, trigger.touch), folder)
            said = (folder / "server.log").read_text()
        if status != FAILURE_STATUS or FAULTS[fault] not in said:
            raise Failure(f"the server ended with {status}, after this:\n{said}")
        # Only when it runs again can a frozen host see that it is alone.
        signal_deputy(host, signal.SIGCONT)
        control.eventually(
            "all processes to end",
            lambda: all(name.startswith("sshd") for name in host.processes().values()),
            seconds=4 * PATIENCE,
        )
    finally:
        host.set_link("up")


def strike(program: Command, inject: Callable[[], None], folder: Path) -> int:
    """Returns the server's exit status."""
    with control.start_lighttpd(program, folder) as server:
        control.wrk(server, 1, folder / "root/page.html")
        url = f"http://{control.HOST}:{server.port}/page.html"
        load = harness.start(
            ["wrk", "-t1", "-c32", "-d60s", url], folder, subprocess.DEVNULL
        )
        try:
            time.sleep(0.5)
            server.check_running()
            inject()
            control.eventually(
                "the server to stop",
                lambda: server.process.poll() is not None,
                seconds=3 * PATIENCE,
            )
        finally:
            harness.finish(load)
        return server.process.returncode
