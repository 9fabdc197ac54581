"""GCC's c-torture and g++.dg/eh tests: what passes with stock clang must pass upward."""

import argparse
import fnmatch
import re
from functools import partial
from pathlib import Path

from . import flags, harness, sources
from .harness import Case, Compiler, Context, Failure, Skip

# The suite is written in the C of its day, which clang now rejects by default.
COMMON = (
    "-w",
    "-Wno-implicit-int",
    "-Wno-implicit-function-declaration",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-return-mismatch",
)

# Of the options that a program asks for, those that change what it means.
MEANINGFUL = re.compile(
    r"-std=[\w+]+|-fwrapv|-fgnu89-inline|-finstrument-functions|-fcommon"
    r"|-fnon-call-exceptions|-fomit-frame-pointer|-fpermissive|-fPIC"
    r"|-fno-(?:strict-\w+|builtin[\w-]*|inline\b|common)"
)

EXCEPTIONS = Path(__file__).with_name("torture-exceptions.txt")


def read_exceptions() -> dict[str, str]:
    lines = EXCEPTIONS.read_text().splitlines()
    rows = (line.split(maxsplit=1) for line in lines if line and line[0] != "#")
    return {name: reason for name, reason in rows}


def requested_options(source: Path) -> list[str]:
    text = source.read_text(errors="replace")
    requests = re.findall(r'dg-(?:additional-)?options\s+\{?\s*"([^"]*)"', text)
    if re.search(r"c\+\+(14_down|98_only)", text):
        requests.insert(0, "-std=gnu++14")
    return MEANINGFUL.findall(" ".join(requests))


def files_of(source: Path) -> list[Path]:
    text = source.read_text(errors="replace")
    more = re.findall(r'dg-additional-sources\s+"?([^"}]*)', text)
    return [source, *(source.with_name(name) for name in " ".join(more).split())]


def programs(tests: Path) -> dict[str, Path]:
    torture = tests / "gcc.c-torture/execute"
    found = {
        str(file.relative_to(torture).with_suffix("")): file
        for file in sorted(torture.glob("*.c")) + sorted(torture.glob("ieee/*.c"))
    }
    for file in sorted(tests.glob("g++.dg/eh/*.C")):
        if re.search(r"dg-do\s+run", file.read_text(errors="replace")):
            found[f"eh/{file.stem}"] = file
    return found


def check(
    context: Context,
    source: Path,
    words: tuple[str, ...],
    library: str,
    exception: str | None,
    folder: Path,
) -> None:
    def passes(compiler: Compiler, name: str) -> None:
        options = [*words, *COMMON, *requested_options(source)]
        if source.suffix == ".C":
            compiler = compiler.for_cxx()
        compiler.run([*options, *files_of(source), "-o", name, "-lm"], folder)
        harness.run([folder / name], folder, cpu_limit=20, timeout=300)

    try:
        passes(context.upward(f"--libc={library}"), "upward")
    except Failure as failure:
        # Most programs pass, so the baseline is built only for those that do not.
        try:
            passes(context.stock(), "stock")
        except Failure:
            raise Skip("fails with stock clang on glibc") from None
        if exception:
            raise Skip(f"exception: {exception}") from None
        raise failure from None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    harness.add_options(parser)
    flags.add_option(parser)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="only these: 'va-arg-*'")
    add("-m", dest="sizes", action="append", choices=["64", "32"], help="word size")
    add(
        "-O",
        dest="levels",
        action="append",
        choices=list("0123sz"),
        help="optimisation level (default: 0 and 2)",
    )
    options = parser.parse_args()
    context = harness.make_context(options)

    suite = sources.gcc_tests(context)
    files = programs(suite)
    for pattern in options.patterns:
        if not fnmatch.filter(files, pattern.removesuffix(".c")):
            raise Failure(f"no program in {suite} matches {pattern}")
    patterns = [pattern.removesuffix(".c") for pattern in options.patterns] or ["*"]
    exceptions = read_exceptions()
    cases = [
        Case(
            f"{name} -m{size} -O{level} {library}",
            partial(
                check,
                context,
                file,
                (f"-m{size}", f"-O{level}"),
                library,
                exceptions.get(name),
            ),
        )
        for name, file in files.items()
        if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
        for library in options.libc or flags.LIBRARIES
        for size in options.sizes or ["64", "32"]
        if (size == "64" if library == "system" else file.suffix == ".c")
        for level in options.levels or ["0", "2"]
    ]
    return harness.run_cases(context, "torture", context.sample(cases, 48))
