"""activate.py COMMAND...: starts the example daemon as systemd would, and uses it."""

import os
import socket
import subprocess
import sys
import time

listener = socket.create_server(("127.0.0.1", 0))
assert listener.fileno() == 3
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind(f"\0mvx-test-{os.getpid()}")
manager.settimeout(60)


def ask(name):
    with socket.create_connection(listener.getsockname(), timeout=60) as client:
        client.sendall(name.encode() + b"\n")
        print(client.makefile().read(), end="", flush=True)


daemon = subprocess.Popen(
    ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"', "sh", *sys.argv[1:]],
    env={**os.environ, "NOTIFY_SOCKET": f"@mvx-test-{os.getpid()}"},
    pass_fds=[3],
)
try:
    print(manager.recv(100).decode(), flush=True)
    ask("Ada")
    ask("Wolfeschlegelsteinhausenbergerdorff")
    # A program that is being stopped as a whole would take the next one with it.
    time.sleep(0.5 if "--on-alarm=restart" in sys.argv else 0)
    ask("Grace")
finally:
    daemon.terminate()
print("status", daemon.wait())
