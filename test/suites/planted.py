"""Plants errors, and requires the variants to stop all that the sanitizer reports.

Each program is built by the stock sanitizer, and then for every number of variants
and every granularity. An error counts as stopped if the program ends with status
86 and the sanitizer's message, before its next output. The clean twins must print
what they print in the stock build.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import harness, planted_errors
from .harness import Case, Compiler, Context, Failure

ALARM = 86
GRANULARITIES = ("check", "function", "sanitizer")
STOCK_FLAGS = {"asan": "address", "msan": "memory", "ubsan": "undefined"}
MESSAGES = {
    "asan": b"ERROR: AddressSanitizer",
    "msan": b"use-of-uninitialized-value",
    "ubsan": b"runtime error:",
}
# Naming the functions in a report would take ten times as long as the run. The
# monitor does it only if it finds a symbolizer.
QUIET = {f"{name.upper()}_OPTIONS": "symbolize=0:detect_leaks=0" for name in MESSAGES}
QUIET["PATH"] = "/nonexistent"


@dataclass(frozen=True)
class Style:
    """A way to compile. The programs take turns."""

    flags: tuple[str, ...]
    profiled: bool = False


STYLES = (
    Style(("-O2",)),
    Style(("-O0",)),
    Style(("-O2", "-flto=thin", "-fuse-ld=lld")),
    Style(("-O2",), profiled=True),
    Style(("-O1", "-flto", "-fuse-ld=lld")),
    Style(("-O3", "-m32")),
)


@dataclass(frozen=True)
class Subject:
    """A generated program, and what the stock sanitizer makes of it."""

    name: str
    sanitizer: str
    arguments: tuple[str, ...]
    planted: int
    reported: dict[int, str]
    clean_output: bytes


def build(compiler: Compiler, arguments: tuple[str, ...], output: Path) -> Path:
    compiler.run([*arguments, "-w", "-o", output], output.parent)
    return output


def prepare(context: Context, sanitizer: str, number: int, errors: int) -> Subject:
    style = STYLES[number % len(STYLES)]
    flags = [flag for flag in style.flags if (sanitizer, flag) != ("msan", "-m32")]
    folder = harness.fresh_folder(context.work / "planted" / f"{sanitizer}-{number}")
    program = planted_errors.generate(sanitizer, f"{context.seed}/{number}", errors)
    for name, text in program.files().items():
        (folder / name).write_text(text)
    arguments = (*flags, *map(str, sorted(folder.glob("*.c"))))

    compiler = context.stock(
        f"-fsanitize={STOCK_FLAGS[sanitizer]}", "-fno-sanitize-recover=all", "-DSTOCK"
    )
    stock = build(compiler, arguments, folder / "stock")
    reported = {}
    for index, what in enumerate(program.errors):
        result = harness.attempt([stock, str(index)], folder, env=QUIET, cpu_limit=10)
        if MESSAGES[sanitizer] in result.stderr and result.stdout == b"before\n":
            reported[index] = what
    if not reported:
        raise Failure(f"the stock sanitizer reports none of the errors in {folder}")

    if style.profiled:
        compiler = context.mvx(
            "mvx-cc", f"--distribute={sanitizer}", "--profile-generate"
        )
        harness.run([build(compiler, arguments, folder / "training")], folder)
        arguments += (f"--profile-use={folder / 'default.mvxprof'}",)
        flags.append("with a profile")
    clean = harness.run([stock], folder, env=QUIET).stdout
    name = f"{sanitizer} program {number} ({' '.join(flags)})"
    return Subject(name, sanitizer, arguments, errors, reported, clean)


def check(context: Context, subject: Subject, mode: list[str], folder: Path) -> None:
    compiler = context.mvx("mvx-cc", f"--distribute={subject.sanitizer}", *mode)
    program = build(compiler, subject.arguments, folder / "program")
    clean = harness.run([program], folder, env=QUIET, timeout=120)
    harness.expect_same("the clean twins' output", subject.clean_output, clean.stdout)

    missed = []
    for index, what in subject.reported.items():
        result = harness.attempt([program, str(index)], folder, env=QUIET, timeout=120)
        if result.status != ALARM or result.stdout != b"before\n":
            missed.append(f"{index} ({what}): {result.ending()}, {result.stdout!r}")
        elif MESSAGES[subject.sanitizer] not in result.stderr:
            missed.append(f"{index} ({what}): no message from the sanitizer")
        elif b"before their next output" not in result.stderr:
            missed.append(f"{index} ({what}): found only after its effect")
    if missed:
        raise Failure("\n".join(f"error {line}" for line in missed))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    add = parser.add_argument
    add("--sanitizer", action="append", choices=MESSAGES, help="default: all")
    add("-n", action="append", type=harness.positive, help="default: 2, 3 and 5")
    add("--granularity", action="append", choices=GRANULARITIES, help="default: all")
    add(
        "--errors",
        type=harness.positive,
        help="for each sanitizer (default: 540; 12 with --quick)",
    )
    options = parser.parse_args()
    context = harness.make_context(options)

    sanitizers = list(dict.fromkeys(options.sanitizer or MESSAGES))
    programs = 1 if context.quick else len(STYLES)
    errors = -(-(options.errors or (12 if context.quick else 540)) // programs)
    jobs = [
        partial(prepare, context, sanitizer, context.seed - 1 + number, errors)
        for number in range(programs)
        for sanitizer in sanitizers
    ]
    subjects = list(harness.parallel(context.jobs, jobs))
    planted, reported = Counter[str](), Counter[str]()
    for subject in subjects:
        planted[subject.sanitizer] += subject.planted
        reported[subject.sanitizer] += len(subject.reported)
    for name in sanitizers:
        print(f"{name}: {planted[name]} errors, {reported[name]} reported by stock")

    modes = [
        [f"-n{count}", f"--granularity={unit}"]
        for count in options.n or (2, 3, 5)
        for unit in options.granularity or GRANULARITIES
    ]
    cases = []
    for turn, subject in enumerate(subjects):
        # The sample walks along the diagonal of the table of modes.
        sample = [modes[(context.seed - 1 + 4 * turn) % len(modes)]]
        cases += [
            Case(f"{subject.name} {' '.join(m)}", partial(check, context, subject, m))
            for m in (sample if context.quick else modes)
        ]
    return harness.run_cases(context, "planted", cases)
