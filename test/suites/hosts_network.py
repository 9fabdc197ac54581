"""Two hosts on one machine: network namespaces, a veth pair and a real sshd.

This process becomes the near host. On the far one, a user without privileges
logs in, and neither mvx nor the programs can be seen.
"""

import contextlib
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import harness, packages_sandbox
from .harness import Command, Context, Failure
from .servers_control import eventually

NEAR, FAR = "192.0.2.1", "192.0.2.2"
RELAY = harness.INPUTS / "relay.py"

# Runs in the far host's namespaces. The arguments are folders to hide.
FAR_SCRIPT = f"""\
mount -t tmpfs -o mode=755 none /run
mkdir /run/sshd /run/far
cp host-key /run
cp key.pub /run/far/keys
{{ grep -v :65534: /etc/passwd; grep ^sshd: /etc/passwd || echo sshd:*:1:1::/run/sshd:
  echo 'far:*:65534:65534::/run/far:/bin/sh'; }} >/run/passwd
mount --bind /run/passwd /etc/passwd
chown -R far /run/far
cd /
for folder; do mount -t tmpfs none "$folder" 2>/dev/null || test ! -e "$folder"; done
until ip address add {FAR}/24 dev far 2>/dev/null; do sleep 0.05; done
ip link set far up
exec /usr/sbin/sshd -D -e -f /dev/null -h /run/host-key -o ListenAddress={FAR} \\
  -o AuthorizedKeysFile=keys -o PasswordAuthentication=no
"""


def network_of(pid: int | str) -> str | None:
    with contextlib.suppress(OSError):
        return str(Path(f"/proc/{pid}/ns/net").readlink())
    return None


@dataclass(frozen=True)
class FarHost:
    sshd: int
    login: Command

    def option(self, *before: str | Path) -> str:
        """Puts variant 1 there. `before` may wrap the login."""
        return "--remote=1=" + shlex.join(map(str, [*before, *self.login]))

    def set_link(self, state: str) -> None:
        harness.run(["ip", "link", "set", "near", state], Path("/"))

    def processes(self) -> dict[int, str]:
        """The names of all that live on either host, but for the two that we keep."""
        networks, found = (network_of(self.sshd), network_of("self")), {}
        for entry in Path("/proc").glob("[0-9]*"):
            if network_of(entry.name) in networks:
                with contextlib.suppress(OSError):
                    found[int(entry.name)] = (entry / "comm").read_text().strip()
        return {p: n for p, n in found.items() if p not in (self.sshd, os.getpid())}


@contextlib.contextmanager
def far_host(context: Context) -> Iterator[FarHost]:
    """No other thread may be at work."""
    if os.geteuid():
        raise Failure("two hosts with an sshd can only be set up by root")
    harness.require("ip", "iproute2")
    harness.require("ssh", "openssh-client")
    harness.require("/usr/sbin/sshd", "openssh-server")
    folder = harness.fresh_folder(context.work / "hosts-login")
    for name in "key", "host-key":
        harness.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", name], folder)
    (folder / "known").write_text(f"{FAR} {(folder / 'host-key.pub').read_text()}")
    login: Command = [
        *["ssh", "-F", "/dev/null", "-i", str(folder / "key"), "-oBatchMode=yes"],
        *[f"-oUserKnownHostsFile={folder / 'known'}", f"far@{FAR}"],
    ]

    packages_sandbox.enter()
    command: Command = [
        *["unshare", "--net", "--mount", "sh", "-ec", FAR_SCRIPT, "sh"],
        *[context.work, context.build, harness.ROOT],
    ]
    with (folder / "sshd.log").open("wb") as log:
        sshd = harness.start(command, folder, log)
    try:
        eventually("the far host", lambda: network_of(sshd.pid) != network_of("self"))
        for step in (
            f"link add near type veth peer name far netns {sshd.pid}",
            f"address add {NEAR}/24 dev near",
            "link set near up",
        ):
            harness.run(["ip", *step.split()], folder)
        eventually(
            f"sshd; see {folder}/sshd.log",
            lambda: harness.attempt([*login, "true"], folder).status == 0,
            seconds=20,
        )
        yield FarHost(sshd.pid, login)
    finally:
        harness.finish(sshd)
