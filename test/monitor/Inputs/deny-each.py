"""deny-each.py CONFINE PROGRAM NATIVE CALLS...

Denies one call after another, with an error and with a kill. Unless NATIVE
needs the call too, PROGRAM must do without it, or name it and exit with 125.
CALLS are the kernel's `#define __NR_name number` lines.
"""

import re
import subprocess
import sys

# The monitor needs clone to try the others. A static glibc calls readlink or
# readlinkat before main, and spins or crashes without the rest.
UNTESTABLE = {"clone", "readlink", "readlinkat", "exit", "exit_group", "rt_sigreturn"}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    return done.returncode, done.stdout, done.stderr


def main():
    confine, program, native, calls = sys.argv[1:]
    with open(calls) as lines:
        numbers = dict(re.findall(r"#define __NR_(\w+) (\d+)", lines.read()))
    usual = run(native)
    assert usual == (0, "done\n", ""), usual

    refused, wrong = set(), []
    for name, number in numbers.items():
        for action in () if name in UNTESTABLE else ("kill", "eperm"):
            status, output, error = got = run(confine, action, number, program)
            if got == usual:
                break
            if status == 125 and not output and re.search(rf"\b{name}\b", error):
                refused.add(name)
            elif run(confine, action, number, native) == usual:
                wrong.append((action, name, got))
    assert not wrong, wrong
    print("refused:", *sorted(refused))


main()
