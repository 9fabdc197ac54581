"""Runs tests of the fast path and of threads in a root of Debian 13, with glibc 2.41.

It needs root, for debootstrap and chroot.
"""

import argparse
import os
import shlex
import shutil
from functools import partial
from pathlib import Path

from . import harness, sources
from .harness import Case, Context, Failure

# Each prints "passed" last. The monitor would say if calls missed the fast path.
PROGRAMS = (
    "monitor/fast-path-lost.c",
    "monitor/fast-path-lost.c thread",
    "threads/atomics.c",
    "threads/processes.c",
    "threads/lifetime.c",
    "threads/locks.c",
    "threads/robust.c",
)


def bootstrap(scratch: Path) -> Path:
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirror = harness.run(query, scratch).stdout.decode().split()[0]
    command = ["debootstrap", "--variant=minbase", "trixie", "root", mirror]
    harness.run(command, scratch, timeout=1200)
    return scratch / "root"


def check(context: Context, root: Path, line: str, folder: Path) -> None:
    source, *arguments = line.split()
    program = Path("tmp") / folder.name
    flags = ["-O1", "-D_GNU_SOURCE", "-pthread", str(harness.ROOT / "test" / source)]
    context.mvx("mvx-cc", "-n", "2").run([*flags, "-o", root / program], folder)
    inside = shlex.join(["chroot", ".", f"/{program}", *arguments])
    script = f"mount --rbind /proc proc && mount --rbind /dev dev && exec {inside}"
    result = harness.run(["unshare", "--mount", "sh", "-c", script], root)
    if b"mvx: " in result.stderr or not result.stdout.endswith(b"passed\n"):
        raise Failure((result.stdout + result.stderr).decode(errors="replace"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    harness.add_options(parser)
    context = harness.make_context(parser.parse_args())
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        parser.error("this needs root, and the package debootstrap")
    root = sources.cached(context, "trixie", bootstrap)
    cases = [Case(line, partial(check, context, root, line)) for line in PROGRAMS]
    return harness.run_cases(context, "new-glibc", cases)
