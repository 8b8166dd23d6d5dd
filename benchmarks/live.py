"""The live service on Complete Journey: one worker, the learned model, keys and logs on."""

import itertools
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHELFWISE, init, run, shared_script, show, split_of
from benchmarks.load import closed_loop, open_loop, request, together
from shelfwise import Workspace
from tests.servers import SLOT_COLUMNS, Server, eventually, slots_of


class Traffic:
    def __init__(self, split):
        events = pl.read_parquet(split / "events.parquet")
        self.users = events["user_id"].value_counts().sort("count", "user_id")["user_id"].to_list()
        self.items = events["item_id"].to_numpy()
        self.random, self.numbers = np.random.default_rng(0), itertools.count()

    def some_users(self, count):
        return [self.users[place] for place in self.random.integers(len(self.users), size=count)]

    def pages(self, server, count):
        return [request(server, "page", user_id=user, rows=6, cols=8) for user in self.some_users(count)]

    def events(self, count, users=None):
        kinds = self.random.choice(["impression", "click", "purchase"], count, p=[0.8, 0.15, 0.05]).tolist()
        return [
            {"event_id": self.random.bytes(16).hex(), "user_id": user, "item_id": item, "type": kind}
            for user, item, kind in zip(
                users or self.some_users(count), self.random.choice(self.items, count), kinds, strict=True
            )
        ]

    def batches(self, server, count, size):
        return [request(server, "events", events=self.events(size)) for _ in range(count)]


def serving(workspace, config=""):
    (workspace.folder / "shelfwise.toml").write_text(f"[serving]\n{config}")
    return Server(workspace)


def pages(workspace, traffic, yardstick):
    with serving(workspace, "refresh_seconds = 9") as server:
        together(closed_loop(server, traffic.pages(server, 500), 1))
        times, _ = together(closed_loop(server, traffic.pages(server, 5000), 1))
        yield "median page, one connection, ms", np.median(times), np.median(times) / yardstick
        _, seconds = together(closed_loop(server, traffic.pages(server, 10_000), 8))
        yield "pages a second", (rate := 10_000 / seconds), rate * yardstick / 1000
        loads = {"0.75 pages a yardstick": 750 / yardstick, "half of its capacity": rate / 2}
        for name, load in loads.items():
            swaps = server.metric("shelfwise_swaps_total")
            times, _, _ = together(
                open_loop(server, traffic.pages(server, int(32 * load)), load),
                open_loop(server, traffic.batches(server, 32 * 40, 50), 40, seed=1),
            )
            swaps = server.metric("shelfwise_swaps_total") - swaps
            for share in 50, 99:
                figure = np.percentile(times, share)
                yield (
                    f"p{share} at {name}, 2,000 events a second, {swaps:g} swaps, ms",
                    figure,
                    figure / yardstick,
                )


def routes(workspace, traffic, yardstick):
    users, items = traffic.some_users(300), traffic.random.choice(traffic.items, (300, 50)).tolist()
    bodies = {
        "recommendations": lambda user, own: {"user_id": user},
        "similar": lambda user, own: {"item_ids": own[:1]},
        "similar, together": lambda user, own: {"item_ids": own[:3], "kind": "together"},
        "rerank, 50 items": lambda user, own: {"user_id": user, "item_ids": own},
        "page, new session": lambda user, own: {"session_id": user},
        "page, a filter not seen before": lambda user, own: {
            "user_id": user,
            "filters": [f"item_id!={own[0]}"],
        },
        "events, one": lambda user, own: {"events": traffic.events(1)},
    }
    with serving(workspace) as server:
        loads = {
            name: [
                request(server, name.partition(",")[0], **body(*pair))
                for pair in zip(users, items, strict=True)
            ]
            for name, body in bodies.items()
        }
        loads["items, hiding one, until it is served"] = [
            request(server, "items", "PUT", items=[{"item_id": own[0], "hidden": False}]) for own in items[:9]
        ]
        loads["items, a new one, until it is served"] = [
            request(server, "items", "PUT", items=[{"item_id": f"new {n}", "title": "Tea"}]) for n in range(9)
        ]
        for name, messages in loads.items():
            median = np.median(together(closed_loop(server, messages, 1))[0])
            yield f"{name}, ms", median, median / yardstick


