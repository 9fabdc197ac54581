"""Packages two of Debian's source packages with nothing changed but CC, and uses them.

jansson is a shared library with a symbols file, and microsocks is a daemon. They are
installed into a root that has only the libraries which their Depends fields name.
"""

import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

from . import harness, lighttpd, sources
from .harness import Compiler, Context, Failure

LIBRARIES = "usr/lib/x86_64-linux-gnu"
UNSHARE = ["unshare", "--map-root-user", "--mount"]

CLIENT = r"""
#include <jansson.h>
int main(int Count, char **Words) {
  if (Count > 1) // The variants' addresses differ, so this is an alarm.
    return json_dumpfd(json_integer((long)main), 1, JSON_ENCODE_ANY);
  json_t *Value = json_loads("{ \"answer\" : [4, 2] }", 0, 0);
  return json_dumpf(Value, stdout, JSON_COMPACT);
}
"""


def output(folder: Path, *command: str | Path) -> str:
    return harness.run(command, folder).stdout.decode()


def package(
    context: Context, compiler: Compiler, folder: Path, name: str, *options: str
) -> None:
    tree = Path(shutil.copytree(sources.tree(context, name), folder / name))
    shutil.copytree(sources.tree(context, f"{name}-debian"), tree / "debian")
    command = ["dpkg-buildpackage", "--build=any", "--no-sign", f"-J{context.jobs}"]
    harness.run([*command, *options], tree, env={**compiler.env, "CC": str(compiler)})
    # What follows must not find the debug information here.
    shutil.rmtree(tree)


def field(folder: Path, name: str, key: str) -> str:
    return output(folder, "dpkg-deb", "-f", next(folder.glob(f"{name}_*.deb")), key)


def depends(folder: Path, name: str) -> set[str]:
    text = field(folder, name, "Depends")
    if not re.search(r"\blibc6 \(>= 2\.", text):
        raise Failure(f"{name} does not depend on a version of libc6: '{text}'")
    return {item.split()[0] for item in text.split(",")}


