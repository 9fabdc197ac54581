"""What tools/packages does with a build: its own tests, or work for a server."""

import contextlib
import fnmatch
import http.server
import os
import pwd
import random
import signal
import socket
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from . import harness, lighttpd
from . import packages_sandbox as sandbox
from . import servers_control as control
from .harness import Command, Failure
from .packages_builds import Recipe
from .servers_control import HOST, PAGE, Server

CLIENTS = 16
PATIENCE = 120


@dataclass(frozen=True)
class Trial:
    mode: str
    build: Path
    # Builds the package with the stock sanitizer or compiler.
    reference: Callable[[], Path]
    # An empty folder, which is kept after a failure.
    folder: Path
    requests: int
    rounds: int
    # A pattern for the names of the tests to run.
    only: str


# Returns a summary of what has worked.
Check = Callable[[Trial], str]


@dataclass(frozen=True)
class Package:
    recipe: Recipe
    check: Check


def complaint(output: bytes) -> str:
    """The monitor's first report in an output, if there is one."""
    lines = output.decode(errors="replace").splitlines()
    return next(
        (line for line in lines if "mvx: alarm" in line or "mvx: error" in line), ""
    )


def matches(name: str, patterns: Mapping[str, str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Tests:
    """A package's tests. Each that passes in the reference must pass."""

    # Shell commands in the build's folder: one prints the tests' names, and the
    # other succeeds if the test $TEST passes. TMPDIR is an empty folder.
    names: str
    command: str
    # Patterns of names, with reasons.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # Those whose output rightly differs between variants under layout diversity.
    differ_by_layout: Mapping[str, str] = field(default_factory=dict)

    def problem(self, name: str, build: Path, log: Path) -> str:
        with tempfile.TemporaryDirectory(prefix="mvx-test-") as scratch:
            env = {"TEST": name, "TMPDIR": scratch, "INPUTS": str(harness.INPUTS)}
            command = ["sh", "-ec", self.command]
            result = harness.attempt(command, build, env=env, timeout=10 * PATIENCE)
        output = result.stdout + result.stderr
        found = complaint(output) or (result.ending() if result.status else "")
        if found:
            log.write_bytes(output)
        return found[:200]

    def __call__(self, trial: Trial) -> str:
        env = {"INPUTS": str(harness.INPUTS)}
        listed = harness.run(["sh", "-ec", self.names], trial.build, env=env).stdout
        names = fnmatch.filter(dict.fromkeys(listed.decode().split()), trial.only)
        passed, left_out, hopeless, excused, failures = 0, 0, [], [], []
        for name in names:
            log = trial.folder / name.replace("/", "-")
            if matches(name, self.left_out):
                left_out += 1
            elif not (found := self.problem(name, trial.build, log)):
                passed += 1
            elif self.problem(name, trial.reference(), Path(f"{log}.stock")):
                hopeless.append(name)
            elif trial.mode == "layout" and matches(name, self.differ_by_layout):
                excused.append(name)
            else:
                failures.append(f"{name}: {found}")
        summary = f"{passed} tests pass"
        summary += f", {left_out} are left out" if left_out else ""
        summary += f"; stock fails these too: {' '.join(hopeless)}" if hopeless else ""
        summary += f"; these differ by layout: {' '.join(excused)}" if excused else ""
        if failures or not passed:
            raise Failure("\n".join([f"{summary}; {len(failures)} fail", *failures]))
        return summary


def in_rounds(serve: Callable[[Trial], None]) -> Check:
    """`serve` starts a server, makes all requests of a round, and stops it."""

    def check(trial: Trial) -> str:
        for _ in range(trial.rounds):
            serve(trial)
        return f"{trial.rounds} times {trial.requests} requests"

    return check


def connect(port: int) -> socket.socket:
    return socket.create_connection((HOST, port), PATIENCE)


def receive(peer: socket.socket, ending: bytes | None) -> bytes:
    """Reads until the bytes end in `ending`, or the peer closes."""
    data = b""
    while not (ending and data.endswith(ending)) and (more := peer.recv(1 << 16)):
        data += more
    return data


def exchange(clients: list[socket.socket], pairs: list[tuple[bytes, bytes]]) -> None:
    """All clients send their requests, and then each must get its reply."""
    for client, (request, _) in zip(clients, pairs, strict=True):
        client.sendall(request)
    for client, (_, reply) in zip(clients, pairs, strict=True):
        actual = receive(client, b"END\r\n" if reply.endswith(b"END\r\n") else b"\r\n")
        harness.expect_same("the reply", reply, actual)


@in_rounds
def memcached(trial: Trial) -> None:
    port, generator = lighttpd.free_port(), random.Random(1)
    command: list[str | Path] = [trial.build / "memcached", "--threads=4"]
    command += ["--listen", HOST, "--port", str(port), "--user=nobody"]
    stored: dict[bytes, bytes] = {}

    def choose(key: bytes) -> tuple[bytes, bytes]:
        action = generator.random()
        if action < 0.3:
            value = stored[key] = (
                generator.randbytes(200).hex().encode()[: 1 + int(action * 1000)]
            )
            return b"set %b 0 0 %d\r\n%b\r\n" % (key, len(value), value), b"STORED\r\n"
        if action < 0.35:
            reply = b"DELETED\r\n" if stored.pop(key, None) else b"NOT_FOUND\r\n"
            return b"delete %b\r\n" % key, reply
        value = stored.get(key, b"")
        found = b"VALUE %b 0 %d\r\n%b\r\n" % (key, len(value), value) if value else b""
        return b"get %b\r\n" % key, found + b"END\r\n"

    with control.serving(command, trial.folder, port) as server:
        # The clients share the keys, and come back on new connections.
        for first in range(0, trial.requests, 100 * CLIENTS):
            with contextlib.ExitStack() as stack:
                clients = [stack.enter_context(connect(port)) for _ in range(CLIENTS)]
                for _ in range(
                    first, min(first + 100 * CLIENTS, trial.requests), CLIENTS
                ):
                    keys = generator.sample(range(5000), CLIENTS)
                    exchange(clients, [choose(b"key%d" % key) for key in keys])
        server.stop(signal.SIGTERM)


def proxy_at_once(server: Server, origin: socket.socket, numbers: range) -> None:
    """Plays a client for each number, and the server behind the proxy."""
    address = b"%b:%d" % (HOST.encode(), origin.getsockname()[1])
    with contextlib.ExitStack() as stack:
        clients = {each: stack.enter_context(connect(server.port)) for each in numbers}
        for number, client in clients.items():
            client.sendall(b"GET http://%b/%d HTTP/1.0\r\n\r\n" % (address, number))
        for _ in numbers:
            with origin.accept()[0] as peer:
                peer.settimeout(PATIENCE)
                path = b"".join(receive(peer, b"\r\n\r\n").split()[1:2])
                peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + path + PAGE)
        for number, client in clients.items():
            body = receive(client, None).partition(b"\r\n\r\n")[2]
            harness.expect_same("the page", b"/%d" % number + PAGE, body)


@in_rounds
def tinyproxy(trial: Trial) -> None:
    port = lighttpd.free_port()
    settings = (
        f"Port {port}\nListen {HOST}\nAllow {HOST}\nMaxClients 100\nTimeout 600\n"
    )
    (trial.folder / "server.conf").write_text(settings)
    command: Command = [trial.build / "src/tinyproxy", "-d", "-c", "server.conf"]
    with (
        socket.create_server((HOST, 0)) as origin,
        control.serving(command, trial.folder, port) as server,
    ):
        origin.settimeout(PATIENCE)
        for first in range(0, trial.requests, CLIENTS):
            proxy_at_once(server, origin, range(first, first + CLIENTS))
        server.stop(signal.SIGTERM)


def make_certificate(folder: Path) -> None:
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc"]
    command += ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}"]
    harness.run([*command, "-keyout", "key.pem", "-out", "cert.pem"], folder)


