"""What every suite shares: options, compilers, running commands and reporting.

A suite is a list of named cases. A case returns when it passes, and raises
Failure or Skip. It works in a folder of its own, which is kept if it fails.
"""

import argparse
import contextlib
import os
import random
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeVar

ROOT = Path(__file__).resolve().parents[2]
INPUTS = Path(__file__).resolve().parent / "inputs"

T = TypeVar("T")
Command = Sequence[str | Path]


class Failure(Exception):
    """A case failed, or something that the whole suite needs is missing."""


class Skip(Exception):
    """A case says nothing about mvx, for the reason given."""


@dataclass(frozen=True)
class Result:
    """How a command ended. A negative status is a fatal signal."""

    status: int
    stdout: bytes
    stderr: bytes
    seconds: float
    cpu_seconds: float

    def ending(self) -> str:
        if self.status < 0:
            return f"killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exit status {self.status}"


_running: set[int] = set()


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def attempt(
    command: Command,
    cwd: Path,
    *,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
    cpu_limit: int | None = None,
    timeout: float = 3600,
) -> Result:
    """Runs a command to its end, whatever its status.

    `env` adds to the environment. Prefer `cpu_limit` to `timeout`: a busy machine
    does not change what it allows.
    """
    with (
        open(stdin or os.devnull, "rb") as source,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        start = time.perf_counter()
        try:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, **(env or {})},
                stdin=source,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        except OSError as error:
            raise Failure(f"cannot run {command[0]}: {error.strerror}") from error
        _running.add(child.pid)
        if cpu_limit:
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (cpu_limit, cpu_limit + 1))
        watchdog = threading.Timer(timeout, _kill_group, [child.pid])
        watchdog.daemon = True
        watchdog.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        watchdog.cancel()
        _running.discard(child.pid)
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Result(child.returncode, out.read(), err.read(), seconds, cpu_seconds)


def run(
    command: Command,
    cwd: Path,
    *,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
    cpu_limit: int | None = None,
    timeout: float = 3600,
) -> Result:
    """Like attempt(), for a command that must succeed."""
    result = attempt(
        command, cwd, env=env, stdin=stdin, cpu_limit=cpu_limit, timeout=timeout
    )
    if result.status != 0:
        lines = (result.stderr or result.stdout).decode(errors="replace").splitlines()
        heading = f"{shlex.join(map(str, command))}: {result.ending()}"
        raise Failure("\n".join([heading, *(line[:300] for line in lines[-12:])]))
    return result


def start(
    command: Command, cwd: Path, output: BinaryIO | int
) -> "subprocess.Popen[bytes]":
    """Runs a command in the background, until finish() or the suite's end."""
    child = subprocess.Popen(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )
    _running.add(child.pid)
    return child


def finish(child: "subprocess.Popen[bytes]") -> None:
    _kill_group(child.pid)
    child.wait()
    _running.discard(child.pid)


def expect_same(what: str, expected: bytes, actual: bytes) -> None:
    """Fails with the first line in which two outputs differ."""
    if expected == actual:
        return
    wanted, got = ([*text.split(b"\n"), b"(the end)"] for text in (expected, actual))
    index = next(
        (i for i, (a, b) in enumerate(zip(wanted, got, strict=False)) if a != b), 0
    )
    raise Failure(
        f"{what} differs in line {index + 1}\n"
        f"expected {wanted[index][:200]!r}\n"
        f"     got {got[index][:200]!r}"
    )


@dataclass(frozen=True)
class Compiler:
    """A value for CC, and the environment in which it means what it should."""

    command: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return shlex.join(self.command)

    def plus(self, *flags: str) -> "Compiler":
        return Compiler((*self.command, *flags), self.env)

    def for_cxx(self) -> "Compiler":
        name = re.sub(r"clang$", "clang++", self.command[0])
        return Compiler(
            (name.replace("mvx-cc", "mvx-c++"), *self.command[1:]), self.env
        )

    def run(self, arguments: Command, cwd: Path) -> Result:
        return run([*self.command, *arguments], cwd, env=self.env)


