"""What shared mappings cost: processor time and memory against native."""

import argparse
import contextlib
import ctypes
import os
import statistics
import subprocess
from functools import partial
from pathlib import Path

from suites import harness
from suites.harness import Context, Failure

from . import measure

PR_SET_CHILD_SUBREAPER = 36
WORK = {
    "Fill a file of 100 MB": ("fill", "100"),
    "20,000 stores, a call after each: all over 100 MB": ("scatter", "20000"),
    "The same in one page": ("beside", "0"),
    "The same, after making 1,000 other mappings": ("beside", "1000"),
    "20,000 atomic increments": ("count", "20000"),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=10, help="for each row")


def cpu_seconds(command: harness.Command, megabytes: list[int]) -> float:
    """That of all its processes. Notes the peak memory of the largest."""
    child = subprocess.Popen(command)
    total, peak = 0.0, 0
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status, usage = os.wait4(-1, 0)
            total += usage.ru_utime + usage.ru_stime
            peak = max(peak, usage.ru_maxrss >> 10)
            if pid == child.pid:
                child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise Failure(f"{command[0]} ended with {child.returncode}")
    megabytes.append(peak)
    return total


def compare(programs: list[Path], work: tuple[str, str], seconds: float) -> list[str]:
    peaks: list[list[int]] = [[] for _ in programs]
    native, ours = measure.interleave(
        [
            partial(cpu_seconds, [program, *work], peak)
            for program, peak in zip(programs, peaks, strict=True)
        ],
        seconds,
    )
    return [
        *(f"{1000 * statistics.median(times):,.0f}" for times in (native, ours)),
        f"{measure.median_ratio(ours, native):,.1f}",
        str(max(peaks[1])),
    ]


def main(context: Context, options: argparse.Namespace) -> int:
    folder = harness.fresh_folder(context.work / "bench" / "shared")
    programs = [folder / "native", folder / "monitored"]
    compilers = [context.stock(), context.mvx("mvx-cc", "--diversify=layout")]
    for program, compiler in zip(programs, compilers, strict=True):
        compiler.run(["-O2", measure.INPUTS / "shared-work.c", "-o", program], folder)
    # The monitor is no child of the program, but its time counts.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    rows = [
        [name, *compare(programs, work, options.seconds)] for name, work in WORK.items()
    ]
    print(measure.machine(context) + "\n")
    print(measure.table(["Work", "Native, ms", "Monitored, ms", "Ratio", "MB"], rows))
    return 0
