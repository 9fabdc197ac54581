"""Builds lighttpd, serves files on the loopback interface and fetches them."""

import http.client
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

from . import harness, sources
from .harness import Compiler, Context, Failure

MODULES = ("mod_indexfile", "mod_dirlisting", "mod_staticfile")
MAKE = ["make", "-C", "src", "lighttpd"]

CONFIG = """\
server.document-root = "{root}"
server.bind = "127.0.0.1"
server.port = {port}
index-file.names = ("index.html")
mimetype.assign = (".html" => "text/html")
"""


def configure(context: Context, compiler: Compiler, folder: Path) -> None:
    """The static build that lighttpd's INSTALL describes, with a list of modules."""
    script = sources.tree(context, "lighttpd") / "configure"
    options = [f"CC={compiler}", "CFLAGS=-O2", "--without-pcre2", "--without-zlib"]
    harness.run([script, *options, "LIGHTTPD_STATIC=yes"], folder, env=compiler.env)
    modules = "".join(f"PLUGIN_INIT({module})\n" for module in MODULES)
    (folder / "src/plugin-static.h").write_text(modules)
    for target in ("versionstamp", "configparser.h"):
        harness.run(["make", "-C", "src", target], folder, env=compiler.env)


def build(context: Context, compiler: Compiler, folder: Path) -> Path:
    configure(context, compiler, folder)
    harness.run(MAKE, folder, env=compiler.env)
    return folder / "src/lighttpd"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def connect(server: "subprocess.Popen[bytes]", port: int) -> http.client.HTTPConnection:
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.connect()
            return connection
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise Failure("lighttpd did not start; see server.log")


def fetch_all(connection: http.client.HTTPConnection, files: dict[str, bytes]) -> None:
    def expect(path: str, status: int, body: bytes | None, **headers: str) -> None:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        content = reply.read()
        if reply.status != status:
            raise Failure(f"GET {path} {headers}: status {reply.status}, not {status}")
        if body is not None and content != body:
            raise Failure(f"GET {path} {headers}: wrong content")

    for _ in range(20):
        for name, content in files.items():
            expect(f"/{name}", 200, content)
        expect("/", 200, files["index.html"])
        expect("/large", 206, files["large"][1000:70001], Range="bytes=1000-70000")
        expect("/missing", 404, None)
    since = {"If-Modified-Since": "Tue, 01 Jan 2036 00:00:00 GMT"}
    expect("/index.html", 304, b"", **since)


def check(context: Context, compiler: Compiler, folder: Path) -> None:
    serve(context, build(context, compiler, folder), folder)


def serve(context: Context, program: Path, folder: Path, more_config: str = "") -> None:
    rng = random.Random(context.seed)
    files = {
        "index.html": b"<p>It works.\n",
        "empty": b"",
        "small": rng.randbytes(3000),
        "large": rng.randbytes(3_000_000),
    }
    root = harness.fresh_folder(folder / "root")
    for name, content in files.items():
        (root / name).write_bytes(content)
    port = free_port()
    config = folder / "server.conf"
    config.write_text(CONFIG.format(root=root, port=port) + more_config)

    with (
        (folder / "server.log").open("wb") as log,
        open(os.devnull, "rb") as nothing,
        subprocess.Popen(
            [program, "-D", "-f", config], stdin=nothing, stdout=log, stderr=log
        ) as server,
    ):
        try:
            connection = connect(server, port)
            fetch_all(connection, files)
            connection.close()
            # SIGINT asks lighttpd to finish its requests and then stop.
            server.send_signal(signal.SIGINT)
            if status := server.wait(60):
                raise Failure(f"lighttpd ended with status {status}; see server.log")
        except (OSError, http.client.HTTPException, subprocess.TimeoutExpired) as error:
            raise Failure(f"{error!r}; see server.log") from error
        finally:
            server.kill()