@dataclass(frozen=True)
class Context:
    """The build under test, and the options that all suites take."""

    build: Path
    work: Path
    llvm_bin: Path
    jobs: int
    quick: bool
    seed: int

    def stock(self, *flags: str) -> Compiler:
        """The distribution's clang, on glibc."""
        return Compiler((str(self.llvm_bin / "clang"), *flags))

    def mvx(self, *command: str) -> Compiler:
        """One of our commands. `clang` is ours here, as it is for users."""
        folders = [self.build / "lib/mvx/bin", self.build / "bin"]
        if not any((folder / command[0]).exists() for folder in folders):
            raise Failure(f"{self.build} has no {command[0]}; run tools/quickstart")
        path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
        return Compiler(command, {"PATH": path})

    def upward(self, *flags: str) -> Compiler:
        return self.mvx("clang", "-mreverse-stack", *flags)

    def sample(self, items: Sequence[T], count: int) -> list[T]:
        """All items; or, in a quick run, `count` of them chosen by the seed."""
        if not self.quick or len(items) <= count:
            return list(items)
        chosen = random.Random(self.seed).sample(range(len(items)), count)
        return [items[index] for index in sorted(chosen)]


def positive(text: str) -> int:
    """An argparse type."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build", help="the build tree to test")
    add("--work", type=Path, help="for sources and results (default: BUILD/suites)")
    add(
        "-j",
        "--jobs",
        type=positive,
        default=len(os.sched_getaffinity(0)),
        help="jobs at once (default: one for each core)",
    )
    add("--quick", action="store_true", help="run a small sample")
    add("--seed", type=int, default=1, help="chooses samples and generated programs")


def make_context(options: argparse.Namespace) -> Context:
    build = options.build.resolve()
    cache = build / "CMakeCache.txt"
    text = cache.read_text() if cache.exists() else ""
    found = re.search(r"^MVX_LLVM_CONFIG:\w+=(.+)$", text, re.MULTILINE)
    if not found:
        raise Failure(f"{build} is not a build of mvx; run tools/quickstart")
    llvm_bin = Path(run([found[1], "--bindir"], build).stdout.decode().strip())
    work = (options.work or build / "suites").resolve()
    work.mkdir(parents=True, exist_ok=True)
    return Context(build, work, llvm_bin, options.jobs, options.quick, options.seed)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require(program: str, package: str) -> None:
    if not shutil.which(program):
        raise Failure(f"{program} is missing; install the package {package}")


def fresh_folder(path: Path) -> Path:
    if path.exists():
        shutil.rmtree(path)
    path.mkdir(parents=True)
    return path


def parallel(jobs: int, work: Sequence[Callable[[], T]]) -> Iterator[T]:
    """The results of all functions, in order."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(lambda function: function(), work)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class Case:
    name: str
    body: Callable[[Path], None]


def run_cases(context: Context, suite: str, cases: Sequence[Case]) -> int:
    """Runs the cases, prints the report and returns the suite's exit status."""

    def prepare(case: Case) -> Callable[[], Failure | Skip | None]:
        def outcome() -> Failure | Skip | None:
            name = re.sub(r"[^\w.]+", "-", case.name)
            folder = fresh_folder(context.work / suite / name)
            skip = None
            try:
                case.body(folder)
            except Failure as failure:
                return Failure(f"{failure}\nits files are in {folder}")
            except Skip as reason:
                skip = reason
            shutil.rmtree(folder)
            return skip

        return outcome

    passed = failed = skipped = 0
    outcomes = parallel(context.jobs, [prepare(case) for case in cases])
    for done, (case, outcome) in enumerate(zip(cases, outcomes, strict=True), 1):
        if isinstance(outcome, Failure):
            failed += 1
            print(f"FAIL {case.name}\n{outcome}".replace("\n", "\n    "))
        elif isinstance(outcome, Skip):
            skipped += 1
            print(f"skip {case.name}: {outcome}")
        else:
            passed += 1
            if len(cases) <= 50:
                print(f"pass {case.name}")
        if done % 100 == 0:
            print(f"({done} of {len(cases)})")
        sys.stdout.flush()
    if skipped:
        print(f"{skipped} skipped")
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


def main(body: Callable[[], int]) -> None:
    """Runs a command's body, exits with its status and leaves no process behind."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = body()
    except Failure as failure:
        print(f"{Path(sys.argv[0]).name}: error: {failure}", file=sys.stderr)
        status = 2
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    for pid in list(_running):
        _kill_group(pid)
    sys.stdout.flush()
    # An ordinary exit would wait for the worker threads to finish their cases.
    os._exit(status)
