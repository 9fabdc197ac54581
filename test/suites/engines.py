"""mvx-cc behind ccache and distcc, neither of which knows about variants."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from . import harness, lighttpd
from .harness import Compiler, Context, Failure

LOOP = """\
static int table[64];
int main(int argc, char **argv) {
  int *volatile p = table;
  for (int i = 0; i < 1000; ++i)
    p[i % 64] += *argv[0];
  return 0;
}
"""

SIDES = """\
#ifdef __REVERSE_STACK__
int upward = {value};
#endif
"""


def expect_object(what: str, compiler: Compiler, source: str, folder: Path) -> None:
    """Fails unless through.o is what the compiler alone makes of the source."""
    compiler.run(["-O2", "-c", source, "-o", "direct.o"], folder)
    if (folder / "direct.o").read_bytes() != (folder / "through.o").read_bytes():
        raise Failure(f"{what}: the object is not the one that mvx-cc makes")


def check_ccache(context: Context, compiler: Compiler, folder: Path) -> None:
    harness.require("ccache", "ccache")
    log = folder / "stats.log"
    settings = {"CCACHE_DIR": str(folder / "cache"), "CCACHE_STATSLOG": str(log)}

    def build(what: str, cc: Compiler, source: str, *, hit: bool) -> None:
        # ccache does not trust a file that has only just been written.
        for file in folder.iterdir():
            os.utime(file, (0, 0))
        time.sleep(1.1)
        log.unlink(missing_ok=True)
        command = ["ccache", *cc.command, "-O2", "-c", source, "-o", "through.o"]
        harness.run(command, folder, env={**cc.env, **settings})
        if ("cache_hit" in log.read_text()) != hit:
            raise Failure(f"{what}: expected a {'hit' if hit else 'miss'}")
        expect_object(what, cc, source, folder)

    (folder / "loop.c").write_text(LOOP)
    build("the first build", compiler, "loop.c", hit=False)
    build("a rebuild", compiler, "loop.c", hit=True)

    asan = context.mvx("mvx-cc", "--distribute=asan")
    asan.run(["--profile-generate", "-O2", "loop.c", "-o", "train"], folder)
    trained = asan.plus("--profile-use=default.mvxprof")
    for what in ("a profile", "a changed profile"):
        harness.run([folder / "train"], folder)
        build(what, trained, "loop.c", hit=False)
        build(f"{what}, again", trained, "loop.c", hit=True)

    stack = context.mvx("mvx-cc", "--diversify=stack")
    for value in (1, 2):
        (folder / "sides.c").write_text(SIDES.format(value=value))
        build("a change that one variant sees", stack, "sides.c", hit=False)


def wait_for(server: "subprocess.Popen[bytes]", port: int) -> None:
    deadline = time.monotonic() + 30
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise Failure("distccd did not start; see server.log")


def check_distcc(context: Context, compiler: Compiler, folder: Path) -> None:
    harness.require("distccd", "distcc")
    driver = shutil.which("mvx-cc", path=compiler.env["PATH"])
    (folder / "allowed").write_text(f"{driver}\n")
    (folder / "loop.c").write_text(LOOP)
    (folder / "sides.c").write_text(SIDES.format(value=1))
    port = lighttpd.free_port()
    settings = {
        **compiler.env,
        "DISTCC_CMDLIST": str(folder / "allowed"),
        "DISTCC_DIR": str(folder),
        "DISTCC_HOSTS": f"127.0.0.1:{port}",
        "DISTCC_FALLBACK": "0",
    }

    def build(cc: Compiler, source: str) -> harness.Result:
        command = ["distcc", *cc.command, "-O2", "-c", source, "-o", "through.o"]
        return harness.attempt(command, folder, env=settings)

    daemon = ["distccd", "--daemon", "--no-detach", "--log-stderr", "--jobs=1"]
    daemon += ["--listen=127.0.0.1", "--allow=127.0.0.1", f"--port={port}"]
    with (
        (folder / "server.log").open("wb") as log,
        subprocess.Popen(daemon, env={**os.environ, **settings}, stderr=log) as server,
    ):
        try:
            wait_for(server, port)
            stack = context.mvx("mvx-cc", "--diversify=stack")
            for cc in (compiler, stack):
                if (result := build(cc, "loop.c")).status != 0:
                    raise Failure(f"{cc}: {result.stderr.decode(errors='replace')}")
                cc.run(["through.o", "-o", "loop"], folder)
                harness.run([folder / "loop"], folder)
            refusal = build(stack, "sides.c")
            if refusal.status == 0 or b"preprocess differently" not in refusal.stderr:
                raise Failure("text for one variant was compiled for all of them")
        finally:
            server.terminate()
