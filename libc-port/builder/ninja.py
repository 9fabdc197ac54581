"""Writes the Ninja file of one flavour of the library."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .manifest import Unit
from .trees import PORT, TOP, update

# Everything is in libc.a. These exist so that -lm and the like still link.
EMPTY_LIBRARIES = (
    "m",
    "pthread",
    "dl",
    "rt",
    "crypt",
    "util",
    "atomic",
    "resolv",
    "nsl",
)

BATCH_SIZE = 64

COMMON_FLAGS = (
    "-O2 -fno-pie -fno-stack-protector -fno-strict-aliasing "
    "-ffunction-sections -fdata-sections -gline-tables-only "
    "-fno-asynchronous-unwind-tables -Wa,--noexecstack"
)
ARCH_FLAGS = {"x86_64": "-m64", "i386": "-m32 -msse2"}
MUSL_FLAGS = "-std=c11 -D_XOPEN_SOURCE=700 -nostdinc -ffreestanding"
DIET_FLAGS = "-std=gnu11 -D__dietlibc__ -D_GNU_SOURCE -nostdlibinc -fno-builtin -w"
BUILTINS_FLAGS = (
    "-std=c11 -nostdlibinc -w -DCOMPILER_RT_HAS_FLOAT16 -fforce-enable-int128"
)
PORT_WARNINGS = "-Wall -Wextra -Wno-unused-parameter -Wno-sign-compare"


class Tools(NamedTuple):
    llvm_bin: Path
    driver: Path
    plugin: Path


def escape(path: Path | str) -> str:
    return str(path).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def quote(path: Path | str) -> str:
    return shlex.quote(str(path)).replace("$", "$$")


def search(option: str, *paths: Path) -> str:
    return " ".join(f"{option} {quote(path)}" for path in paths)


def tree_flags(work: Path, output: Path, arch: str) -> dict[str, str]:
    """diet libc sees the public headers; musl and the port see musl's own."""
    musl = work / "musl"
    inside_musl = " ".join(
        [
            MUSL_FLAGS,
            search("-I", PORT / "internal", TOP),
            search("-isystem", musl / "arch" / arch, musl / "arch/generic"),
            search("-isystem", musl / "src/include", musl / "src/internal"),
            search("-isystem", work / "generated" / arch, musl / "include"),
        ]
    )
    public = search("-idirafter", output / "include")
    diet = search("-I", work / "diet" / arch, work / "diet")
    diet += " " + search("-include", PORT / "internal/diet_sources.h")
    return {
        "diet": f"{DIET_FLAGS} {diet} {public}",
        "builtins": f"{BUILTINS_FLAGS} {public}",
        "musl": f"{inside_musl} -w",
        "port": f"{inside_musl} {PORT_WARNINGS}",
    }


def rules(tools: Tools, arch: str, direction: str) -> str:
    if direction == "up":
        compiler = f"{quote(tools.driver)} -mreverse-stack"
    else:
        compiler = quote(tools.llvm_bin / "clang")
    compiler += f" {ARCH_FLAGS[arch]} {COMMON_FLAGS} $flags"
    batch = f"{quote(sys.executable)} -I -S {quote(PORT / 'builder/batch.py')}"
    return f"""\
rule single
  command = {compiler} -MD -MF $out.d -c $in -o $out
  depfile = $out.d
  deps = gcc
  description = Compiling $in
rule batch
  command = {batch} --depfile=$first.d $out -- {compiler}
  depfile = $first.d
  deps = gcc
  description = Compiling $first and others
rule archive
  command = rm -f $out.new && {quote(tools.llvm_bin / "llvm-ar")} qcsD $out.new $
    @members && mv $out.new $out
  rspfile = members
  rspfile_content = $in
rule empty
  command = echo '!<arch>' > $out"""


def batches(units: list[Unit]) -> Iterator[list[Unit]]:
    """Groups C files by folder and flags, so that a change rebuilds little."""
    groups = defaultdict(list)
    for unit in units:
        groups[unit.path.parent, unit.flags, unit.ordered].append(unit)
    for group in groups.values():
        for start in range(0, len(group), BATCH_SIZE):
            yield group[start : start + BATCH_SIZE]


def write(
    work: Path, output: Path, tools: Tools, arch: str, direction: str, units: list[Unit]
) -> None:
    folder = work / f"{arch}-{direction}"
    library = output / folder.name
    ordering = [f"-fpass-plugin={quote(tools.plugin)}", "-mllvm -mvx-order-atomics"]

    def built_by(unit: Unit) -> str:
        if direction == "up":
            return f"| {escape(tools.driver)} {escape(tools.plugin)}"
        return f"| {escape(tools.plugin)}" if unit.ordered else ""

    def flags(unit: Unit) -> str:
        words = [*unit.flags, *(ordering if unit.ordered else [])]
        return f"  flags = ${unit.tree} {' '.join(words)}"

    lines = [rules(tools, arch, direction)]
    lines += [f"{k} = {v}" for k, v in tree_flags(work, output, arch).items()]
    members = {unit: f"{unit.name}.o" for unit in units}
    for unit in units:
        if unit.path.stem == "crt1":
            del members[unit]
        if unit.path.suffix != ".c" or unit not in members:
            obj = members.get(unit, escape(library / "crt1.o"))
            lines += [
                f"build {obj}: single {escape(unit.path)} {built_by(unit)}",
                flags(unit),
            ]
    for group in batches([unit for unit in members if unit.path.suffix == ".c"]):
        # An object is written next to its source, so each needs a local one.
        for unit in group:
            update(folder / f"{unit.name}.c", f'#include "{unit.path}"\n'.encode())
        objects = " ".join(members[unit] for unit in group)
        sources = " ".join(f"{unit.name}.c" for unit in group)
        lines.append(f"build {objects}: batch {sources} {built_by(group[0])}")
        lines += [flags(group[0]), f"  first = {members[group[0]]}"]
    archive = escape(library / "libc.a")
    lines.append(f"build {archive}: archive {' '.join(members.values())}")
    lines += [f"build {escape(library)}/lib{lib}.a: empty" for lib in EMPTY_LIBRARIES]
    update(folder / "build.ninja", "\n".join([*lines, ""]).encode())


def write_compile_flags(work: Path, output: Path) -> None:
    """Tells clang-tidy and editors how the files under src/ are compiled."""
    flags = tree_flags(work, output, "x86_64")["port"].replace("$$", "$")
    update(work / "compile_flags.txt", "\n".join([*shlex.split(flags), ""]).encode())
