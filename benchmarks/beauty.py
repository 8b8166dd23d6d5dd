"""The neural retrievers on Amazon Beauty: each user's last item is held out, and all items are ranked."""

import sys
import time
from datetime import datetime
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, show
from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.core.progress import SILENT
from shelfwise.engine.batch import for_all
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.bootstrap import mean_intervals
from shelfwise.models.registry import configured
from shelfwise.ranking.baselines import retriever_alone
from shelfwise.snapshot.catalog import FOREVER
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import LearningConfig
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.store.store import Store
from shelfwise.training.preparation import prepare
from shelfwise.training.retrievers import fit_retriever
from shelfwise.training.tutor import Run

TOP = 10
# Chosen on each user's last item but one, which `validation` scores.
TRIALS = [
    ("sasrec", {}),
    ("sasrec", {"epochs": 30, "dropout": 0.5, "negatives": 512}),
    ("two_tower", {"epochs": 6}),
    ("two_tower", {"epochs": 6, "log_q": False}),
]


def held_out(scratch, back):
    """The shop without each user's last items, and the first of those. A step in the log is a day."""
    rows = pl.read_parquet(SHARED / "data/amazon_beauty/interactions.parquet").with_columns(
        pl.col("user_id", "item_id").cast(pl.String),
        back=pl.max("position").over("user_id") - pl.col("position"),
    )
    earlier = rows.filter(pl.col("back") > back)
    events = earlier.select("user_id", "item_id", timestamp=datetime(2020, 1, 1) - pl.duration(days="back"))
    folder = Workspace.create(scratch, events, rows.select("item_id").unique().sort("item_id")).folder
    config = Config(learning=LearningConfig(horizon="7d", repeats=False))
    shop, later = prepare(Ledger.read(Store.open(folder / "store")), config).shop, rows.filter(back=back)
    return shop, shop.audience.ids.places(later["user_id"]), shop.catalog.ids.places(later["item_id"])


def trial(shop, users, wanted, name, settings):
    started = time.perf_counter()
    fitted = fit_retriever(shop, FOREVER, configured(name, {name: settings}), {}, Run(name, 0, SILENT, None))
    seconds = time.perf_counter() - started
    engine = Engine(snapshot_of(shop), retriever_alone(name, fitted, shop.plan, TOP), Occasion(0))
    shown = for_all(lambda requests: engine.lists(requests, TOP), users)
    hits = shown[shown["item"] == wanted[shown["request"]]]
    by_user = np.zeros((len(users), 2))
    by_user[hits["request"]] = np.column_stack([np.ones(len(hits)), 1 / np.log2(hits["position"] + 2)])
    (hit, ndcg), (lows, highs) = by_user.mean(axis=0), mean_intervals(by_user, users)
    return name, str(settings), hit, lows[0], highs[0], ndcg, lows[1], highs[1], seconds


def main(back):
    with TemporaryDirectory() as scratch:
        split = held_out(scratch, back)
        rows = [trial(*split, *own) for own in TRIALS]
    columns = ["model", "settings", "HR@10", "low", "high", "nDCG@10", "its low", "its high", "seconds"]
    show("Amazon Beauty, full ranking", pl.DataFrame(rows, columns, orient="row"))


if __name__ == "__main__":
    main(int(sys.argv[1:] == ["validation"]))
