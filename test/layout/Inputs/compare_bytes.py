"""Runs shifted.c, and compares the bytes that its variants have noted."""

import json
import os
import subprocess
import sys
from pathlib import Path

program = sys.argv[1]
extract = ["mvx-inspect", "--json", "--extract", "variants", program]
regions = json.loads(subprocess.check_output(extract))["layout"]["regions"]


def tracer(pid):
    try:
        return Path(f"/proc/{pid}/status").read_text().split("TracerPid:")[1].split()[0]
    except OSError:
        return None


def noted(pid, count):
    image = f"/memfd:{Path(program).resolve()} (deleted)"
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    start = int(next(m for m in mappings if m.endswith(image)).split("-")[0], 16)
    name = Path(f"/proc/{pid}/comm").read_text().strip()
    variant = f"variants/variant{name.partition(':')[2] or 0}"
    table = subprocess.check_output(["llvm-nm", variant], text=True)
    line = next(line for line in table.splitlines() if line.endswith(" LowBytes"))
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(int(line.split()[0], 16) + (0 if regions[0]["fixed"] else start))
        return memory.read(count)


with subprocess.Popen([program], stdin=-1, stdout=-1) as child:
    count = int(child.stdout.readline())
    monitor = tracer(child.pid)
    pids = [p for p in os.listdir("/proc") if p.isdigit() and tracer(p) == monitor]
    variants = [noted(pid, count) for pid in pids]
    child.stdin.close()
    assert child.wait() == 0

assert len(variants) == len(regions) and count > 20
for index, values in enumerate(zip(*variants, strict=True)):
    assert len(set(values)) == len(values), (index, values)
