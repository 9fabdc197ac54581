"""Gives this process, and all that it starts, a network and mounts of their own.

Upstream tests listen on every address, and on fixed ports. Here the only
interface is loopback.
"""

import contextlib
import ctypes
import fcntl
import os
import socket
import struct
import threading
from collections.abc import Iterator
from pathlib import Path

from .harness import Failure

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x2_0000, 0x1000_0000, 0x4000_0000
MS_BIND, MS_REC, MS_PRIVATE, MNT_DETACH = 0x1000, 0x4000, 0x4_0000, 2
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def call(name: str, *arguments: int | bytes | None) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        reason = os.strerror(ctypes.get_errno())
        raise Failure(f"cannot set up a private network and mounts: {name}: {reason}")


def enter() -> None:
    # Only a process with one thread may have a new user namespace.
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()
    user, group = os.geteuid(), os.getegid()
    call("unshare", CLONE_NEWNET | CLONE_NEWNS | (CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call("mount", None, b"/", None, MS_REC | MS_PRIVATE, None)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@contextlib.contextmanager
def replaced(target: Path, substitute: Path) -> Iterator[None]:
    """Shows another file in the place of `target`. enter() must have come first."""
    call("mount", bytes(substitute), bytes(target), None, MS_BIND, None)
    try:
        yield
    finally:
        call("umount2", bytes(target), MNT_DETACH)
