"""How often simulated canaries are judged rightly, and what releases cost a server on Complete Journey."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHELFWISE, init, run, shared_script, show, split_of
from benchmarks.live import Traffic
from benchmarks.load import closed_loop, open_loop, together
from shelfwise import Workspace
from shelfwise.store.sql import URL_SETTING
from tests.canaries import canary
from tests.servers import Postgres, Server, eventually

RUNS = 1000
CASES = {
    "A/A": {},
    "loses a tenth": {"factor": 0.9},
    "loses a tenth, and nobody has a past": {"factor": 0.9, "has_past": False},
    "gains 15%, but new users lose 25%": {"factor": 1.15, "new_factor": 0.75},
    "drops a tenth of its users": {"lost": 0.1},
    "gains a tenth": {"factor": 1.1},
}
PAIRS, SECONDS = 5, 10


def canaries():
    rows = []
    for name, planted in CASES.items():
        runs = pl.DataFrame([canary(seed, **planted) for seed in range(RUNS)], orient="row")
        stopped, halved = pl.col("outcome").is_in(["harm", "broken"]), pl.col("share") == 0.5
        shares = {"ever a win": pl.col("ever_won"), "rolled back": stopped}
        shares |= {"of which before 50%": stopped & ~halved, "reached 50%": halved}
        rows.append(runs.select(case=pl.lit(name), **{title: own.mean() for title, own in shares.items()}))
    show(f"Simulated canaries: {RUNS:,} runs of 40,000 users, looked at 100 times", pl.concat(rows))


def shadow(workspace, traffic, load):
    """Turn and turn about, so that the machine's drift falls on both."""
    times = {"off": [], "on": []}
    with Server(workspace) as server:
        together(closed_loop(server, traffic.pages(server, 500), 1))
        for _ in range(PAIRS):
            for state, own in times.items():
                if state == "on":
                    workspace.releases.shadow(compose="rule", force=True, reason="A benchmark.")
                time.sleep(3)
                own.append(together(open_loop(server, traffic.pages(server, int(SECONDS * load)), load))[0])
            time.sleep(1)
            figures = workspace.releases.status()["trial"]["evidence"].figures
            workspace.releases.stop()
    rows = [(state, *np.percentile(np.concatenate(own), [50, 99])) for state, own in times.items()]
    title = (
        f"At {load:.0f} pages a second. The last turn did {figures['requests']}, and shed {figures['shed']}"
    )
    show(title, pl.DataFrame(rows, ["shadow", "p50 ms", "p99 ms"], orient="row"))


def rollback(workspace, traffic):
    def until_last_stale_answer(server, start):
        last = start
        while time.perf_counter() < start + 2:
            if server.post("page", user_id=traffic.some_users(1)[0])["compose"] == "rule":
                last = time.perf_counter()
        return 1000 * (last - start)

    def settled():
        return all(own.post("page", user_id="1")["compose"] == "rule" for own in servers * 10)

    rows = []
    with Postgres() as cluster, ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        os.environ[URL_SETTING] = cluster.new_database()
        servers = [stack.enter_context(Server(workspace, "--workers", 2)) for _ in range(2)]
        for server in servers:
            server.http.headers["Connection"] = "close"  # So that each request may go to either worker.
        for how in ("admin call", "command") * 3:
            workspace.releases.promote(compose="rule", force=True, reason="A benchmark.")
            eventually(settled)
            waits = [pool.submit(until_last_stale_answer, own, time.perf_counter()) for own in servers]
            if how == "command":
                run(SHELFWISE, "release", "rollback", workspace.folder)
            else:
                servers[0].post("releases/rollback")
            rows.append((how, max(own.result() for own in waits)))
    slowest = pl.DataFrame(rows, ["how", "ms"], orient="row").group_by("how").max()
    show("From asking for a rollback to the last answer of the old release: 2 replicas of 2 workers", slowest)


def served():
    with TemporaryDirectory() as scratch:
        split = split_of("complete_journey", 0, scratch)
        init(split, split / "shop")
        run(SHELFWISE, "train", split / "shop")
        done = run(SHELFWISE, "release", "promote", split / "shop")
        print(f"\n{done.output}The gate took {done.seconds:.1f} s.")
        print(f"Reproducing it took {run(SHELFWISE, 'reproduce', split / 'shop', 'newest').seconds:.1f} s.")
        workspace, traffic = Workspace.open(split / "shop"), Traffic(split)
        (workspace.folder / "shelfwise.toml").write_text(
            "[serving]\nexploration = 0\n[release]\nplan = { periods = 1 }"
        )
        shadow(workspace, traffic, 750 / float(shared_script("peers/tree_yardstick.py").output))
        rollback(workspace, traffic)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("canaries", "served"):
        {"canaries": canaries, "served": served}[name]()
