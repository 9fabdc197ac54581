"""system-log.py COMMAND...: prints what a command sends to /dev/log.

It needs a mount namespace of its own, in which it replaces /dev.
"""

import os
import socket
import subprocess
import sys
import tempfile

with tempfile.TemporaryDirectory() as folder:
    open(f"{folder}/null", "w").close()
    subprocess.run(["mount", "--bind", "/dev/null", f"{folder}/null"], check=True)
    subprocess.run(["mount", "--rbind", folder, "/dev"], check=True)
    log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    log.bind("/dev/log")
    program = subprocess.Popen(sys.argv[1:], env={**os.environ, "TMPDIR": folder})
    # A daemon's report comes after the command has ended.
    log.settimeout(0.2)
    for _ in range(300):
        try:
            line = log.recv(4096).decode()
        except TimeoutError:
            if program.poll() not in (None, 0):
                break
            continue
        print(line)
        if "stopped all variants" in line:
            break
    subprocess.run(["umount", "--lazy", "/dev"], check=True)
    subprocess.run(["umount", f"{folder}/null"], check=True)
