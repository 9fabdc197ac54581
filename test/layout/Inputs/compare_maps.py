"""Runs busy.c twice, and compares the memory maps of its variants."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

program = sys.argv[1]
report = json.loads(subprocess.check_output(["mvx-inspect", "--json", program]))
regions = report["layout"]["regions"]


def inside(start, end, ranges):
    """Whether the ranges cover these addresses."""
    for each in sorted(ranges, key=lambda each: int(each["start"], 16)):
        if int(each["start"], 16) <= start < int(each["end"], 16):
            start = int(each["end"], 16)
    return start >= end


def tracer(pid):
    try:
        return Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0]
    except OSError:
        return None


def is_lane(row):
    """The leader keeps helpers' addresses inaccessible, wherever they are."""
    start, end = (int(x, 16) for x in row[0].split("-"))
    return row[1] == "---p" and start >> 40 == 0x55 and end - start == (4 << 20) + 4096


def snapshot():
    """For each variant, the mappings of its processes."""
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "argument"], stdin=pipe, stdout=pipe) as child:
        assert child.stdout.readline() == b"ready\n"
        monitor = tracer(child.pid)
        assert monitor != "0"
        words = Path(f"/proc/{child.pid}/cmdline").read_text()
        assert words == f"{program}\0argument\0", words
        texts = [
            Path(f"/proc/{pid}/maps").read_text()
            for pid in os.listdir("/proc")
            if pid.isdigit() and tracer(pid) == monitor
        ]
        child.stdin.close()
        assert child.wait() == 0
    assert len(texts) == 2 * len(regions)

    variants = [[] for _ in regions]
    for text in texts:
        rows = [line.split() for line in text.splitlines() if "[vsyscall]" not in line]
        rows = [row for row in rows if not is_lane(row)]
        maps = [(*(int(x, 16) for x in row[0].split("-")), row[-1]) for row in rows]
        stack = next(each for each in maps if each[2] == "[stack]")
        (index,) = (
            i for i, own in enumerate(regions) if inside(*stack[:2], own["territory"])
        )
        own = regions[index]
        for start, end, name in maps:
            assert inside(start, end, own["territory"] + own["common"]), (index, text)
            if not any(
                int(each["start"], 16) < end and start < int(each["end"], 16)
                for each in own["common"]
            ):
                variants[index].append((start, end, name))
    return variants


first, second = snapshot(), snapshot()
for ours, theirs in itertools.combinations(first, 2):
    assert ours and theirs
    for a, b in itertools.product(ours, theirs):
        assert a[1] <= b[0] or b[1] <= a[0], (a, b)
for name in ("[stack]", "[vdso]", "[heap]"):
    runs = [
        [m for maps in run for m in maps if m[2] == name] for run in (first, second)
    ]
    assert runs[0] != runs[1] or (name == "[heap]" and report["distribute"]), name
