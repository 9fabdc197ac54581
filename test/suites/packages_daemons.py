"""Gives a daemon work by running a client program many times at once."""

import os
import shutil
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import harness
from . import servers_control as control
from .harness import Failure
from .packages_checks import CLIENTS, PATIENCE, Trial, complaint, make_certificate

# The network is private, so the ports can be fixed.
PORT, ORIGIN_PORT = 8000, 8001
RUNS = 20 * CLIENTS


@dataclass(frozen=True)
class Daemon:
    """Two shell commands: the daemon in the foreground, and a client that checks it.

    They run in a folder that has root/page.html, cert.pem and key.pem. BUILD is the
    build, HOST and PORT are where to listen, ORIGIN is a web server that has the
    page, and RUN counts the clients.
    """

    server: str
    client: str

    def __call__(self, trial: Trial) -> str:
        # A daemon that gives up root may not reach the work folder.
        with tempfile.TemporaryDirectory(prefix="mvx-daemon-") as name:
            folder = Path(name)
            folder.chmod(0o755)
            try:
                self.serve(trial.build, folder)
            finally:
                shutil.copytree(folder, trial.folder, dirs_exist_ok=True)
        if found := complaint((trial.folder / "server.log").read_bytes()):
            raise Failure(found)
        return f"{RUNS} clients"

    def serve(self, build: Path, folder: Path) -> None:
        make_certificate(folder)
        root = control.write_page(folder / "root")
        shell = ["env", f"BUILD={build}", f"HOST={control.HOST}", f"PORT={PORT}"]
        shell += [f"ORIGIN={control.HOST}:{ORIGIN_PORT}", "sh", "-ec"]
        origin = [sys.executable, "-m", "http.server", "-b", control.HOST]

        def ask(run: int) -> None:
            command, env = [*shell, self.client], {"RUN": str(run)}
            harness.run(command, folder, env=env, timeout=PATIENCE)

        with (
            control.serving([*origin, str(ORIGIN_PORT)], root, ORIGIN_PORT),
            control.serving([*shell, self.server], folder, PORT) as server,
            ThreadPoolExecutor(CLIENTS) as pool,
        ):
            list(pool.map(ask, range(RUNS)))
            server.check_running()
            os.kill(server.process.pid, signal.SIGTERM)
            server.process.wait(PATIENCE)
