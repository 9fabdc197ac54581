"""Counts a sanitized program's instructions without hardware counters.

Valgrind cannot run ASan, whose shadow memory covers Valgrind's own. So a build
keeps its assembly text, and a twin is made from that text with a counter in each
basic block. It counts the program's own code, with all inline checks, and neither
the C library nor the sanitizer's runtime. x86-64 and one thread only.
"""

import re
from pathlib import Path

from suites import harness
from suites.harness import Context, Failure

from . import measure

# The compiler flags of a build that can have a twin.
FLAGS = ("-fno-integrated-as", f"-B{measure.INPUTS / 'keep-assembly'}")

# Leaves the flags, the registers and the red zone as they are.
ADD = """\
\tmovq %rax, bench_saved(%rip)
\tmovq bench_count(%rip), %rax
\tleaq {}(%rax), %rax
\tmovq %rax, bench_count(%rip)
\tmovq bench_saved(%rip), %rax"""

REPORTER = r"""
#include <stdio.h>
unsigned long bench_count, bench_saved;
__attribute__((destructor)) static void report(void) {
  dprintf(2, "instructions: %lu\n", bench_count);
}
"""


def add_counters(assembly: str) -> str:
    lines: list[str] = []
    start = size = 0
    for line in assembly.split("\n"):
        is_instruction = re.match(r"\t[a-z]", line)
        if is_instruction:
            if size == 0:
                start = len(lines)
                lines.append("")
            size += 1
        lines.append(line)
        ends_block = re.match(r"\t(j|ret|call|ud)|(?!\.Ltmp)[\w.$]+:", line)
        if size and ends_block:
            lines[start] = ADD.format(size)
            size = 0
    return "\n".join(lines) + "\n"


def make_twin(context: Context, program: Path, link_flags: list[str]) -> Path:
    """Returns a program that prints its count at exit."""
    twin = program.with_name(f"{program.name}-counting")
    if twin.exists():
        return twin
    folder = harness.fresh_folder(program.with_name(f"{program.name}-assembly"))
    objcopy = context.llvm_bin / "llvm-objcopy"
    dump = "--dump-section=.bench.assembly=text"
    harness.run([objcopy, dump, program, "/dev/null"], folder)
    # A null byte ends each file, but comments on debug information have some too.
    joined = (folder / "text").read_bytes().decode("latin-1")
    texts = joined.removesuffix("\0").split("\n\0")
    for index, text in enumerate(texts):
        (folder / f"{index}.s").write_bytes(add_counters(text).encode("latin-1"))
    (folder / "reporter.c").write_text(REPORTER)
    context.stock().run(["-c", "reporter.c"], folder)
    inputs = [*sorted(folder.glob("*.s")), folder / "reporter.o"]
    context.stock(*link_flags).run([*inputs, "-lm", "-o", "twin"], folder)
    (folder / "twin").replace(twin)
    harness.fresh_folder(folder).rmdir()
    return twin


def count_of(result: harness.Result) -> int:
    found = re.search(rb"^instructions: (\d+)$", result.stderr, re.MULTILINE)
    if not found:
        raise Failure("a counting twin printed no count")
    return int(found[1])
