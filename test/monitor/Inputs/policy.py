"""Runs programs from the current folder with --report and --on-alarm."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import termios
import time
import unittest
from pathlib import Path

PAIR = ["mvx-run", "--variant=./a", "--variant=./b", "--report=report.json"]
RESTARTING = [*PAIR, "--on-alarm=restart", "--"]
PIPE = subprocess.PIPE
COUNTED, LAST = signal.SIGRTMIN + 6, signal.SIGRTMIN + 7


def report():
    return json.loads(Path("report.json").read_bytes().decode("ascii"))


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]
    except OSError:
        return "Z"


def eventually(test):
    deadline = time.monotonic() + 30
    while not (result := test()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


class Report(unittest.TestCase):
    def incident(self, way, status, *options):
        command = [*PAIR, *options, "--", way]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout), (status, ""))
        self.assertEqual(report()["alarms"], int(status == 86))
        (incident,) = report()["incidents"]
        self.assertEqual(incident["text"], done.stderr)
        self.assertIn(incident["headline"], done.stderr.splitlines()[0])
        return incident

    def test_difference(self):
        incident = self.incident("bytes", 86)
        self.assertEqual(incident["kind"], "divergence")
        self.assertGreater(incident["pid"], 0)
        self.assertEqual(incident["tid"], incident["pid"])
        recent = (time.gmtime(time.time() - ago) for ago in range(120))
        self.assertIn(incident["time"], [time.strftime("%FT%TZ", t) for t in recent])
        states = [(v["variant"], v["state"], v["call"]) for v in incident["variants"]]
        self.assertEqual(states, [(0, "call", "write"), (1, "call", "write")])
        found = incident["difference"]
        self.assertEqual((found["argument"], found["offset"]), (2, 5))
        self.assertEqual(found["values"][1]["text"], r'"\xff\x1b\"\\\n1"')
        self.assertFalse(found["looks_like_address"])

    def test_evidence(self):
        incident = self.incident("bytes", 86)
        self.assertEqual(Path(incident["process"]).name, "a")
        self.assertEqual((incident["thread"], incident["causes"]), ("a", []))
        (output,) = incident["descriptors"]
        self.assertEqual((output["number"], output["target"][:5]), (1, "pipe:"))
        for variant, name in zip(incident["variants"], "ab", strict=True):
            self.assertTrue(variant["backtrace_complete"])
            (main,) = (f for f in variant["backtrace"] if f["function"] == "main")
            self.assertEqual(Path(main["module"]).name, name)
            source = Path(main["file"]).read_text().splitlines()
            self.assertIn("dprintf", source[main["line"] - 1])

    def test_address(self):
        incident = self.incident("address", 86)
        self.assertTrue(incident["difference"]["looks_like_address"])
        (cause,) = incident["causes"]
        self.assertEqual((cause["kind"], cause["likely"]), ("address", True))
        self.assertIn(cause["remedies"][0], incident["text"])

    def test_other_kinds(self):
        crash = self.incident("crash", 86)
        self.assertEqual(crash["kind"], "crash")
        self.assertEqual(crash["variants"][1]["state"], "crashed")
        self.assertEqual(self.incident("late", 86, "--timeout=2")["kind"], "timeout")
        self.assertEqual(self.incident("refused", 125)["kind"], "refusal")
        missing = self.incident("", 125, "--variant=./missing")
        self.assertEqual(missing["kind"], "failure")

    def test_clean_run_replaces_an_old_report(self):
        self.incident("bytes", 86)
        self.assertEqual(subprocess.call([*PAIR, "--", "exit"]), 86)
        counts = {"alarms": 0, "restarts": 0, "gave_up": False, "incidents": []}
        self.assertEqual(report(), {"version": 1, "program": "./a", **counts})
        self.assertEqual(list(Path().glob(".mvx-*")), [])

    def test_bad_place_fails_at_once(self):
        os.mkfifo("fifo")
        for place in "missing/report.json", "fifo", ".":
            command = [*PAIR, f"--report={place}", "--", "echo"]
            done = subprocess.run(command, capture_output=True, check=False)
            self.assertEqual((done.returncode, done.stdout), (125, b""))
            self.assertIn(b"cannot write the report", done.stderr)


class Restart(unittest.TestCase):
    def start(self, **options):
        self.top = subprocess.Popen(
            [*RESTARTING, "echo"],
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            bufsize=0,
            process_group=0,
            **options,
        )
        self.addCleanup(self.top.__exit__, None, None, None)
        self.addCleanup(self.top.kill)
        return self.leader()

    def leader(self):
        word, pid = self.top.stdout.readline().split()
        self.assertEqual(word, b"ready")
        return int(pid)

    def test_alarms_restart_and_the_status_is_passed_on(self):
        self.start(preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
        for _ in range(2):
            self.top.stdin.write(b"!\n")
            self.leader()
        output, errors = self.top.communicate(b"x\n")
        self.assertEqual((self.top.returncode, output), (7, b"line 0\n"))
        self.assertIn(b"restarting in 0.2 seconds", errors)
        self.assertEqual((report()["alarms"], report()["restarts"]), (2, 2))
        self.assertEqual(len({i["pid"] for i in report()["incidents"]}), 2)

    def test_only_alarms_restart(self):
        for way, status in ("exit", 86), ("refused", 125):
            done = subprocess.run([*RESTARTING, way], stderr=PIPE, check=False)
            self.assertEqual((done.returncode, report()["restarts"]), (status, 0))

    def test_each_signal_arrives_once(self):
        self.start()
        for send in os.kill, os.killpg, os.kill:
            send(self.top.pid, COUNTED)
            os.kill(self.top.pid, LAST)
            lines = {self.top.stdout.readline(), self.top.stdout.readline()}
            self.assertEqual(lines, {b"%d\n" % COUNTED, b"%d\n" % LAST})
        self.assertEqual(self.top.communicate(), (b"", b""))

    def test_fatal_signals_end_the_program(self):
        for number in signal.SIGTERM, signal.SIGKILL:
            leader = self.start()
            self.top.send_signal(number)
            self.assertEqual(self.top.wait(), -number)
            self.assertEqual(self.top.stdout.read(), b"")
            eventually(lambda leader=leader: state(leader) == "Z")

    def test_sigterm_ends_the_pauses(self):
        with subprocess.Popen([*RESTARTING, "bytes"], stderr=PIPE) as top:
            while b"restarting in 0.4" not in top.stderr.readline():
                self.assertIsNone(top.poll())
            top.terminate()
            self.assertIn(top.wait(), (-signal.SIGTERM, 86))
        self.assertFalse(report()["gave_up"])

    def test_stopping_the_leader_alone(self):
        leader = self.start()
        os.kill(leader, signal.SIGSTOP)
        eventually(lambda: state(leader) in "Tt")
        os.kill(leader, signal.SIGCONT)
        self.assertEqual(self.top.communicate(b"x\n"), (b"line 0\n", b""))

    def test_terminal(self):
        shell, master = pty.fork()
        if shell == 0:
            act_as_shell()
        with open(master, "r+b", buffering=0) as terminal:

            def answer(keys):
                terminal.write(keys)
                self.assertTrue(select.select([terminal], [], [], 30)[0])
                return terminal.readline().strip()

            self.assertIn(b"ready", answer(b""))
            self.assertIn(b"mvx: alarm", answer(b"!\n"))
            while b"ready" not in terminal.readline():
                continue
            self.assertEqual(answer(b"\x03"), b"02")
            self.assertEqual(answer(b"\x1a"), b"stopped by %d" % signal.SIGTSTP)
            self.assertEqual(answer(b"x\n"), b"line 0")
            self.assertEqual(answer(b"\x04"), b"status 7")
        os.waitpid(shell, 0)


def act_as_shell():
    """Runs a job in the foreground, and continues it whenever it stops."""
    modes = termios.tcgetattr(0)
    modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
    termios.tcsetattr(0, termios.TCSANOW, modes)
    if (job := os.fork()) == 0:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
        for number in signal.SIGTTOU, signal.SIGTSTP:
            signal.signal(number, signal.SIG_DFL)
        os.execvp(RESTARTING[0], [*RESTARTING, "echo"])
    while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
        os.write(1, b"stopped by %d\n" % os.WSTOPSIG(status))
        os.killpg(job, signal.SIGCONT)
    os.write(1, b"status %d\n" % os.waitstatus_to_exitcode(status))
    os._exit(0)


class Server(unittest.TestCase):
    def start(self, action, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        options = f"--on-alarm={action} --report=report.json"
        options = f"{os.environ.get('MVX_OPTIONS', '')} {options}"
        server = subprocess.Popen(
            ["./server", str(self.port), *arguments],
            env={**os.environ, "MVX_OPTIONS": options},
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        )
        self.addCleanup(server.__exit__, None, None, None)
        self.addCleanup(server.kill)
        return server

    def ask(self, name):
        def connect():
            with contextlib.suppress(ConnectionError):
                return socket.create_connection(("127.0.0.1", self.port), 60)

        with eventually(connect) as client, contextlib.suppress(ConnectionError):
            client.sendall(name)
            return client.recv(200)
        return b""

    def greeter(self):
        reply = self.ask(b"you")
        self.assertRegex(reply, rb"^hello you from \d+$")
        return int(reply.split()[-1])

    def overflow(self):
        pid = self.greeter()
        self.assertEqual(self.ask(b"x" * 40), b"")
        (incident,) = eventually(lambda: report()["incidents"])
        self.assertEqual((incident["kind"], incident["pid"]), ("sanitizer", pid))
        self.assertNotEqual(incident["tid"], pid)
        self.assertIn("heap-buffer-overflow", incident["sanitizer"][0]["text"])
        eventually(lambda: state(pid) == "Z")
        return pid

    def test_stop(self):
        server = self.start("stop")
        self.overflow()
        self.assertEqual(server.wait(), 86)

    def test_restart(self):
        server = self.start("restart")
        first = self.overflow()
        eventually(lambda: report()["restarts"])
        self.assertNotEqual(first, self.greeter())
        server.terminate()
        self.assertEqual(server.wait(), -signal.SIGTERM)

    def test_daemon(self):
        for action in "stop", "restart":
            server = self.start(action, "daemon")
            self.assertEqual(server.communicate(), (b"", b""))
            self.assertEqual(server.returncode, 0)
            self.overflow()
        eventually(lambda: report()["restarts"])
        pid = self.greeter()
        self.ask(b"quit")
        eventually(lambda: state(pid) == "Z")
        self.assertEqual(report()["restarts"], 1)


signal.alarm(200)
unittest.main()
