"""A lean HTTP load generator for loopback. It shares the cores with the server, so it parses nothing."""

import asyncio
import gc
import selectors
import time

import msgspec
import numpy as np


def request(server, route, method="POST", **body):
    content = msgspec.json.encode(body)
    head = f"{method} /v1/{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.key}\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def exchange(connection, message):
    reader, writer = connection
    writer.write(message)
    head = await reader.readuntil(b"\r\n\r\n")
    body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
    assert head.startswith(b"HTTP/1.1 200"), body


async def connect(server):
    return await asyncio.open_connection("127.0.0.1", server.port)


async def closed_loop(server, messages, connections):
    """Each connection sends its next request when the last is answered. Milliseconds for each."""
    waiting, times = iter(messages), []

    async def work():
        connection = await connect(server)
        for message in waiting:
            start = time.perf_counter()
            await exchange(connection, message)
            times.append(time.perf_counter() - start)
        connection[1].close()

    await asyncio.gather(*(work() for _ in range(connections)))
    return 1000 * np.array(times)


async def open_loop(server, messages, per_second, seed=0):
    """Requests arrive at random, whether or not earlier ones are answered. Milliseconds for each."""
    idle, times, running = [await connect(server) for _ in range(16)], [], []

    async def send(message, start):
        connection = idle.pop(0) if idle else await connect(server)
        await exchange(connection, message)
        times.append(time.perf_counter() - start)
        idle.append(connection)

    arrivals = (
        time.perf_counter() + np.random.default_rng(seed).exponential(1 / per_second, len(messages)).cumsum()
    )
    for message, due in zip(messages, arrivals, strict=True):
        if (wait := due - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
        # Counted from when it was due, so a generator that falls behind hides no delay.
        running.append(asyncio.create_task(send(message, min(due, time.perf_counter()))))
    await asyncio.gather(*running)
    for _, writer in idle:
        writer.close()
    return 1000 * np.array(times)


def together(*loads):
    """What each load gives, and the seconds that they took."""

    async def run():
        return await asyncio.gather(*loads)

    gc.collect()
    gc.freeze()  # A full collection in the generator would look like a stall of the server.
    start = time.perf_counter()
    # select() wakes to the microsecond, where epoll would send each request up to a millisecond late.
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())) as runner:
        return *runner.run(run()), time.perf_counter() - start
