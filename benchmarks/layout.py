"""The cost of layout diversity: each variant alone against an ordinary build."""

import argparse
import os
import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from suites import cached, harness, lighttpd, sources
from suites.cached import Build
from suites.harness import Compiler, Context, Failure
from suites.recipes import RECIPES, Recipe

from . import measure

MEASURES = ("time", "instructions", "size")
REQUESTS = 3000
PAGE = b"<p>It works.\n" * 300


def build_server(context: Context, compiler: Compiler, folder: Path) -> None:
    lighttpd.build(context, compiler, folder)


SERVER = Recipe(
    "lighttpd", "src/lighttpd", build_server, lambda _: ["true"], lambda _, __: []
)
PROGRAMS = {**RECIPES, SERVER.name: SERVER}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--program", action="append", choices=PROGRAMS, help="default: all")
    add("-n", type=int, choices=range(2, 17), default=2, metavar="N", help="variants")
    add("--diet", action="store_true", help="build both sides on diet libc")
    add("--measure", action="append", choices=MEASURES, help="default: all")
    add("--seconds", type=float, help="to spend timing (default: 200; 5 with --quick)")
    add("--build-only", action="store_true", help="build, and measure nothing")


def extract(context: Context, built: Build, count: int) -> list[Build]:
    """Each variant, as a build of its own."""
    folder = built.folder / "variants"
    context.mvx("mvx-inspect").run(["--extract", folder, built.program], built.folder)
    variants = [Build(built.recipe, folder / str(i), 0) for i in range(count)]
    for index, variant in enumerate(variants):
        variant.program.parent.mkdir(parents=True, exist_ok=True)
        (folder / f"variant{index}").replace(variant.program)
    return variants


def serve(
    context: Context, built: Build, prefix: Sequence[str] = ()
) -> tuple[float, bytes]:
    """Has lighttpd answer a fixed load; returns its CPU seconds and its log."""

    def fill(scratch: Path) -> Path:
        (scratch / "index.html").write_bytes(PAGE)
        return scratch

    # One root for all builds, because the server's work depends on its length.
    root = sources.cached(context, "layout-root", fill)
    port = lighttpd.free_port()
    config, log = built.folder / "server.conf", built.folder / "server.log"
    config.write_text(lighttpd.CONFIG.format(root=root, port=port))
    command: harness.Command = [*prefix, built.program, "-D", "-f", config]
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stderr=errors, start_new_session=True) as server,
    ):
        try:
            connection = lighttpd.connect(server, port)
            for _ in range(REQUESTS):
                connection.request("GET", "/")
                harness.expect_same("the page", PAGE, connection.getresponse().read())
            connection.close()
        finally:
            if server.returncode is None:
                os.killpg(server.pid, signal.SIGINT)
        usage = os.wait4(server.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, log.read_bytes()


def seconds_of(context: Context, built: Build) -> float:
    if built.recipe is SERVER:
        return serve(context, built)[0]
    return sum(result.cpu_seconds for result in measure.run(context, built))


def instructions_of(context: Context, built: Build) -> float:
    prefix, pattern = measure.instruction_counter()
    # Valgrind cannot read clang's debug information.
    plain = Build(built.recipe, built.folder / "counted", 0)
    plain.program.parent.mkdir(parents=True, exist_ok=True)
    objcopy = context.llvm_bin / "llvm-objcopy"
    harness.run([objcopy, "--strip-debug", built.program, plain.program], built.folder)
    built = plain
    if built.recipe is SERVER:
        logs = [serve(context, built, prefix)[1]]
    else:
        command: harness.Command = [*prefix, built.program]
        results = built.recipe.run(context, "measure", command, built.folder)
        logs = [result.stderr for result in results]
    total = 0
    for log in logs:
        found = re.search(pattern, log)
        if not found:
            raise Failure(f"{prefix[0]} gave no count for {built.program}")
        total += int(found[1].replace(b",", b""))
    return total / 1e6


def check_outputs(context: Context, sides: list[Build]) -> None:
    first, *others = (side.recipe.output(measure.run(context, side)) for side in sides)
    for side, output in zip(sides[1:], others, strict=True):
        harness.expect_same(f"the output of {side.program}", first, output)


def report(title: str, rows: dict[str, list[float]], digits: int) -> None:
    """Each row has the ordinary build's figure, and then each variant's ratio."""
    columns = list(zip(*rows.values(), strict=True))[1:]
    lines = [
        [name, f"{row[0]:,.{digits}f}", *(f"{ratio:.3f}" for ratio in row[1:])]
        for name, row in rows.items()
    ]
    means = (f"**{measure.geometric_mean(column):.3f}**" for column in columns)
    heading = [title, "Ordinary", *(f"Variant {i}" for i in range(len(columns)))]
    print(measure.table(heading, [*lines, ["Geometric mean", "", *means]]), flush=True)


def ratios(
    context: Context, sides: list[Build], figure: Callable[[Context, Build], float]
) -> list[float]:
    work = [partial(figure, context, side) for side in sides]
    ordinary, *variants = harness.parallel(context.jobs, work)
    return [ordinary, *(variant / ordinary for variant in variants)]


def report_times(
    context: Context, programs: dict[str, list[Build]], seconds: float
) -> None:
    rows = {}
    for name, sides in programs.items():
        runs = [partial(seconds_of, context, side) for side in sides]
        ordinary, *variants = measure.interleave(runs, seconds / len(programs))
        rows[f"{name} ({len(ordinary)} rounds)"] = [
            min(ordinary),
            *(measure.median_ratio(times, ordinary) for times in variants),
        ]
    report("CPU seconds", rows, 3)


def main(context: Context, options: argparse.Namespace) -> int:
    small = context.sample(["bzip2", "zlib"], 1)
    names = list(
        dict.fromkeys(options.program or (small if context.quick else PROGRAMS))
    )
    libc = ["--libc=diet"] if options.diet else []
    suffix = "-diet" if options.diet else ""
    compilers = {
        f"ordinary{suffix}": context.mvx("clang", *libc) if libc else context.stock(),
        f"layout{options.n}{suffix}": context.mvx(
            "mvx-cc", "--diversify=layout", f"-n{options.n}", *libc
        ),
    }
    jobs = [
        partial(cached.build, context, PROGRAMS[name], cc, label)
        for name in names
        for label, cc in compilers.items()
    ]
    builds = list(harness.parallel(context.jobs, jobs))
    programs = {
        name: [ordinary, *extract(context, diverse, options.n)]
        for name, ordinary, diverse in zip(
            names, builds[::2], builds[1::2], strict=True
        )
    }
    for sides in programs.values():
        check_outputs(context, sides)

    wanted = [] if options.build_only else options.measure or MEASURES
    print(f"{measure.machine(context)}\n")
    if "time" in wanted:
        report_times(
            context, programs, options.seconds or (5 if context.quick else 200)
        )
    if "instructions" in wanted:
        rows = {k: ratios(context, v, instructions_of) for k, v in programs.items()}
        report(f"Million instructions ({measure.instruction_counter()[0][0]})", rows, 1)
    if "size" in wanted:
        rows = {
            name: ratios(context, sides, lambda c, b: measure.text_size(c, b.program))
            for name, sides in programs.items()
        }
        report("Bytes of text", rows, 0)
    print(f"{len(programs)} passed, 0 failed")
    return 0
