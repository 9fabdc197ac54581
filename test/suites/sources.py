"""Unpacks third-party source below the work folder, once."""

import fcntl
import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import harness
from .harness import Context


def cached(context: Context, name: str, make: Callable[[Path], Path]) -> Path:
    """The folder that `make` produces in a scratch folder. Safe across processes."""
    folder = context.work / "sources" / name
    folder.parent.mkdir(exist_ok=True)
    with folder.with_name(f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            scratch = harness.fresh_folder(folder.with_name(f"{name}.partial"))
            os.replace(make(scratch), folder)
            shutil.rmtree(scratch, ignore_errors=True)
    return folder


def unpack(context: Context, name: str, scratch: Path, *members: str) -> Path:
    command: list[str | Path] = [harness.ROOT / "tools/fetch-source", name]
    cache = (context.build / "CMakeCache.txt").read_text()
    if downloads := re.search(r"^MVX_DOWNLOADS:\w+=(.+)$", cache, re.MULTILINE):
        command += ["--downloads", downloads[1]]
    tarball = harness.run(command, scratch).stdout.decode().strip()
    options = ["--strip-components=1", "--no-same-owner", "--wildcards"]
    harness.run(["tar", "xf", tarball, *options, *members], scratch)
    return scratch


def tree(context: Context, name: str) -> Path:
    """The unmodified source that tools/sources.txt pins under this name."""
    return cached(context, name, partial(unpack, context, name))


def asan_tests(context: Context) -> Path:
    part = "compiler-rt/test/asan/TestCases"

    def make(scratch: Path) -> Path:
        return unpack(context, "compiler-rt", scratch, f"*/{part}") / part

    return cached(context, "asan-tests", make)


def sqlite_amalgamation(context: Context) -> Path:
    """SQLite as one file, made by its own Makefile, and speedtest1.c."""
    source = tree(context, "sqlite")

    def amalgamate(scratch: Path) -> Path:
        harness.require("tclsh", "tcl")
        compiler = f"CC={context.stock()}"
        harness.run([source / "configure", compiler, "CFLAGS=-O0 -w"], scratch)
        harness.run(["make", "sqlite3.c"], scratch)
        result = harness.fresh_folder(scratch / "result")
        for file in ("sqlite3.c", "sqlite3.h", source / "test/speedtest1.c"):
            shutil.copy(scratch / file, result)
        return result

    return cached(context, "sqlite-amalgamation", amalgamate)


def gcc_tests(context: Context) -> Path:
    """The torture suite and the tests of exceptions, from the package gcc-12-source."""

    def make(scratch: Path) -> Path:
        folder = Path("/usr/src/gcc-12")
        if not any(folder.glob("gcc-12*.tar.xz")):
            # apt verifies the package against the archive's signature.
            harness.run(["apt-get", "download", "gcc-12-source"], scratch)
            harness.run(["dpkg-deb", "-x", *scratch.glob("*.deb"), "."], scratch)
            folder = scratch / "usr/src/gcc-12"
        # Some programs include files from neighbouring folders.
        parts = ["gcc.c-torture/execute", "gcc.dg", "g++.dg/eh"]
        wanted = [f"*/gcc/testsuite/{part}" for part in parts]
        options = ["--strip-components=2", "--no-same-owner", "--wildcards"]
        tarball = next(folder.glob("gcc-12*.tar.xz"))
        harness.run(["tar", "xf", tarball, *options, *wanted], scratch)
        return scratch / "testsuite"

    return cached(context, "gcc-tests", make)
