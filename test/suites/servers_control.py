"""Starts real servers on the loopback interface, loads them and stops them."""

import contextlib
import csv
import random
import re
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import harness, lighttpd
from .harness import Command, Failure

HOST = "127.0.0.1"
CONNECTIONS = 32
PERCENTILES = (50, 95, 99)
PAGE = random.Random(1).randbytes(1024)

NGINX_CONFIG = """\
daemon off;
worker_processes 2;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
  sendfile on;
  access_log {log};
  server {{
    listen 127.0.0.1:{port};
    root {root};
  }}
}}
"""


def eventually(what: str, test: Callable[[], object], seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not test():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.02)


def status_field(pid: int, name: str) -> int:
    text = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{name}:\s+(\d+)", text, re.MULTILINE)[0])


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[bytes]"
    port: int
    folder: Path

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise Failure(f"the server ended with status {self.process.returncode}")

    def is_listening(self) -> bool:
        self.check_running()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def stop(self, number: signal.Signals) -> None:
        """It must exit with 0, and the monitor must have had nothing to say."""
        self.check_running()
        self.process.send_signal(number)
        eventually("the server to end", lambda: self.process.poll() is not None)
        if self.process.returncode != 0:
            raise Failure(f"the server ended with status {self.process.returncode}")
        if b"mvx: " in (self.folder / "server.log").read_bytes():
            raise Failure("the monitor complained")


@contextlib.contextmanager
def serving(command: Command, folder: Path, port: int) -> Iterator[Server]:
    log = folder / "server.log"
    with log.open("ab") as output:
        process = harness.start(command, folder, output)
    try:
        server = Server(process, port, folder)
        eventually("the server to listen", server.is_listening)
        yield server
    except (Failure, OSError) as error:
        lines = log.read_text(errors="replace").splitlines()[-20:]
        raise Failure("\n".join([str(error), *lines])) from error
    finally:
        harness.finish(process)


def write_page(root: Path, content: bytes = PAGE) -> Path:
    root.mkdir(exist_ok=True)
    (root / "page.html").write_bytes(content)
    return root


Starter = Callable[[Command, Path], contextlib.AbstractContextManager[Server]]


def start_lighttpd(
    program: Command, folder: Path
) -> contextlib.AbstractContextManager[Server]:
    port = lighttpd.free_port()
    root = write_page(folder / "root")
    (folder / "server.conf").write_text(lighttpd.CONFIG.format(root=root, port=port))
    return serving([*program, "-D", "-f", "server.conf"], folder, port)


def configure_nginx(
    folder: Path, port: int, root: Path, log: str = "logs/access.log"
) -> None:
    (folder / "server.conf").write_text(
        NGINX_CONFIG.format(root=root, port=port, log=log)
    )


def start_nginx(
    program: Command, folder: Path, log: str = "logs/access.log"
) -> contextlib.AbstractContextManager[Server]:
    port = lighttpd.free_port()
    configure_nginx(folder, port, write_page(folder / "root"), log)
    (folder / "logs").mkdir(exist_ok=True)
    options: Command = ["-p", folder, "-c", "server.conf", "-e", "stderr"]
    return serving([*program, *options], folder, port)


def start_redis(
    program: Command, folder: Path
) -> contextlib.AbstractContextManager[Server]:
    port = lighttpd.free_port()
    options = ["--bind", HOST, "--port", str(port), "--save", ""]
    return serving([*program, *options], folder, port)


def start_memcached(
    program: Command, folder: Path
) -> contextlib.AbstractContextManager[Server]:
    port = lighttpd.free_port()
    options = ["--listen", HOST, "--port", str(port), "--user=nobody"]
    return serving([*program, *options], folder, port)


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    # In seconds, for each of PERCENTILES.
    latencies: tuple[float, ...]


def wrk(
    server: Server, seconds: int, expected: Path | None = None, scheme: str = "http"
) -> Load:
    """Asks for the page again and again. Each reply must equal `expected`."""
    command: list[str | Path] = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s"]
    command += ["--timeout=60s", "-s", harness.INPUTS / "wrk.lua"]
    command += [f"{scheme}://{HOST}:{server.port}/page.html"]
    command += ["--", expected] if expected else []
    output = harness.run(command, server.folder, timeout=seconds + 120).stdout
    requests, errors, took, *latencies = map(float, output.splitlines()[-1].split())
    if errors:
        raise Failure(f"{errors:.0f} errors or wrong replies in {requests:.0f}")
    return Load(int(requests), took, tuple(each / 1e6 for each in latencies))


def redis_benchmark(server: Server, requests: int, *arguments: str) -> Load:
    """Sends one command. The client fails at a reply that is an error."""
    command = ["redis-benchmark", "-h", HOST, "-p", str(server.port), "--csv"]
    command += ["-c", str(CONNECTIONS), "-n", str(requests), *arguments]
    output = harness.run(command, server.folder, timeout=900).stdout.decode()
    (row,) = csv.DictReader(output.splitlines())
    latencies = (float(row[f"p{each}_latency_ms"]) / 1e3 for each in PERCENTILES)
    return Load(requests, requests / float(row["rps"]), tuple(latencies))


def redis(server: Server, *words: str) -> str:
    command = ["redis-cli", "-h", HOST, "-p", str(server.port), *words]
    return harness.run(command, server.folder, timeout=120).stdout.decode().strip()


def require_clients() -> None:
    harness.require("make", "make")
    harness.require("wrk", "wrk")
    harness.require("redis-benchmark", "redis-tools")
