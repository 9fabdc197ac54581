"""compiler-rt's tests of ASan's allocator and interceptors: no error may be lost.

Each test's RUN lines are run with stock ASan and with two variants. Wherever the
stock build reports an error, the variants must report the same kind.
"""

import argparse
import re
import shlex
from functools import partial
from pathlib import Path

from . import harness, sources
from .harness import Case, Compiler, Context, Failure, Skip

TOPICS = re.compile(
    r"alloc|free|delete|new[_-]|heap|quarantine|redzone|^str|^mem|wcs|bcmp|printf"
    r"|use-after|uaf|contiguous_container|deep_thread|large_func|poison|debug_"
)
# These test the sanitizer's limits and not a program. debug_stacks prints addresses
# of code, which is an alarm before its error.
LEFT_OUT = re.compile(
    r"rss_limit|oom_test|release_to_os|profile|mmap_limit|debug_stacks"
)

# Stands for %run. It notes the kind of error that each run ends with.
RUNNER = r"""
timeout 60 "$@" >run.out 2>&1
status=$?
kind=$(grep -aoEm1 'ERROR: AddressSanitizer: [A-Za-z_-]*( [a-z-]*free)?' run.out)
echo "$kind" >>errors
exit $status
"""
HELPERS = {"run": RUNNER, "not": '! "$@"', "FileCheck": "cat >/dev/null"}


def commands(source: Path, compiler: Compiler, folder: Path) -> str:
    text = re.sub(r"\\\n\s*//\s*RUN:", " ", source.read_text(errors="replace"))
    names = {
        "%clangxx_asan": str(compiler.for_cxx()),
        "%clang_asan": str(compiler),
        "%env_asan_opts=": "env ASAN_OPTIONS=$ASAN_OPTIONS:",
        "%run": str(folder / "run"),
        "%s": shlex.quote(str(source)),
        "%S": shlex.quote(str(source.parent)),
        "%t": str(folder / "t"),
    }
    lines = re.findall(r"RUN:(.*)", text)
    script = "\n".join(lines)
    for name, value in names.items():
        script = script.replace(name, value)
    return f"PATH={shlex.quote(str(folder))}:$PATH\n{script}\n"


def errors_of(source: Path, compiler: Compiler, folder: Path) -> list[str]:
    folder.mkdir()
    for name, text in HELPERS.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)
    (folder / "errors").touch()
    (folder / "script").write_text(commands(source, compiler, folder))
    env = {**compiler.env, "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
    harness.attempt(["bash", "script"], folder, env=env, timeout=900)
    return (folder / "errors").read_text().splitlines()


def check(context: Context, source: Path, folder: Path) -> None:
    stock = errors_of(
        source, context.stock("-fsanitize=address", "-w"), folder / "stock"
    )
    if not any(stock):
        raise Skip("stock ASan reports no error")
    compiler = context.mvx("mvx-cc", "--distribute=asan", "-w")
    ours = errors_of(source, compiler, folder / "mvx") + [""] * len(stock)
    lost = [
        f"run {number}: {expected}, but {found or 'no report'}"
        for number, (expected, found) in enumerate(zip(stock, ours, strict=False), 1)
        if expected and expected != found
    ]
    if lost:
        raise Failure("\n".join(lost))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    harness.add_options(parser)
    parser.add_argument("patterns", nargs="*", metavar="PATTERN", help="only these")
    options = parser.parse_args()
    context = harness.make_context(options)
    suite = sources.asan_tests(context)
    cases = [
        Case(str(file.relative_to(suite)), partial(check, context, file))
        for folder in (suite, suite / "Posix", suite / "Linux")
        for file in sorted(folder.glob("*.c*"))
        if TOPICS.search(file.stem) and not LEFT_OUT.search(file.stem)
        if any(map(file.match, options.patterns or ["*"]))
    ]
    return harness.run_cases(context, "asan-tests", context.sample(cases, 6))
