"""Runs victim.c with each error, aimed at variant 0: alone, then monitored."""

import itertools
import subprocess
import sys

program, alone = sys.argv[1], sys.argv[1] + ".variants/variant0"


def run(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, timeout=60)


run("mvx-inspect", "--extract", program + ".variants", program).check_returncode()
table = [line.split() for line in run("llvm-nm", alone).stdout.decode().splitlines()]
address = {row[2]: int(row[0], 16) for row in table if len(row) == 3}
headers = run("llvm-readelf", "-l", alone).stdout.decode().splitlines()
base = next(int(line.split()[2], 16) for line in headers if "LOAD" in line)

for what in ("code", "data"):
    at = [address[f"{what}{number}"] for number in range(12)]
    meant, reached = next(
        (a, b)
        for a, b in itertools.permutations(range(12), 2)
        if at[a] >> 8 == at[b] >> 8
    )
    sound = run(program, "none", what, meant, 0)
    assert (sound.returncode, sound.stdout) == (0, b"before\n%d\n" % (1000 + meant))

    for kind, value in [
        ("whole", at[reached] - base),
        ("byte", at[reached] & 255),
        ("offset", at[reached] - at[meant]),
        ("print", 0),
    ]:
        silent = run(alone, kind, what, meant, value)
        shown = b"0x" if kind == "print" else b"%d\n" % (1000 + reached)
        assert silent.returncode == 0 and not silent.stderr, silent
        assert silent.stdout.startswith(b"before\n" + shown), silent
        stopped = run(program, kind, what, meant, value)
        assert (stopped.returncode, stopped.stdout) == (86, b"before\n"), stopped
        assert b"mvx: alarm" in stopped.stderr, stopped
