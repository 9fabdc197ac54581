"""outlets.py CONFINE FIRST SECOND FOLDER: see report-outlets.c."""

import os
import socket
import subprocess
import sys
from pathlib import Path

CONFINE, FIRST, SECOND, FOLDER = sys.argv[1:]
ALARM = b"mvx: alarm: the variants disagree on write"
PIDFD_GETFD = "438"


def pipe():
    return os.pipe()


def sockets():
    return tuple(end.detach() for end in socket.socketpair())


def start(case, error, *before, source=subprocess.PIPE):
    return subprocess.Popen(
        [*before, "mvx-run", "--allow-exec=/bin/sh"]
        + ["--variant", FIRST, "--variant", SECOND, "--", case],
        stdin=source,
        stdout=subprocess.DEVNULL,
        stderr=error,
        env={**os.environ, "TMPDIR": FOLDER},
        start_new_session=True,
    )


def drain(reader):
    with open(reader, "rb") as stream:
        return stream.read()


def finish(program, status=86):
    program.communicate()
    assert program.returncode == status, program.returncode


def take_spare_files():
    texts = []
    for path in Path(FOLDER).glob("mvx-report-*"):
        assert path.stat().st_mode & 0o777 == 0o600
        texts.append(path.read_bytes())
        path.unlink()
    return texts


def check_open(make, *before):
    reader, writer = make()
    program = start("open", writer, *before)
    os.close(writer)
    finish(program)
    assert ALARM in drain(reader)
    assert not take_spare_files()


def check_closed(make, case, status=86):
    """The reader sees the end while the program still waits for its input."""
    reader, writer = make()
    program = start(case, writer)
    os.close(writer)
    assert drain(reader) == b""
    finish(program, status)
    assert [ALARM in text for text in take_spare_files()] == [True] * (status == 86)


def check_other_writer():
    reader, writer = pipe()
    finish(start("close", writer))
    os.close(writer)
    assert ALARM in drain(reader)
    assert ALARM in take_spare_files()[0]


def check_no_reader():
    reader, writer = pipe()
    os.close(reader)
    finish(start("open", writer))
    os.close(writer)
    assert ALARM in take_spare_files()[0]


def check_client():
    """As under inetd."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname())
        client.shutdown(socket.SHUT_WR)
        with server.accept()[0] as served:
            finish(start("open", served, source=served))
    assert drain(client.detach()) == b""
    assert ALARM in take_spare_files()[0]


for kind in (pipe, sockets):
    check_open(kind)
    for action in ("eperm", "kill"):
        check_open(kind, CONFINE, action, PIDFD_GETFD)
    for way in ("close", "null", "range", "exec", "child"):
        check_closed(kind, way)
    check_closed(kind, "alone", 0)
check_other_writer()
check_no_reader()
check_client()
