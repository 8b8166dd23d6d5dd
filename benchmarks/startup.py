"""What a person waits for: help, one page, one list, and the one-time compilation."""

import statistics
import time
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import SHELFWISE, init, run, show, split_of
from shelfwise import Workspace

REPEATS = 7
USER, ITEM = "1", "1082185"


def call_seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main():
    with TemporaryDirectory() as scratch:
        split = split_of("complete_journey", 0, scratch)
        shop, empty_cache = split / "shop", {"NUMBA_CACHE_DIR": str(split / "kernels")}
        init(split, shop)
        job = [("train", shop), ("pages", shop, "--user", USER)]
        first, again = (sum(run(SHELFWISE, *step, env=empty_cache).seconds for step in job) for _ in range(2))
        rows = [("compilation, once", first - again)]
        commands = {
            "shelfwise --help": ["--help"],
            "shelfwise status": ["status", shop],
            "shelfwise pages --user": job[1],
            "shelfwise similar": ["similar", shop, ITEM],
        }
        for name, command in commands.items():
            rows.append((name, statistics.median(run(SHELFWISE, *command).seconds for _ in range(REPEATS))))
        rows.append(("shelfwise evaluate", run(SHELFWISE, "evaluate", shop).seconds))
        workspace = Workspace.open(shop)
        calls = {
            "Workspace.pages, one user": lambda: workspace.pages(USER),
            "Workspace.similar, alike": lambda: workspace.similar(ITEM),
            "Workspace.similar, together": lambda: workspace.similar(ITEM, "together"),
        }
        rows += [
            (name, statistics.median(call_seconds(call) for _ in range(REPEATS)))
            for name, call in calls.items()
        ]
    show("Complete Journey", pl.DataFrame(rows, ["wait", "seconds"], orient="row"))


if __name__ == "__main__":
    main()
