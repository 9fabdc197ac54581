"""each-case.py COMMAND...: runs the cases of a program that uses cases.h.

Standard input and output are one socket, on which some input waits. An error must
be an alarm that leaves the input there and sends nothing. Its twin must pass.
"""

import re
import shutil
import socket
import subprocess
import sys

INPUT = b"input" * 20
# Without a PATH, the monitor finds no symbolizer, which would take most of the time.
COMMAND = ["env", "PATH=/nonexistent", shutil.which(sys.argv[1]) or "", *sys.argv[2:]]


def waiting(end: socket.socket) -> bytes:
    try:
        return end.recv(1 << 16, socket.MSG_DONTWAIT)
    except BlockingIOError:
        return b""


def run(*arguments: str) -> tuple[int, str, bytes, bytes]:
    """Returns the status, the messages, the output, and the input that is left."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(INPUT)
        result = subprocess.run(
            [*COMMAND, *arguments],
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=subprocess.PIPE,
            errors="replace",
            timeout=300,
            check=False,
        )
        return result.returncode, result.stderr, waiting(ours), waiting(theirs)


def passes(line: str, report: str) -> bool:
    status, text, output, left = run(line, "bad")
    if (
        (status, output, left) != (86, b"", INPUT)
        or not re.search(report, text, re.DOTALL)
        or not re.search("SUMMARY: .*before their next output", text, re.DOTALL)
        or not text.startswith("mvx: alarm: a sanitizer found an error")
    ):
        print(f"line {line}: status {status}, sent {output!r}, left {left!r}\n{text}")
        return False
    status, text, _, _ = run(line, "good")
    if status or "mvx:" in text:
        print(f"the twin of line {line}: status {status}\n{text}")
        return False
    return True


cases = [entry.split(" ", 1) for entry in run()[2].decode().splitlines()]
failed = [line for line, report in cases if not passes(line, report)]
sys.exit(0 if cases and not failed else 1)
