"""Reads the lists in sources/, which say what the library is made of.

Each line is a verb, a tree, and patterns of files in that tree:

    compile diet lib/*.c            compile these files
    omit diet lib/vdso_dlsym.c      but not these
    header musl include/math.h      install these as public headers
    order musl src/thread/*.c       let the monitor order these files' atomics
    time64 musl src/time/time.c     on i386, compile again with a 64-bit time_t

ARCH in a pattern stands for the architecture, and a verb such as
`compile:i386` applies to that architecture alone. Words that start with `-`
are compiler flags for the line's files.

Everything under src/, which is the tree `port`, is compiled too, and so is the
code that does the ordering. Of files with the same stem, the port's wins over
musl's and musl's over diet libc's; within one tree, the file in the
architecture's folder wins.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .trees import ARCHES, PORT, TOP, TREES, BuildError

VERBS = ("compile", "omit", "header", "order", "time64")


class Unit(NamedTuple):
    tree: str
    path: Path
    flags: tuple[str, ...] = ()
    ordered: bool = False
    suffix: str = ""

    @property
    def name(self) -> str:
        """The stem of its object."""
        return self.path.stem + self.suffix


def listed(work: Path, arch: str, wanted: str) -> Iterator[Unit]:
    """The files on all lines that have the wanted verb."""
    roots = {tree: work / tree for tree in TREES} | {"port": PORT}
    for file in sorted((PORT / "sources").glob("*.txt")):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            words = line.partition("#")[0].split()
            if not words:
                continue
            verb, _, only = words[0].partition(":")
            if verb not in VERBS or len(words) < 3 or words[1] not in roots:
                raise BuildError(f"{file}:{number}: expected VERB TREE PATTERN...")
            if verb != wanted or only not in ("", arch):
                continue
            flags = tuple(word for word in words[2:] if word.startswith("-"))
            for pattern in (word for word in words[2:] if word not in flags):
                paths = sorted(roots[words[1]].glob(pattern.replace("ARCH", arch)))
                if not paths:
                    raise BuildError(f"{file}:{number}: nothing matches {pattern}")
                yield from (Unit(words[1], path, flags) for path in paths)


def own_units(arch: str) -> Iterator[Unit]:
    yield Unit("port", TOP / "runtime/order/Order.c")
    for path in sorted((PORT / "src").rglob("*.[cS]")):
        if path.parent.name == arch or path.parent.name not in ARCHES:
            yield Unit("port", path)


def units(work: Path, arch: str) -> list[Unit]:
    """What to compile for an architecture."""
    omitted = {unit.path for unit in listed(work, arch, "omit")}
    ordered = {unit.path: unit.flags for unit in listed(work, arch, "order")}

    def rank(unit: Unit) -> tuple[bool, bool, bool]:
        return unit.tree == "port", unit.tree != "diet", unit.path.parent.name == arch

    by_stem: dict[str, Unit] = {}
    for unit in sorted([*listed(work, arch, "compile"), *own_units(arch)], key=rank):
        if unit.path in ordered:
            unit = unit._replace(flags=unit.flags + ordered[unit.path], ordered=True)
        if unit.path not in omitted:
            by_stem[unit.path.stem] = unit
    if arch == "i386":
        for wanted in listed(work, arch, "time64"):
            unit = by_stem[wanted.path.stem]
            flags = (*unit.flags, "-includetime64.h")
            unit = unit._replace(flags=flags, suffix="-time64")
            by_stem[unit.name] = unit
    # Where the archive defines a symbol twice, the linker takes the first.
    return sorted(by_stem.values(), key=rank, reverse=True)
