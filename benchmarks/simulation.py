"""The closed loop, what pairing gains, and the simulator's speed. Every figure here is simulated.

python -m benchmarks.simulation [--seeds 3] [--generate 31000000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.harness import SHELFWISE, run, show
from shelfwise import Workspace
from shelfwise.core.progress import SILENT

SIDES = ("newest:rule", "newest:expected")
TIMED_USERS = 5_000
LOOP = {"users": 1_000, "days": 3}  # most of its time goes to fitting heads, which grows with these


def closed_loop(shop, seed):
    rounds = shop.simulate_rounds(5, seed=seed, **LOOP)
    show(f"Simulated closed loop in world {seed}: the models", rounds.models)
    show(f"Simulated closed loop in world {seed}: lead is the model's less the side's", rounds.simulated)


def widths(shop, seed):
    def width(design):
        figures = shop.simulate(*SIDES, design=design, seed=seed).simulated
        return figures.select("metric", **{design: pl.col("high") - pl.col("low")})

    both = width("paired").join(width("split"), on="metric", maintain_order="left")
    return both.with_columns(world=seed, ratio=pl.col("split") / pl.col("paired"))


def speed(shop):
    """Of the whole call, which also reads the log and builds a snapshot."""
    started = time.perf_counter()
    pages = shop.simulate(*SIDES, users=TIMED_USERS).sides["pages"].sum()
    seconds = time.perf_counter() - started
    return {"pages": pages, "seconds": seconds, "pages a second": pages / seconds}


def generating(folder, events):
    sizes = ["--events", events, "--users", max(events // 23, 1), "--items", max(events // 300, 10)]
    done = run(SHELFWISE, "simulate", folder, "--generate", "--files-only", *sizes)
    return {"events": events, "seconds": done.seconds, "peak MiB": done.peak_mib}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="how many worlds to try")
    parser.add_argument("--generate", type=int, metavar="EVENTS", help="only time the writing of a log")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.generate:
            show("Generating a log", pl.DataFrame([generating(scratch, asked.generate)]))
            return
        ratios, speeds = [], []
        for seed in range(asked.seeds):
            shop = Workspace.generate(Path(scratch) / str(seed), seed=seed, progress=SILENT)
            shop.train()
            closed_loop(shop, seed)
            ratios.append(widths(shop, seed))
            speeds.append(speed(shop))
        show("Simulated interval widths, rule against expected, 2,000 users", pl.concat(ratios))
        show("Speed", pl.DataFrame(speeds))


if __name__ == "__main__":
    main()