def writes(workspace, traffic, yardstick):
    before = workspace.status().events
    with serving(workspace) as server:
        _, seconds = together(closed_loop(server, traffic.batches(server, 1000, 1000), 2))
    assert workspace.status().events == before + 1_000_000
    yield "durable events a second, batches of 1,000", 1_000_000 / seconds, None


def equality(workspace, traffic, yardstick):
    users = [*traffic.users[-100:], *traffic.users[:-100:5][:400]]  # The longest histories are among them.

    def equal_pages(server):
        batch = workspace.pages(users, 6, 8).partition_by("user_id", as_dict=True)
        return sum(
            slots_of(server.post("page", user_id=user, rows=6, cols=8)) == batch[user,][SLOT_COLUMNS].rows()
            for user in users
        )

    with serving(workspace, "exploration = 0\nrefresh_seconds = 1") as server:
        yield "of 500 pages, equal to the batch page", equal_pages(server), None
        before = workspace.pages(users, 6, 8)
        server.send({"user_id": "newcomer", "item_id": traffic.items[0], "type": "purchase"})
        eventually(lambda: server.metric("shelfwise_swaps_total") == 1)
        still = before.join(workspace.pages(users, 6, 8), on=["user_id", "item_id"]).height
        yield "share of their items still shown after the first live event", still / before.height, None
        server.post("events", events=traffic.events(5000, users * 10))
        eventually(lambda: server.metric("shelfwise_swaps_total") == 2)
        yield "the same, once their new events are folded in", equal_pages(server), None


def hybrid(workspace, traffic, yardstick):
    """It comes last, since it leaves another release live."""
    workspace.train("generator")
    workspace.releases.promote(compose="hybrid", force=True, reason="To be timed.")
    yield from ((f"hybrid: {name}", *rest) for name, *rest in equality(workspace, traffic, yardstick))
    with serving(workspace) as server:
        times = {compose: [] for compose in ("expected", "hybrid", "generator")}
        for compose in list(times) * 20:  # In turns, since the machine's speed drifts.
            loads = [
                request(server, "page", user_id=own, rows=6, cols=8, compose=compose)
                for own in traffic.some_users(150)
            ]
            times[compose].extend(together(closed_loop(server, loads, 1))[0])
        for compose, own in times.items():
            yield f"median page by {compose}, ms", np.median(own), np.median(own) / yardstick
        assert not server.metric('shelfwise_fallbacks_total{reason="composer_timeout"}')


def memory(workspace, traffic, yardstick):
    with serving(workspace, "refresh_seconds = 1") as server:
        for swap in range(1, 21):
            sessions = [
                request(server, "page", session_id=f"s{next(traffic.numbers)}") for _ in range(10_000)
            ]
            server.post("events", events=traffic.events(1000))
            together(closed_loop(server, sessions, 4))
            eventually(lambda swap=swap: server.metric("shelfwise_swaps_total") >= swap)
            if swap in (2, 5, 10, 15, 20):
                yield (
                    f"private MiB of all processes after {swap}0,000 sessions, {swap} swaps",
                    private_mib(server.process.pid),
                    None,
                )


def private_mib(pid):
    own = next(
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith("RssAnon")
    )
    children = [
        child
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    return int(own.split()[1]) / 1024 + sum(map(private_mib, children))


PARTS = {part.__name__: part for part in (equality, pages, routes, memory, writes, hybrid)}


def main(names):
    with TemporaryDirectory() as scratch:
        split = split_of("complete_journey", 0, scratch)
        init(split, split / "shop")
        run(SHELFWISE, "train", split / "shop")
        run(SHELFWISE, "release", "promote", split / "shop")
        workspace, traffic = Workspace.open(split / "shop"), Traffic(split)
        rows = []
        for name in names or PARTS:
            yardstick = float(shared_script("peers/tree_yardstick.py").output)
            rows += [("the yardstick, ms", yardstick, None), *PARTS[name](workspace, traffic, yardstick)]
    schema = {"measure": pl.String, "figure": pl.Float64, "in yardsticks": pl.Float64}
    show("Complete Journey", pl.DataFrame(rows, schema, orient="row"))


if __name__ == "__main__":
    main(sys.argv[1:])
