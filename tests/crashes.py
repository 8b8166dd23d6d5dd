"""Killing a server again and again while it is being written to."""

import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

WRITERS, BATCH = 3, 20


def write_through_kills(server, kills, item_id):
    """The ids of the events that were acknowledged. A batch with no answer is sent again."""
    chance, numbers = random.Random(0), itertools.count()
    acknowledged, unanswered = set(), [None] * WRITERS

    def send(ids):
        events = [{"event_id": own, "user_id": f"writer {own[-1]}", "item_id": item_id} for own in ids]
        receipt = server.post("events", events=events)
        assert receipt["accepted"] + receipt["duplicates"] == len(ids)
        acknowledged.update(ids)

    def write(ids):
        while True:
            ids = ids or [f"kill-{next(numbers)}" for _ in range(BATCH)]
            try:
                send(ids)
            except httpx.TransportError:
                return ids
            ids = None

    for _ in range(kills):
        with ThreadPoolExecutor(WRITERS) as pool:
            writing = pool.map(write, unanswered)
            time.sleep(chance.uniform(0.1, 1))
            server.kill()
            unanswered = list(writing)
        server.start()
    for ids in unanswered:
        send(ids)
    return acknowledged
