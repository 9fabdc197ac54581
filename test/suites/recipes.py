"""How to build real programs by their own build files, and work for them to do."""

import random
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from . import harness, sources
from .harness import Compiler, Context

# A profile must not be judged on the input that produced it.
# "brief" is a short form of "measure", for benchmarks that need many rounds.
Purpose = Literal["train", "measure", "brief"]


@dataclass(frozen=True)
class Step:
    """One run of a program. Its output may be the next step's input."""

    arguments: tuple[str, ...]
    stdin: Path | None = None
    reads_previous: bool = False


@dataclass(frozen=True)
class Recipe:
    name: str
    # The program's path in the folder of a build.
    program: str
    # Fills the empty folder of a build, and configures it.
    prepare: Callable[[Context, Compiler, Path], None]
    # The command that then compiles and links, and does nothing else.
    compile: Callable[[Compiler], list[str]]
    workload: Callable[[Context, Purpose], list[Step]]
    # Picks from a workload's output the part that is the same in every run.
    digest: Callable[[bytes], bytes] = bytes
    # With these arguments and no input, the program starts and exits.
    idle: tuple[str, ...] = ()

    def build(self, context: Context, compiler: Compiler, folder: Path) -> float:
        """Builds in an empty folder; returns the CPU seconds of compiling."""
        self.prepare(context, compiler, folder)
        return harness.run(self.compile(compiler), folder, env=compiler.env).cpu_seconds

    def run(
        self,
        context: Context,
        purpose: Purpose,
        command: Sequence[str | Path],
        folder: Path,
        env: dict[str, str] | None = None,
    ) -> list[harness.Result]:
        """Runs the workload with `command`: the program, perhaps behind a tool."""
        results: list[harness.Result] = []
        for step in self.workload(context, purpose):
            stdin = step.stdin
            if step.reads_previous:
                stdin = folder / "previous-output"
                stdin.write_bytes(results[-1].stdout)
            words = [*command, *step.arguments]
            results.append(harness.run(words, folder, env=env, stdin=stdin))
        return results

    def output(self, results: Sequence[harness.Result]) -> bytes:
        return self.digest(b"".join(result.stdout for result in results))


def copy_of(name: str) -> Callable[[Context, Compiler, Path], None]:
    def prepare(context: Context, compiler: Compiler, folder: Path) -> None:
        shutil.copytree(sources.tree(context, name), folder, dirs_exist_ok=True)

    return prepare


def prepare_zlib(context: Context, compiler: Compiler, folder: Path) -> None:
    copy_of("zlib")(context, compiler, folder)
    harness.run(["./configure"], folder, env={**compiler.env, "CC": str(compiler)})


def prepare_sqlite(context: Context, compiler: Compiler, folder: Path) -> None:
    shutil.copytree(sources.sqlite_amalgamation(context), folder, dirs_exist_ok=True)


def text_of(name: str, size: int | None = None) -> Callable[[Context], Path]:
    """Input for a compressor: the C files of a pinned source tree, joined."""

    def path(context: Context) -> Path:
        def join(scratch: Path) -> Path:
            files = sorted(sources.tree(context, name).glob("src/*.c"))
            text = b"".join(map(Path.read_bytes, files))
            (scratch / "text").write_bytes(text[:size])
            return scratch

        return sources.cached(context, f"{name}-text{size or ''}", join) / "text"

    return path


TEXTS = {
    "train": text_of("lua"),
    "measure": text_of("sqlite"),
    # One whole block of bzip2's.
    "brief": text_of("sqlite", 900_000),
}


def round_trip(context: Context, purpose: Purpose) -> list[Step]:
    return [Step(("-9",), TEXTS[purpose](context)), Step(("-d",), reads_previous=True)]


def seed_and_rounds(purpose: Purpose) -> tuple[str, str]:
    return "7" if purpose == "train" else "1", "4" if purpose == "measure" else "1"


def lua_workload(context: Context, purpose: Purpose) -> list[Step]:
    return [Step((str(harness.INPUTS / "workload.lua"), *seed_and_rounds(purpose)))]


