"""Accuracy, time and memory on the two grocery logs, side by side with the two-stage peer."""

import argparse
import time
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.harness import SHELFWISE, init, run, shared_script, show, split_of
from shelfwise import Workspace

SHOPS = ("ta_feng", "complete_journey")
ACCURACY = {"lists": ("ndcg", "map"), "pages": ("page_ndcg", "new_item_hit")}


def scoring_seconds(workspace, targets, out, model=None):
    """As the peer's `recommend_s`: from a fitted model to written pages, in a process that is running."""
    Workspace.open(workspace).pages("warm-up", model=model)
    started = time.perf_counter()
    Workspace.open(workspace).pages(targets, model=model).write_parquet(out)
    return time.perf_counter() - started


def ours(split, name):
    workspace, targets = split / name, split / "targets.csv"
    return [
        init(split, workspace),
        run(SHELFWISE, "train", workspace),
        run(SHELFWISE, "pages", workspace, "--users", targets, "--out", split / "pages.parquet"),
    ]


def one_week(split):
    """Yield (measure, shelfwise, peer)."""
    peer = shared_script("peers/two_stage.py", split, split / "peer")
    shared_script("peers/tuned_pages.py", split, split / "peer")
    runs, workspace, targets = ours(split, "shop"), split / "shop", split / "targets.csv"
    run(SHELFWISE, "recommend", workspace, "--users", targets, "--out", split / "lists.parquet")
    for kind, theirs in ("lists", "lists"), ("pages", "tuned_pages"):
        files = split / f"{kind}.parquet", split / "peer" / f"{theirs}.parquet"
        own, other = (shared_script("judge/score.py", split, file).json() for file in files)
        yield from ((metric, own[metric], other[metric]) for metric in ACCURACY[kind])
    yield "seconds in all", sum(step.seconds for step in runs), peer.seconds
    yield from (
        (f"seconds to {name}", step.seconds, None)
        for name, step in zip(("init", "train", "pages"), runs, strict=True)
    )
    yield "peak MiB", max(step.peak_mib for step in runs), peer.peak_mib
    per_user = 1000 / own["users"]
    scoring = scoring_seconds(workspace, targets, split / "again.parquet")
    yield "ms a user", scoring * per_user, peer.json()["recommend_s"] * per_user
    run(
        SHELFWISE,
        "recommend",
        workspace,
        "--users",
        targets,
        "--model",
        "rules",
        "--out",
        split / "rules.parquet",
    )
    yield "rules: ndcg", shared_script("judge/score.py", split, split / "rules.parquet").json()["ndcg"], None
    yield (
        "rules: ms a user",
        scoring_seconds(workspace, targets, split / "again.parquet", "rules") * per_user,
        None,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks-back", type=int, nargs="+", default=[0, 1, 2], help="tune with 3 or more")
    weeks = parser.parse_args().weeks_back
    with TemporaryDirectory() as scratch:
        ours(split_of(SHOPS[0], 8, scratch), "compiles")
        for shop in SHOPS:
            rows = [row for week in weeks for row in one_week(split_of(shop, week, scratch))]
            frame = pl.DataFrame(rows, ["measure", "shelfwise", "peer"], orient="row")
            means = frame.group_by("measure", maintain_order=True).mean()
            show(
                f"{shop}, mean of weeks {weeks}",
                means.with_columns(ratio=pl.col("shelfwise") / pl.col("peer")),
            )


if __name__ == "__main__":
    main()
