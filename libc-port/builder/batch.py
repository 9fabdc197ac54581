"""Compiles many C files in one compiler process.

    batch.py --depfile=FILE A.o B.o ... -- COMPILER FLAGS...

Starting clang costs several times more than compiling a typical file of a C
library. Its driver starts a process for each file, but the compiler proper
(`clang -cc1`) takes any number and writes A.o next to A.c. Each file is still
a translation unit and an archive member of its own, so a program can define
any function of the library without a clash.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

# Options of the driver's cc1 line that name the one input or its output.
PER_FILE_OPTIONS = ("-o", "-main-file-name")


def frontend_command(compiler: list[str], source: str) -> list[str]:
    """What the driver would run for a file, without that file's names."""
    plan = subprocess.run(
        [*compiler, "-###", "-c", source], check=False, capture_output=True, text=True
    ).stderr
    jobs = [shlex.split(line) for line in plan.splitlines() if '"-cc1"' in line]
    if len(jobs) != 1:
        sys.exit(f"libc-port: error: expected one compile job, but got:\n{plan}")
    words = jobs[0]
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if word not in (*PER_FILE_OPTIONS, source, "-disable-free")
        and previous not in PER_FILE_OPTIONS
    ]


def main() -> int:
    split = sys.argv.index("--")
    parser = argparse.ArgumentParser()
    parser.add_argument("--depfile", type=Path, required=True)
    parser.add_argument("objects", type=Path, nargs="+")
    args = parser.parse_args(sys.argv[1:split])

    sources = [str(obj.with_suffix(".c")) for obj in args.objects]
    command = frontend_command(sys.argv[split + 1 :], sources[0])
    # Unlike a dependency file, this list is appended to for each input.
    args.depfile.write_text("")
    command += ["-sys-header-deps", "-header-include-file", str(args.depfile)]
    if subprocess.call([*command, *sources]) != 0:
        return 1
    lines = args.depfile.read_text().splitlines()
    included = {line.replace(" ", "\\ ") for line in lines}
    args.depfile.write_text(f"{args.objects[0]}: {' '.join(sorted(included))}\n")
    return 0


sys.exit(main())