def sqlite_workload(context: Context, purpose: Purpose) -> list[Step]:
    size = {"train": "4", "measure": "20", "brief": "5"}[purpose]
    return [Step(("--verify", "--memdb", "--size", size))]


NINJA_PARTS = """build build_log clean clparser debug_flags depfile_parser deps_log
    disk_interface dyndep dyndep_parser edit_distance eval_env graph graphviz json lexer
    line_printer manifest_parser metrics missing_deps ninja parser state status
    string_piece_util subprocess-posix util version"""


def ninja_workload(context: Context, purpose: Purpose) -> list[Step]:
    """Reads the build file of a large project, and works out its commands."""
    count = {"train": 3000, "measure": 30000, "brief": 8000}[purpose]

    def write(scratch: Path) -> Path:
        pick = random.Random(purpose).randrange
        lines = ["rule cxx\n  command = c++ $defines $flags -c $in -o $out"]
        lines.append("rule link\n  command = c++ $in -o $out")
        objects = [f"out/part{pick(99)}/file{n}.o" for n in range(count)]
        for name in objects:
            headers = (f"include/part{pick(30)}/api{pick(99)}.h" for _ in range(12))
            lines.append(f"build {name}: cxx src/{name[4:-2]}.cc | {' '.join(headers)}")
            lines.append(f"  defines = -DPART={pick(999)}\n  flags = -O2 $defines")
        lines.append(f"build program: link {' '.join(objects)}\n")
        (scratch / "build.ninja").write_text("\n".join(lines))
        return scratch

    file = sources.cached(context, f"ninja-{purpose}", write) / "build.ninja"
    return [Step(("-f", str(file), "-t", "commands", "program"))]


def verification_hash(output: bytes) -> bytes:
    found = re.search(rb"Verification Hash: .*", output)
    if not found:
        raise harness.Failure("speedtest1 printed no verification hash")
    return found[0]


# Lua seeds its hashes from addresses, which would change the work from run to run.
FIXED_SEED = "MYCFLAGS=" + shlex.quote("-Dluai_makeseed(L)=0")

LUA = Recipe(
    "lua",
    "src/lua",
    copy_of("lua"),
    lambda compiler: ["make", f"CC={compiler}", FIXED_SEED],
    lua_workload,
    idle=("-v",),
)
SQLITE = Recipe(
    "sqlite",
    "speedtest1",
    prepare_sqlite,
    lambda compiler: [
        compiler.command[0],
        "-O2",
        *compiler.command[1:],
        *["sqlite3.c", "speedtest1.c", "-o", "speedtest1", "-lpthread", "-ldl", "-lm"],
    ],
    sqlite_workload,
    verification_hash,
    idle=("--memdb", "--testset", "debug1", "--size", "0"),
)
BZIP2 = Recipe(
    "bzip2",
    "bzip2",
    copy_of("bzip2"),
    lambda compiler: ["make", f"CC={compiler}", "bzip2"],
    round_trip,
)
ZLIB = Recipe(
    "zlib", "minigzip", prepare_zlib, lambda compiler: ["make", "minigzip"], round_trip
)
JSONCPP = Recipe(
    "jsoncpp",
    "workload",
    copy_of("jsoncpp"),
    lambda compiler: [
        *compiler.for_cxx().command,
        *["-O2", "-Iinclude", str(harness.INPUTS / "json-workload.cpp")],
        *(f"src/lib_json/json_{part}.cpp" for part in ("reader", "value", "writer")),
        *["-o", "workload"],
    ],
    lambda context, purpose: [Step(seed_and_rounds(purpose))],
)
NINJA = Recipe(
    "ninja",
    "ninja",
    copy_of("ninja"),
    lambda compiler: [
        *compiler.for_cxx().command,
        *["-O2", "-w", "-DNDEBUG", "-o", "ninja"],
        *(f"src/{part}.cc" for part in NINJA_PARTS.split()),
    ],
    ninja_workload,
    idle=("--version",),
)

RECIPES = {recipe.name: recipe for recipe in (LUA, SQLITE, BZIP2, ZLIB)}
# These need the system's C++ library.
CXX_RECIPES = {recipe.name: recipe for recipe in (JSONCPP, NINJA)}
