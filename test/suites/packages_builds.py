"""Builds Debian's sources by their own build files, and keeps the builds.

A build is configured again only if its recipe changes. A new compiler or plugin
has it compiled again, and a new monitor or runtime only has it linked again.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import cached, harness, sources
from .harness import Context

RELOCATABLE, EXECUTABLE, SHARED = 1, 2, 3


@dataclass(frozen=True)
class Recipe:
    """Two shell commands, for a copy of the source that tools/sources.txt pins.

    They get CC, CXX, CFLAGS and CXXFLAGS; JOBS; and INPUTS, the folder inputs/.
    """

    configure: str
    make: str
    # Debian packages, beyond those of tools/packages.txt.
    needs: tuple[str, ...] = ()


def autoconf(options: str = "", targets: str = "", *needs: str) -> Recipe:
    configure = f"./configure --disable-dependency-tracking {options}"
    return Recipe(configure, f"make -j$JOBS {targets}", needs)


def cmake(options: str = "", targets: str = "", *needs: str) -> Recipe:
    configure = f"cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=None {options}"
    return Recipe(configure, f"ninja -C build -j$JOBS {targets}", needs)


def makefile(arguments: str = "", *needs: str) -> Recipe:
    return Recipe(":", f'make -j$JOBS CC="$CC" CXX="$CXX" {arguments}', needs)


@dataclass(frozen=True)
class Toolchain:
    label: str
    flags: str
    is_stock: bool = False
    # Our programs for C and C++, unless it is stock.
    names: tuple[str, str] = ("mvx-cc", "mvx-c++")
    optimisation: str = "-O0"


@cache
def compiler_digest(build: Path) -> str:
    digest = hashlib.sha256()
    for name in ("bin/mvx-cc", "lib/mvx/mvx-passes.so"):
        digest.update((build / name).read_bytes())
    return digest.hexdigest()


def environment(context: Context, toolchain: Toolchain) -> dict[str, str]:
    if toolchain.is_stock:
        c, cxx = context.llvm_bin / "clang", context.llvm_bin / "clang++"
    else:
        # Build files record the compiler's path, which must outlast --build.
        link = context.work / "toolchain"
        if link.resolve() != context.build:
            link.unlink(missing_ok=True)
            link.symlink_to(context.build)
        c, cxx = (link / "bin" / name for name in toolchain.names)
    flags = f"{toolchain.optimisation} -g1"  # For line numbers in reports.
    return {
        "CC": f"{c} {toolchain.flags}".strip(),
        "CXX": f"{cxx} {toolchain.flags}".strip(),
        "CFLAGS": flags,
        "CXXFLAGS": flags,
        "JOBS": str(context.jobs),
        "INPUTS": str(harness.INPUTS),
    }


def remove_products(folder: Path, source: Path, types: list[int]) -> None:
    """Removes the ELF files of these types that the build has made."""
    headers = {(b"\x7fELF", number) for number in types}
    for path in folder.rglob("*"):
        if path.is_file() and not (source / path.relative_to(folder)).exists():
            with path.open("rb") as file:
                start = file.read(17).ljust(17)
            # libtool would take its description for the library itself.
            is_description = path.suffix == ".la" and SHARED in types
            if is_description or (start[:4], start[16]) in headers:
                path.unlink()


def require_packages(names: Iterable[str]) -> None:
    for name in names:
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", name]
        if not harness.attempt(query, harness.ROOT).stdout.startswith(b"installed"):
            raise harness.Failure(f"install the package {name}")


@dataclass(frozen=True)
class Builder:
    context: Context
    # Whether to trust objects that another compiler or plugin has made.
    keeps_objects: bool

    def build(self, name: str, recipe: Recipe, toolchain: Toolchain) -> Path:
        """The folder of an up-to-date build."""
        context, env = self.context, environment(self.context, toolchain)
        source = sources.tree(context, name)
        folder = context.work / "package-builds" / f"{name}-{toolchain.label}"
        stamp = folder / cached.STAMP
        known = json.loads(stamp.read_text()) if stamp.exists() else {}

        def note(key: str, value: str) -> None:
            known[key] = value
            stamp.write_text(json.dumps(known))

        def step(verb: str, command: str) -> None:
            harness.progress(f"{verb} {folder.name}")
            harness.run(["sh", "-ec", command], folder, env=env, timeout=4 * 3600)

        configuration = f"{env['CC']} {env['CFLAGS']}: {recipe.configure}"
        if known.get("configured") != configuration:
            require_packages(recipe.needs)
            known.clear()
            harness.fresh_folder(folder)
            shutil.copytree(source, folder, symlinks=True, dirs_exist_ok=True)
            step("configuring", recipe.configure)
            note("configured", configuration)

        compiler = linker = "stock"
        if not toolchain.is_stock:
            compiler = compiler_digest(context.build)
            linker = cached.toolchain_digest(context.build)
        if known.get("compiler") != compiler and not (
            self.keeps_objects and "compiler" in known
        ):
            remove_products(folder, source, [RELOCATABLE])
            known.pop("made", None)
            note("compiler", compiler)
        if known.get("made") != f"{linker}: {recipe.make}":
            remove_products(folder, source, [EXECUTABLE, SHARED])
            step("building", recipe.make)
            note("made", f"{linker}: {recipe.make}")
        return folder