def install(folder: Path, root: Path, needed: set[str]) -> None:
    """Installs every package in `folder`, on top of this machine's `needed` ones."""
    names = [f"{name}:amd64" for name in sorted(needed)]
    status = output(folder, "dpkg-query", "--status", *names)
    (harness.fresh_folder(root / "var/lib/dpkg") / "status").write_text(status)
    # As on this machine, /lib is /usr/lib.
    for name in ("lib", "lib64"):
        harness.fresh_folder(root / "usr" / name)
        (root / name).symlink_to(f"usr/{name}")
    for name in ("proc", "dev"):
        (root / name).mkdir()
    for line in output(folder, "dpkg-query", "--listfiles", *names).splitlines():
        if re.fullmatch(r"/\S*\.so\.[\d.]+", line):
            (root / line[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(line, root / line[1:])
    dpkg = ["dpkg", f"--root={root}", f"--log={folder}/dpkg.log", "--force-not-root"]
    dpkg += ["--force-bad-path", "--install"]
    harness.run([*dpkg, *sorted(folder.glob("*.deb"))], folder)


def inside(*command: str) -> list[str]:
    """A command for the root that is the current folder."""
    script = 'mount --rbind /proc proc && mount --rbind /dev dev && exec "$@"'
    chroot = shutil.which("chroot") or "/usr/sbin/chroot"
    return [*UNSHARE, "sh", "-c", script, "sh", chroot, ".", *command]


def check_debug_package(folder: Path, name: str, file: Path) -> str:
    """Returns the build ID of `file`, which must be stripped and have variants."""
    described = output(folder, "readelf", "--wide", "--notes", "--sections", file)
    if re.search(r"\] \.(debug|symtab)", described):
        raise Failure(f"{file} is not stripped")
    build_id = field(folder, f"{name}-dbgsym", "Build-Ids").strip()
    if not build_id or f"Build ID: {build_id}\n" not in described:
        raise Failure(f"{name}-dbgsym is for '{build_id}', which is not {file}")
    return build_id


def check_gdb(compiler: Compiler, root: Path, stop: str, *program: str) -> None:
    """A follower stops in the function `stop`, and shows its source line."""
    command = ["mvx-gdb", "--variant=1", f"--debug-dir={root}/usr/lib/debug", "-batch"]
    libraries = f"set environment LD_LIBRARY_PATH={root}/{LIBRARIES}"
    for line in (libraries, "set breakpoint pending on", f"break {stop}", "run"):
        command += ["-ex", line]
    result = harness.run([*command, *program], root, env=compiler.env, timeout=120)
    if not re.search(rf"Breakpoint 1, {stop} \(.*\) at \S+\.c:\d+", str(result.stdout)):
        raise Failure(f"gdb has no line for {stop}:\n{result.stdout.decode()}")


def check_report(root: Path) -> None:
    """An alarm names a line of the stripped library, as if it were installed here."""
    script = 'mount --bind usr/lib/debug /usr/lib/debug && exec "$@"'
    command = [*UNSHARE, "sh", "-c", script, "sh", "./client", "leak"]
    result = harness.attempt(command, root, env={"LD_LIBRARY_PATH": LIBRARIES})
    if not re.search(rb"json_dumpfd .*dump\.c:\d+", result.stderr):
        raise Failure(f"the report has no line of jansson:\n{result.stderr.decode()}")


def connect(daemon: "subprocess.Popen[bytes]", port: int) -> socket.socket:
    deadline = time.monotonic() + 60
    while daemon.poll() is None and time.monotonic() < deadline:
        try:
            return socket.create_connection(("127.0.0.1", port), timeout=60)
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise Failure("microsocks did not start; see daemon.log")


def relay(client: socket.socket) -> None:
    """Reaches a listener of our own through the SOCKS 5 proxy behind `client`."""

    def expect(what: str, peer: socket.socket, wanted: bytes) -> None:
        harness.expect_same(what, wanted, peer.recv(len(wanted), socket.MSG_WAITALL))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        address, port = listener.getsockname()
        client.sendall(b"\5\1\0")
        expect("the greeting", client, b"\5\0")
        client.sendall(
            b"\5\1\0\1" + socket.inet_aton(address) + port.to_bytes(2, "big")
        )
        expect("the proxy's reply", client, b"\5\0\0\1" + bytes(6))
        with listener.accept()[0] as server:
            server.settimeout(60)
            client.sendall(b"question")
            expect("the request", server, b"question")
            server.sendall(b"answer")
            expect("the response", client, b"answer")


def check_daemon(folder: Path, root: Path) -> None:
    port, log = lighttpd.free_port(), folder / "daemon.log"
    command = inside("/usr/bin/microsocks", "-i", "127.0.0.1", "-p", str(port))
    with log.open("wb") as stream:
        daemon = harness.start(command, root, stream)
    try:
        for _ in range(3):
            with connect(daemon, port) as client:
                relay(client)
    except OSError as error:
        raise Failure(f"microsocks: {error}; see daemon.log") from error
    finally:
        harness.finish(daemon)
    if "mvx: " in log.read_text():
        raise Failure(log.read_text())


def check(context: Context, compiler: Compiler, folder: Path) -> None:
    harness.require("dh", "debhelper")
    if not Path("/usr/lib/debug").is_dir():
        raise Failure("/usr/lib/debug is missing; install the package libc6-dbg")
    package(context, compiler, folder, "jansson")
    # Its own tests need more packages, and use the addresses of every interface.
    package(context, compiler, folder, "microsocks", "--build-profiles=nocheck")

    root = folder / "root"
    needed = depends(folder, "libjansson4") | depends(folder, "microsocks")
    install(folder, root, needed)
    libraries = root / LIBRARIES
    files = {
        "libjansson4": libraries / "libjansson.so.4",
        "microsocks": root / "usr/bin/microsocks",
    }
    for file in files.values():
        harness.run(["mvx-inspect", file], folder, env=compiler.env)
    if len({check_debug_package(folder, *item) for item in files.items()}) == 1:
        raise Failure("the two packages have one build ID")

    (folder / "client.c").write_text(CLIENT)
    flags = [f"-I{root}/usr/include", f"-L{libraries}", "-ljansson"]
    compiler.run(["client.c", *flags, "-o", root / "client"], folder)
    answer = harness.run(inside("/client"), root).stdout
    harness.expect_same("the library's answer", b'{"answer":[4,2]}', answer)
    check_daemon(folder, root)

    check_report(root)
    check_gdb(compiler, root, "json_loads", "client")
    # If the breakpoint is missed, -? makes the daemon print its usage and end.
    check_gdb(compiler, root, "main", "usr/bin/microsocks", "-?")
