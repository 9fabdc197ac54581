"""Starts two variants of obedient.c, and treats them as a shell would."""

import contextlib
import os
import pty
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import termios
import time
import unittest
from pathlib import Path

VARIANTS = sys.argv[1:3]
COMMAND = ["mvx-run", "--variant", VARIANTS[0], "--variant", VARIANTS[1], "--"]


def children(pid):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if int((folder / "stat").read_text().rsplit(")")[-1].split()[1]) == pid:
                found.append(int(folder.name))
        except OSError:
            continue
    return found


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]
    except OSError:
        return "Z"


def await_state(pid, wanted):
    deadline = time.monotonic() + 20
    while state(pid) not in wanted:
        assert time.monotonic() < deadline, f"{pid} is in state {state(pid)}"
        time.sleep(0.005)


class Outside(unittest.TestCase):
    def start(self, way, command=COMMAND, **options):
        pipe = subprocess.PIPE
        leader = subprocess.Popen(
            [*command, way],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
            process_group=0,
            **options,
        )
        self.addCleanup(leader.__exit__, None, None, None)
        self.addCleanup(leader.kill)
        self.assertEqual(leader.stdout.readline(), f"ready {leader.pid}\n")
        (self.monitor,) = children(leader.pid)
        (self.follower,) = children(self.monitor)
        return leader

    def test_handler_runs_in_a_call_and_in_a_loop(self):
        for way in "read", "spin":
            leader = self.start(way)
            await_state(leader.pid, "SR")
            os.killpg(leader.pid, signal.SIGINT)
            self.assertEqual(leader.stdout.readline(), "caught 2\n")
            self.assertEqual(leader.wait(), 0)

    def test_all_get_their_processors_back(self):
        for way in "read", "spin":
            leader = self.start(way)
            deadline = time.monotonic() + 20
            for pid in leader.pid, self.monitor, self.follower:
                while os.sched_getaffinity(pid) != os.sched_getaffinity(0):
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.005)

    def test_signals_at_any_step_of_the_start(self):
        pipe = subprocess.PIPE
        for step in range(60):
            numbers, status = [
                ([signal.SIGTERM], -signal.SIGTERM),
                ([signal.SIGKILL], -signal.SIGKILL),
                ([signal.SIGWINCH, signal.SIGSTOP, signal.SIGCONT], None),
            ][step % 3]
            with subprocess.Popen(
                [*COMMAND, "read"], stdin=pipe, stdout=pipe, stderr=pipe, text=True
            ) as leader:
                self.addCleanup(leader.kill)
                for number in numbers:
                    time.sleep(step / 4000 / len(numbers))
                    leader.send_signal(number)
                if status is None:
                    self.assertEqual(leader.stdout.readline(), f"ready {leader.pid}\n")
                    leader.kill()
                self.assertEqual(leader.wait(20), status or -signal.SIGKILL)
                self.assertNotIn("alarm", leader.stderr.read())

    def test_suspension_at_any_step_of_the_start(self):
        pipe = subprocess.PIPE
        for step in range(150):
            with subprocess.Popen(
                [*COMMAND, "read"], stdin=pipe, stdout=pipe, text=True
            ) as leader:
                self.addCleanup(leader.kill)
                time.sleep(step / 15000)
                leader.send_signal(signal.SIGSTOP)
                if step % 10:
                    time.sleep(step % 10 / 10000)
                else:
                    # It must not take its input until it is continued.
                    os.waitpid(leader.pid, os.WUNTRACED)
                    os.write(leader.stdin.fileno(), b"x")
                    time.sleep(0.05)
                    self.assertIsNone(leader.poll())
                leader.send_signal(signal.SIGCONT)
                try:
                    output, _ = leader.communicate("x" if step % 10 else None, 20)
                finally:
                    leader.kill()
                self.assertEqual(output, f"ready {leader.pid}\nline\ncaught 0\n")

    def test_stray_signals_do_not_keep_a_follower_from_forking(self):
        leader = self.start("fork")
        os.write(leader.stdin.fileno(), b"x")
        while not select.select([leader.stdout], [], [], 0.0001)[0]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.follower, signal.SIGWINCH)
        self.assertEqual(leader.communicate(), ("forked\ncaught 0\n", ""))

    def test_fatal_signal_ends_all(self):
        for way in "read", "spin", "late":
            for number in signal.SIGTERM, signal.SIGKILL:
                leader = self.start(way)
                time.sleep(0.02)
                leader.send_signal(number)
                self.assertEqual(leader.wait(), -number)
                self.assertEqual(leader.stderr.read(), "")
                await_state(self.follower, "Z")
                await_state(self.monitor, "Z")

    def test_job_control(self):
        for way in "read", "spin":
            leader = self.start(way)
            for number in signal.SIGTSTP, signal.SIGSTOP:
                leader.send_signal(number)
                _, status = os.waitpid(leader.pid, os.WUNTRACED)
                self.assertEqual(os.WSTOPSIG(status), number)
                await_state(self.follower, "t")
                leader.send_signal(signal.SIGCONT)
            if way == "spin":
                leader.send_signal(signal.SIGINT)
            output = "caught 2\n" if way == "spin" else "line\ncaught 0\n"
            self.assertEqual(leader.communicate("x"), (output, ""))

    def test_variants_die_with_the_monitor(self):
        leader = self.start("spin")
        os.kill(self.monitor, signal.SIGKILL)
        self.assertEqual(leader.wait(), -signal.SIGKILL)
        await_state(self.follower, "Z")

    def test_lost_follower_stops_a_blocked_leader(self):
        for limit in [], ["prlimit", "--cpu=100"]:
            leader = self.start("read", [*limit, *COMMAND])
            await_state(leader.pid, "S")
            os.kill(self.follower, signal.SIGKILL)
            self.assertEqual(leader.wait(), 86)
            self.assertIn("was killed by SIGKILL", leader.stderr.read())

    def test_only_the_leader_holds_pipes(self):
        leader = self.start("close")
        self.assertEqual(leader.stdout.read() + leader.stderr.read(), "")
        self.assertIsNone(leader.poll())

    def test_terminal(self):
        pid, master = pty.fork()
        if pid == 0:
            termios.tcsetwinsize(0, (24, 77))
            os.execvp(COMMAND[0], [*COMMAND, "terminal"])
        with open(master, "r+b", buffering=0) as terminal:
            self.assertEqual(terminal.readline(), b"ready %d\r\n" % pid)
            self.assertEqual(terminal.readline(), b"columns 77\r\n")
            terminal.write(b"text\n")
            self.assertEqual(terminal.readline(), b"line\r\n")
            terminal.write(b"\x03")
            self.assertEqual(terminal.readline(), b"caught 2\r\n")
            self.assertEqual(os.waitpid(pid, 0)[1], 0)

    def test_ignored_sigchld(self):
        def ignore():
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        leader = self.start("read", preexec_fn=ignore)
        self.assertEqual(leader.communicate(), ("caught 0\n", ""))

    @unittest.skipIf(os.getuid() != 0, "all other tests ran unprivileged")
    def test_unprivileged(self):
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            os.chmod(folder, 0o755)
            run = shutil.copy(shutil.which("mvx-run"), folder)
            variant = "--variant=" + shutil.copy(VARIANTS[0], folder)
            leader = self.start(
                "read", [run, variant, variant], user=65534, group=65534, cwd="/"
            )
            os.kill(self.follower, signal.SIGKILL)
            self.assertEqual(leader.wait(), 86)
            self.assertIn("mvx: alarm", leader.stderr.read())


signal.alarm(120)
unittest.main(argv=sys.argv[:1])
