#!/usr/bin/env python3
"""relay.py FAULT TRIGGER COMMAND...: stands between mvx-run --remote and a command.

The fault strikes the first frame after the file TRIGGER exists. With "to-" in
front, it strikes one on its way to the deputy. "version" changes the greeting.
For "delay", TRIGGER is the seconds by which all that the deputy sends is late.
"""

import contextlib
import io
import os
import queue
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

HEADER = 16


def send(sink: IO[bytes], data: bytes) -> None:
    sink.write(data)
    sink.flush()


def copy(source: IO[bytes], sink: IO[bytes]) -> None:
    while data := os.read(source.fileno(), 1 << 20):
        send(sink, data)


def delay(source: IO[bytes], sink: IO[bytes], seconds: float) -> None:
    held: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def take() -> None:
        while data := os.read(source.fileno(), 1 << 20):
            held.put((time.monotonic() + seconds, data))
        held.put((0, b""))

    threading.Thread(target=take, daemon=True).start()
    while (item := held.get())[1]:
        time.sleep(max(item[0] - time.monotonic(), 0))
        send(sink, item[1])


def spoil(source: IO[bytes], sink: IO[bytes], fault: str, trigger: Path) -> None:
    while header := source.read(HEADER):
        frame = header + source.read(struct.unpack_from("<I", header)[0])
        if fault and trigger.exists():
            if fault == "silent":
                time.sleep(3600)
            if fault in ("cut", "truncated"):
                return send(sink, frame[:-1] if fault == "truncated" else b"")
            frame = {
                "oversized": b"\xff\xff\xff\x7f" + frame[4:],
                "garbled": frame[:-1] + bytes([frame[-1] ^ 1]),
                "repeated": frame * 2,
            }[fault]
            fault = ""
        send(sink, frame)
    return None


def main(fault: str, trigger: str, *command: str) -> None:
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    ours, theirs = io.BufferedReader(io.FileIO(0)), sys.stdout.buffer
    far, near = child.stdin, child.stdout
    assert far and near
    greeted = threading.Event()

    def outward() -> None:
        # The monitor sends no frame before it has the greeting.
        while data := ours.peek(1):
            if greeted.is_set() and fault.startswith("to-"):
                return spoil(ours, far, fault.removeprefix("to-"), Path(trigger))
            send(far, ours.read(len(data)))
        return None

    def inward() -> None:
        while (line := near.readline()) and not line.startswith(b"mvx-link"):
            send(theirs, line)
        greeted.set()
        send(theirs, b"mvx-link 0\n" if fault == "version" else line)
        if fault == "delay":
            delay(near, theirs, float(trigger))
        elif fault.startswith("to-"):
            copy(near, theirs)
        else:
            spoil(near, theirs, fault, Path(trigger))

    def until_closed(work: Callable[[], None], sink: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError):
            work()
            sink.close()

    threading.Thread(target=until_closed, args=(outward, far), daemon=True).start()
    until_closed(inward, theirs)
    os._exit(0)


main(*sys.argv[1:])
