"""Builds unmodified real programs with mvx's compilers, and tests them."""

import argparse
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import harness, lighttpd, recipes, sources
from .harness import Case, Compiler, Context

MODES = {
    "upward": "clang -mreverse-stack",
    "stack": "mvx-cc --diversify=stack",
    "asan": "mvx-cc --distribute=asan -n 3",
    "layout": "mvx-cc --diversify=layout",
    "stack-layout": "mvx-cc --diversify=stack,layout",
    "upward32": "clang -mreverse-stack -m32",
    "diet": "clang --libc=diet",
}
HEADLINE_MODES = ["upward", "stack", "asan"]


def stock_build(context: Context, recipe: recipes.Recipe) -> Path:
    """The program built by stock clang on glibc, whose output is the right one."""

    def build(scratch: Path) -> Path:
        # Lua's Makefile puts its own -O2 last. SQLite takes minutes with it.
        recipe.build(context, context.stock("-O0"), scratch)
        return scratch

    return sources.cached(context, f"{recipe.name}-stock", build) / recipe.program


def check_lua(context: Context, compiler: Compiler, folder: Path) -> None:
    recipes.LUA.prepare(context, compiler, folder)
    harness.run(["make", f"CC={compiler}"], folder, env=compiler.env)
    script = harness.INPUTS / "features.lua"
    expected = harness.run([stock_build(context, recipes.LUA), script], folder)
    actual = harness.run([folder / "src/lua", script], folder, timeout=600)
    harness.expect_same("Lua's output", expected.stdout, actual.stdout)
    harness.expect_same("Lua's error output", expected.stderr, actual.stderr)


def check_bzip2(context: Context, compiler: Compiler, folder: Path) -> None:
    recipes.BZIP2.prepare(context, compiler, folder)
    # The default target builds everything and then runs `make test`.
    harness.run(["make", f"CC={compiler}"], folder, env=compiler.env)


def check_zlib(context: Context, compiler: Compiler, folder: Path) -> None:
    recipes.ZLIB.prepare(context, compiler, folder)
    harness.run(["make", "test"], folder, env=compiler.env)


def check_sqlite(context: Context, compiler: Compiler, folder: Path) -> None:
    recipe = recipes.SQLITE
    recipe.build(context, compiler, folder)

    def verify(program: Path, database: str) -> bytes:
        command: harness.Command = [program, "--verify", "--size", "10", database]
        return recipe.output([harness.run(command, folder)])

    expected = verify(stock_build(context, recipe), "stock.db")
    harness.expect_same("the hash", expected, verify(folder / recipe.program, "mvx.db"))


Check = Callable[[Context, Compiler, Path], None]

# Each program's check, and the modes that it runs in unless others are asked for.
PROGRAMS: dict[str, tuple[Check, list[str]]] = {
    "lua": (check_lua, [*HEADLINE_MODES, "layout", "stack-layout"]),
    "bzip2": (check_bzip2, HEADLINE_MODES),
    "zlib": (check_zlib, HEADLINE_MODES),
    "sqlite": (check_sqlite, ["upward", "layout"]),
    "lighttpd": (lighttpd.check, ["upward", "layout"]),
}
QUICK_PROGRAMS = ["lua", "bzip2", "zlib"]


def with_isr(command: str) -> str:
    return f"{command if command.startswith('mvx-cc') else 'mvx-cc'} --isr"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    add = parser.add_argument
    add("programs", nargs="*", metavar="PROGRAM", help=f"of: {', '.join(PROGRAMS)}")
    add("--mode", action="append", choices=MODES, default=[], help="may be repeated")
    add("--cc", action="append", default=[], help="any other value for CC")
    add(
        "--isr",
        action="store_true",
        help="add --isr to mvx-cc, and replace others by it",
    )
    options = parser.parse_args()
    for name in options.programs:
        if name not in PROGRAMS:
            parser.error(f"'{name}' is not one of: {', '.join(PROGRAMS)}")
    context = harness.make_context(options)
    harness.require("make", "make")

    asked = [MODES[mode] for mode in options.mode] + options.cc
    names = options.programs or (QUICK_PROGRAMS if context.quick else list(PROGRAMS))
    cases = []
    for index, name in enumerate(dict.fromkeys(names)):
        check, modes = PROGRAMS[name]
        if context.quick:
            modes = [modes[(index + context.seed - 1) % len(modes)]]
        commands = asked or [MODES[mode] for mode in modes]
        for command in dict.fromkeys(
            map(with_isr, commands) if options.isr else commands
        ):
            compiler = context.mvx(*shlex.split(command))
            cases.append(Case(f"{name}, {command}", partial(check, context, compiler)))
    return harness.run_cases(context, "programs", cases)
