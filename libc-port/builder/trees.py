"""Unpacks and patches the third-party source trees.

A file is rewritten only when its contents change, so editing a patch
recompiles no more than the patch touches.
"""

import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

PORT = Path(__file__).resolve().parent.parent
TOP = PORT.parent
ARCHES = ("x86_64", "i386")


class BuildError(Exception):
    """A mistake in the port's own files, or a missing prerequisite."""


class Tree(NamedTuple):
    source: str  # Its row in tools/sources.txt.
    folder: str = ""  # The only folder to unpack, if not all are needed.


TREES = {
    "diet": Tree("dietlibc"),
    "musl": Tree("musl"),
    "builtins": Tree(
        "compiler-rt", "llvm-toolchain-19_19.1.7/compiler-rt/lib/builtins"
    ),
}


def update(path: Path, contents: bytes) -> None:
    """Writes a file atomically, unless it already has these contents."""
    if path.is_file() and path.read_bytes() == contents:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(path.name + ".new")
    scratch.write_bytes(contents)
    os.replace(scratch, path)


def read_folder(folder: Path) -> dict[str, bytes]:
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def update_folder(folder: Path, files: dict[str, bytes]) -> None:
    """Makes a folder hold these files and no others."""
    for name, contents in files.items():
        update(folder / name, contents)
    for path in folder.rglob("*"):
        if path.is_file() and str(path.relative_to(folder)) not in files:
            path.unlink()


def fetch(source: str, downloads: Path) -> str:
    script = TOP / "tools" / "fetch-source"
    command = [sys.executable, str(script), "--downloads", str(downloads), source]
    return subprocess.check_output(command, text=True).strip()


def extract(tarball: str, tree: Tree, folder: str) -> None:
    if not tree.folder:
        options = ["--strip-components=1", "--no-same-owner"]
        subprocess.check_call(["tar", "-xf", tarball, "-C", folder, *options])
        return
    # tar would go on decompressing long after the folder has passed.
    prefix = f"{tree.folder}/"
    with tarfile.open(tarball, "r|*") as archive:
        rest = dropwhile(lambda member: not member.name.startswith(prefix), archive)
        for member in takewhile(lambda member: member.name.startswith(prefix), rest):
            if member.isfile() and (file := archive.extractfile(member)):
                update(Path(folder, member.name.removeprefix(prefix)), file.read())


def unpack(name: str, work: Path, downloads: Path) -> None:
    tree = TREES[name]
    patches = sorted((PORT / "patches" / name).glob("*.patch"))
    rows = (TOP / "tools" / "sources.txt").read_text().splitlines()
    pin = [row for row in rows if row.split()[:1] == [tree.source]]
    recipe = repr([tree, pin, [patch.read_bytes() for patch in patches]])
    digest = hashlib.sha256(recipe.encode()).hexdigest()
    stamp = work / f"{name}.stamp"
    if stamp.exists() and stamp.read_text() == digest and (work / name).is_dir():
        return
    stamp.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        extract(fetch(tree.source, downloads), tree, scratch)
        for patch in patches:
            options = ["-p1", "--silent", "--force", "--fuzz=0"]
            subprocess.check_call(["patch", *options, "-i", str(patch)], cwd=scratch)
        update_folder(work / name, read_folder(Path(scratch)))
    stamp.write_text(digest)


def unpack_all(work: Path, downloads: Path) -> None:
    for name in TREES:
        unpack(name, work, downloads)
