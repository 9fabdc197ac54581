"""Judges a deal by the machine code alone.

shares.py write FOLDER             writes a program with one check on each line
shares.py compare STOCK VARIANT... compares the lines that call a report
"""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

FUNCTIONS = 12
STATEMENTS = 5
REPORT = re.compile(r"\tcall.*<(__asan_report_|__ubsan_handle_|__msan_warning)")


def write(folder):
    for file in "ab":
        lines = ["void use(int);"]
        for f in range(FUNCTIONS):
            # Both files have a static function of each name.
            lines.append(f"static void f{f}(int *p, int n) {{")
            lines.append("  while (n--) {" if f % 2 else "  {")
            lines += [f"    use(p[{i}] + {f + 1});" for i in range(STATEMENTS)]
            lines.append("  }\n}")
        names = ", ".join(f"f{f}" for f in range(FUNCTIONS))
        lines.append(f"void (*volatile {file}[])(int *, int) = {{{names}}};")
        (folder / f"{file}.c").write_text("\n".join(lines) + "\n")
    (folder / "main.c").write_text(
        "extern void (*volatile a[])(int *, int), (*volatile b[])(int *, int);\n"
        "volatile int sink;\n"
        "__attribute__((noinline, weak)) void use(int x) { sink = x; }\n"
        f"int data[{STATEMENTS}];\n"
        "int main(void) {\n"
        f"  for (int i = 0; i < {FUNCTIONS}; ++i) a[i](data, 9), b[i](data, 9);\n"
        "}\n"
    )


def checks_in(program):
    """The source line and the report of each check in a.c and b.c."""
    symbols = subprocess.check_output(["llvm-nm", "-j", program], text=True)
    wanted = ",".join(set(re.findall(r"^f\d+\b.*", symbols, re.MULTILINE)))
    command = ["llvm-objdump", "-l", f"--disassemble-symbols={wanted}", program]
    checks, place = [], None
    for line in subprocess.check_output(command, text=True).splitlines():
        if found := re.match(r"; .*/(\w\.c:\d+)", line):
            place = found[1]
        elif REPORT.search(line):
            checks.append((place, line.split("<")[1]))
    return checks


def compare(stock, variants):
    whole = checks_in(stock)
    shares = [checks_in(variant) for variant in variants]
    print(len(whole), [len(share) for share in shares])
    assert len(whole) >= 2 * FUNCTIONS * STATEMENTS
    assert sum(map(Counter, shares), Counter()) == Counter(whole)
    for share in shares:
        assert abs(len(share) / len(whole) - 1 / len(shares)) < 0.1


if sys.argv[1] == "write":
    write(Path(sys.argv[2]))
else:
    compare(sys.argv[2], sys.argv[3:])
