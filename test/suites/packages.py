"""Builds Debian's sources unmodified, and runs them with default settings."""

import argparse
import os
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from . import harness, packages_survey, packages_table, sources
from . import packages_sandbox as sandbox
from .harness import Case
from .packages_builds import Builder, Toolchain
from .packages_checks import Trial

PACKAGES = packages_table.PACKAGES | packages_survey.FIRST | packages_survey.FRESH

STOCK = Toolchain("stock", "", is_stock=True)
# Each mode, with the reference that its tests are compared with.
MODES = {
    "asan": (
        Toolchain("asan", "--distribute=asan -n 2"),
        Toolchain("stock-asan", "-fsanitize=address", is_stock=True),
    ),
    "layout": (Toolchain("layout", "--diversify=layout"), STOCK),
    "stack": (Toolchain("stack", "--diversify=stack --libc=system"), STOCK),
    "upward": (
        Toolchain(
            "upward",
            "-mreverse-stack --libc=system",
            names=("mvx-clang", "mvx-clang++"),
        ),
        STOCK,
    ),
}
QUICK_PACKAGES = ["tinyproxy", "memcached"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    add = parser.add_argument
    add("packages", nargs="*", metavar="PACKAGE", help=f"of: {', '.join(PACKAGES)}")
    add("--mode", action="append", choices=list(MODES), help="default: all")
    add("--requests", type=harness.positive, help="default: 200000; 2000 with --quick")
    add("--rounds", type=harness.positive, help="default: 5; 1 with --quick")
    add("--tests", default="*", metavar="PATTERN", help="run only these of the tests")
    add("-O", dest="level", choices=list("0123sz"), default="0", help="default: 0")
    add("--build-only", action="store_true", help="run nothing")
    add(
        "--keep-objects",
        action="store_true",
        help="only link again, even if the compiler has changed",
    )
    options = parser.parse_args()
    for name in options.packages:
        if name not in PACKAGES:
            parser.error(f"'{name}' is not one of: {', '.join(PACKAGES)}")
    return options


def main() -> int:
    options = parse_options()
    context = harness.make_context(options)
    builder = Builder(context, options.keep_objects)
    names = options.packages or (QUICK_PACKAGES if context.quick else list(PACKAGES))
    for name in names:
        sources.tree(context, name)
    sandbox.enter()
    os.environ.pop("MVX_OPTIONS", None)
    # The monitor sets this anyway, and the references must not be stricter.
    os.environ["ASAN_OPTIONS"] = "detect_leaks=0"

    def attempt(name: str, mode: str, folder: Path) -> None:
        package = PACKAGES[name]
        toolchain, stock = (
            replace(each, optimisation=f"-O{options.level}") for each in MODES[mode]
        )
        build = partial(builder.build, name, package.recipe)
        trial = Trial(
            mode,
            build(toolchain),
            cache(partial(build, stock)),
            folder,
            options.requests or (2000 if context.quick else 200_000),
            options.rounds or (1 if context.quick else 5),
            options.tests,
        )
        if not options.build_only:
            harness.progress(f"{name} {mode}: {package.check(trial)}")

    cases = [
        Case(f"{name} {mode}", partial(attempt, name, mode))
        for name in dict.fromkeys(names)
        for mode in dict.fromkeys(options.mode or MODES)
    ]
    # Upstream tests use fixed ports and files, so only builds use several jobs.
    return harness.run_cases(replace(context, jobs=1), "packages", cases)
