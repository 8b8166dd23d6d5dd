"""A simulated log of H&M's size, from its files to a page for everyone."""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import SHELFWISE, run, show
from shelfwise import Workspace
from tests.servers import Server

SIZES = {"events": 31_000_000, "users": 1_400_000, "items": 105_000, "days": 730}


def steps(scratch, share):
    sizes = [
        part
        for name, own in SIZES.items()
        for part in (f"--{name}", own if name == "days" else int(share * own))
    ]
    run(SHELFWISE, "simulate", scratch / "files", "--generate", "--files-only", *sizes)
    files = {
        name: next((scratch / "files/generated").glob(f"{name}*")) for name in ("events", "items", "users")
    }
    shop = scratch / "shop"
    commands = {
        "init": ["init", shop, *(part for name, path in files.items() for part in (f"--{name}", path))],
        "train": ["train", shop],
        "pages --all": ["pages", shop, "--all", "--out", scratch / "pages"],
    }
    for name, command in commands.items():
        yield name, *run(SHELFWISE, *command)[:2]
    shutil.rmtree(scratch / "pages")
    workspace, started = Workspace.open(shop), time.perf_counter()
    with Server(workspace, "--model", workspace.status().candidate):
        yield "serve, until it is ready", time.perf_counter() - started, None


def main(share):
    with TemporaryDirectory() as scratch:
        table = pl.DataFrame(steps(Path(scratch), share), ["step", "seconds", "peak MiB"], orient="row")
    show(f"{int(share * SIZES['events']):,} simulated events", table)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