@in_rounds
def nginx(trial: Trial) -> None:
    port = lighttpd.free_port()
    # Started by root, the workers become nobody, who may not reach the work folder.
    with tempfile.TemporaryDirectory(prefix="mvx-nginx-") as name:
        public = Path(name)
        public.chmod(0o755)
        (public / "logs").mkdir()
        make_certificate(public)
        root = control.write_page(public / "root")
        listener = f"{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem"
        settings = control.NGINX_CONFIG.format(
            root=root, port=listener, log="logs/access.log"
        )
        (public / "server.conf").write_text(settings)
        command: list[str | Path] = [trial.build / "objs/nginx", "-p", public]
        command += ["-c", "server.conf", "-e", "stderr"]
        with control.serving(command, trial.folder, port) as server:
            served = 0
            while served < trial.requests:
                served += control.wrk(server, 5, root / "page.html", "https").requests
                server.check_running()
            server.stop(signal.SIGQUIT)


@contextlib.contextmanager
def https_server(folder: Path, page: bytes) -> Iterator[str]:
    """The URL of a server that gives the page, and echoes what is posted."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or page
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body)
            )
            self.wfile.write(body)

        do_GET = do_POST = answer

    make_certificate(folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    with http.server.HTTPServer((HOST, 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://{HOST}:{server.server_port}/"
        finally:
            server.shutdown()


def curl(trial: Trial) -> str:
    page, upload = (random.Random(seed).randbytes(500_000) for seed in (1, 2))
    (trial.folder / "upload").write_bytes(upload)
    command: list[str | Path] = [trial.build / "build/src/curl", "--disable", "-sS"]
    command += ["--noproxy", "*", "--cacert", "cert.pem"]
    transfers = [
        (page, ["--tlsv1.3"]),
        (page, ["--tls-max", "1.2"]),
        (upload, ["--data-binary", "@upload"]),
    ]
    with https_server(trial.folder, page) as url:
        for expected, options in transfers * trial.rounds:
            words = [*command, *options, url]
            actual = harness.run(words, trial.folder, timeout=PATIENCE).stdout
            harness.expect_same("the page", expected, actual)
    return f"{len(transfers) * trial.rounds} transfers over HTTPS"


def dropbear(trial: Trial) -> str:
    folder, port, user = trial.folder, lighttpd.free_port(), pwd.getpwuid(os.getuid())
    for key in ("host-key", "user-key"):
        maker: Command = [trial.build / "dropbearkey", "-t", "ed25519", "-f", key]
        printed = harness.run(maker, folder).stdout.splitlines(keepends=True)
    (folder / ".ssh").mkdir(0o700)
    (folder / ".ssh/authorized_keys").write_bytes(
        b"".join(line for line in printed if line.startswith(b"ssh-"))
    )
    (folder / ".ssh/authorized_keys").chmod(0o600)
    folder.chmod(0o755)
    # The server looks for that file in the user's home, so this is made the home.
    account = f"tester:*:{user.pw_uid}:{user.pw_gid}::{folder}:/bin/sh\n"
    (folder / "passwd").write_text(account)
    (folder / "input").write_bytes(PAGE * 100)

    command: list[str | Path] = [
        trial.build / "dropbear",
        "-F",
        "-E",
        "-s",
        "-P",
        "pid",
    ]
    command += ["-r", folder / "host-key", "-p", f"{HOST}:{port}"]
    client: list[str | Path] = [trial.build / "dbclient", "-y", "-y", "-i", "user-key"]
    client += ["-p", str(port), f"tester@{HOST}", "cat; echo $((6 * 7)) | cat"]
    with (
        sandbox.replaced(Path("/etc/passwd"), folder / "passwd"),
        control.serving(command, folder, port) as server,
    ):
        for _ in range(trial.rounds):
            env, stdin = {"HOME": str(folder)}, folder / "input"
            result = harness.run(client, folder, env=env, stdin=stdin, timeout=PATIENCE)
            harness.expect_same("the output", PAGE * 100 + b"42\n", result.stdout)
        server.check_running()
    if found := complaint((folder / "server.log").read_bytes()):
        raise Failure(found)
    return f"{trial.rounds} logins, each with a command"
