"""random-peers.py SEED COMMAND...: drives stream-server.c, which COMMAND runs.

Peers ask for random parts of a file. Some read slowly, and some vanish. Each must
receive exactly what it asked for, or the start of that once the server is killed.
"""

import asyncio
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile

SEED, COMMAND = int(sys.argv[1]), sys.argv[2:]
CONTENTS = random.Random(SEED).randbytes(1 << 20)


def request(rng):
    size = rng.randrange(1, 1 << rng.choice([4, 8, 8, 11, 11, 13, 16, 19]))
    return rng.randrange(5), rng.randrange(len(CONTENTS) - size), size


async def peer(rng, port, rounds):
    """Returns False if the connection ends early."""
    loop = asyncio.get_running_loop()
    is_slow, vanishes = rng.random() < 0.25, rng.random() < 0.25
    with socket.socket() as end:
        end.setblocking(False)
        if is_slow:
            end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8000)
        if vanishes:
            end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        try:
            await loop.sock_connect(end, ("127.0.0.1", port))
            for _ in range(rounds):
                asked = [request(rng) for _ in range(rng.choice([1, 3, 40]))]
                await loop.sock_sendall(
                    end, b"".join(struct.pack("3I", *a) for a in asked)
                )
                left = memoryview(b"".join(CONTENTS[at : at + n] for _, at, n in asked))
                while left:
                    if vanishes and rng.random() < 0.1:
                        return True
                    if is_slow and rng.random() < 0.02:
                        await asyncio.sleep(0.003)
                    if not (part := await loop.sock_recv(end, 1 << 20)):
                        return False
                    assert part == left[: len(part)], "wrong bytes"
                    left = left[len(part) :]
        except ConnectionError:
            return False
    return True


async def disturb(rng, server):
    while True:
        await asyncio.sleep(rng.random() / 50)
        for number in rng.choice(
            [[signal.SIGUSR1]] * 5 + [[signal.SIGSTOP, signal.SIGCONT]]
        ):
            server.send_signal(number)


async def drive(rng, server):
    port = int(server.stdout.readline())

    def crowd(rounds):
        peers = (peer(random.Random(rng.random()), port, rounds) for _ in range(12))
        return asyncio.wait_for(asyncio.gather(*peers), 200)

    signals = asyncio.create_task(disturb(random.Random(rng.random()), server))
    assert all(await crowd(5)), "a connection ended early"
    signals.cancel()
    number = rng.choice([signal.SIGKILL, signal.SIGTERM])
    asyncio.get_running_loop().call_later(
        rng.random() / 10, os.killpg, server.pid, number
    )
    await crowd(1000)
    await asyncio.sleep(0.1)
    assert (server.stderr.read(), server.wait()) == (b"", -number)


with tempfile.NamedTemporaryFile() as file:
    file.write(CONTENTS)
    file.flush()
    for shape in ["1", "1"], ["1", "3"], ["2", "2"]:
        with subprocess.Popen(
            [*COMMAND, *shape, file.name],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                asyncio.run(drive(random.Random(f"{SEED} {shape}"), process))
            except BaseException:
                os.killpg(process.pid, signal.SIGKILL)
                sys.stderr.buffer.write(process.stderr.read())
                raise
