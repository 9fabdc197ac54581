"""held-output.py CLASS COMMAND...: is the peer of batching.c, which COMMAND runs."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import unittest

COMMAND = sys.argv[2:]


@contextlib.contextmanager
def running(case, detail="-"):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        tempfile.NamedTemporaryFile() as file,
    ):
        file.truncate(1)
        listener.settimeout(60)
        port = str(listener.getsockname()[1])
        with subprocess.Popen(
            [*COMMAND, case, detail, port, file.name],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as program:
            try:
                with listener.accept()[0] as peer:
                    peer.settimeout(60)
                    assert peer.recv(1) == b">"
                    yield program, peer, file
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(program.pid, signal.SIGKILL)


def rest(peer):
    return b"".join(iter(lambda: peer.recv(4096), b""))


class Alike(unittest.TestCase):
    def test_it_leaves_before_other_output(self):
        for effect in "output", "thread", "fork", "exec":
            with self.subTest(effect), running("before", effect) as (program, peer, _):
                self.assertEqual(program.stdout.read(1), b"!")
                peer.setblocking(False)
                self.assertEqual(peer.recv(9), b"held")

    def test_it_leaves_before_a_shared_store(self):
        with running("before", "store") as (_, peer, file):
            while os.pread(file.fileno(), 1, 0) != b"!":
                time.sleep(0)
            peer.setblocking(False)
            self.assertEqual(peer.recv(9), b"held")

    def test_it_leaves_before_the_end(self):
        for effect in "close", "replace", "shutdown", "exit", "crash", "kill":
            with self.subTest(effect), running("before", effect) as (_, peer, _):
                self.assertEqual(rest(peer), b"held")

    def test_it_leaves_without_another_call(self):
        for effect in "compute", "sleep":
            with self.subTest(effect), running("before", effect) as (_, peer, _):
                self.assertEqual(peer.recv(9), b"held")

    def test_every_way_of_sending(self):
        with running("ways") as (program, peer, _):
            self.assertEqual(rest(peer), b"vector very file")
            self.assertEqual(program.wait(), 0)

    def test_a_reset_is_never_lost(self):
        for bytes_before in range(1, 400, 40):
            with running("reset") as (program, peer, _):
                for _ in range(bytes_before):
                    peer.recv(1)
                peer.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                )
                peer.close()
                self.assertEqual((program.stderr.read(), program.wait()), (b"", 0))

    def test_connections_to_itself(self):
        with running("self") as (program, _, _):
            self.assertEqual((program.stderr.read(), program.wait()), (b"", 0))


def report_after_agreed_output(test, how):
    with running("wrong", how) as (program, peer, _):
        test.assertEqual(rest(peer), b"agreed")
        report = program.stderr.read()
        test.assertEqual(program.wait(), 86)
        return report


class Overflow(unittest.TestCase):
    def test_it_is_stopped_before_the_reply(self):
        for how in "read", "write":
            self.assertIn(
                b"heap-buffer-overflow", report_after_agreed_output(self, how)
            )


class Different(unittest.TestCase):
    def test_only_agreed_output_leaves(self):
        # On a busy machine the follower may be the first to come to the call.
        reports = (report_after_agreed_output(self, "differ") for _ in range(50))
        self.assertTrue(any(b"was held, and has not been sent" in r for r in reports))


unittest.main(argv=sys.argv[:2])
