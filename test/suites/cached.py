"""Builds that are kept until the toolchain changes."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from . import harness
from .harness import Compiler, Context
from .recipes import Recipe

STAMP = "mvx-build.json"


@cache
def toolchain_digest(build: Path) -> str:
    """Changes when the compilers, the plugin or a C library of a build changes."""
    digest = hashlib.sha256()
    for folder in ("bin", "lib/mvx"):
        for path in sorted((build / folder).rglob("*")):
            if path.is_file() and not path.is_symlink():
                digest.update(path.read_bytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class Build:
    recipe: Recipe
    folder: Path
    compile_seconds: float

    @property
    def program(self) -> Path:
        return self.folder / self.recipe.program


def folder_of(context: Context, recipe: Recipe, label: str) -> Path:
    return context.work / "bench" / f"{recipe.name}-{label}"


def build(context: Context, recipe: Recipe, compiler: Compiler, label: str) -> Build:
    """Builds a program under a label, unless the same toolchain has done so."""
    folder = folder_of(context, recipe, label)
    key = {"cc": str(compiler), "toolchain": toolchain_digest(context.build)}
    if (folder / STAMP).exists():
        known = json.loads((folder / STAMP).read_text())
        if key.items() <= known.items():
            return Build(recipe, folder, known["seconds"])
    harness.progress(f"building {recipe.name} with {compiler}")
    seconds = recipe.build(context, compiler, harness.fresh_folder(folder))
    partial = (folder / STAMP).with_suffix(".partial")
    partial.write_text(json.dumps({**key, "seconds": seconds}))
    partial.replace(folder / STAMP)
    return Build(recipe, folder, seconds)
