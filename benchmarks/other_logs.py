"""Accuracy beyond next week's groceries: short videos, expiring news, and completing a basket."""

from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import SHARED, show
from shelfwise import Workspace
from shelfwise.evaluation.bootstrap import mean_intervals
from tests.news import news_trial

TOP = 12
BASKETS_FROM = datetime(2017, 10, 23)


def short_videos(folder):
    log = pl.read_parquet(SHARED / "data/kuairand_pure/log.parquet")
    clicks = log.filter(pl.col("is_click") == 1).select("user_id", "video_id", "time_ms")
    backtest = Workspace.create(folder, clicks, type="view").evaluate()
    metrics = backtest.metrics.filter(pl.col("model").is_in(["shelfwise", "popularity"]))
    show(
        f"KuaiRand clicks, 3 x {backtest.horizon}",
        metrics.filter(pl.col("metric").is_in(["ndcg", "recall", "page_ndcg"])),
    )


def baskets(folder):
    """Hold one item of each later basket out, and ask for it with the rest as an anonymous cart."""
    data = SHARED / "data/complete_journey"
    log = pl.read_parquet(data / "transactions.parquet").filter(pl.col("quantity") > 0)
    past, later = (
        log.filter((pl.col("transaction_timestamp") >= BASKETS_FROM) == side) for side in (False, True)
    )
    workspace = Workspace.create(folder, past, data / "products.parquet")
    workspace.train()
    lines = past.select("basket_id", item=pl.col("product_id").cast(pl.String)).unique()
    last_week = (
        past.filter(pl.col("week") == pl.col("week").max())["product_id"].cast(pl.String).rename("item")
    )
    popular = last_week.value_counts().sort("count", "item", descending=True)["item"].head(300)

    def co_occurring(cart):
        shared = lines.filter(pl.col("item").is_in(cart)).select("basket_id").join(lines, on="basket_id")
        return shared["item"].value_counts().sort("count", "item", descending=True)["item"].head(300)

    finders = {
        "similar --kind together": lambda cart: workspace.similar(cart, "together", top=TOP)["item_id"],
        "raw co-occurrence": co_occurring,
        "popularity": lambda cart: popular,
    }
    known = later.join(past, on="product_id", how="semi").sort("basket_id", "product_id")
    carts = known.group_by("basket_id", maintain_order=True).agg(
        pl.first("household_id"), pl.col("product_id").cast(pl.String)
    )
    carts = carts.filter(pl.col("product_id").list.len().is_between(2, 100))
    random = np.random.default_rng(0)
    hits = []
    for items in carts["product_id"]:
        held_out, *cart = random.permutation(items.to_list()).tolist()
        hits.append(
            [held_out in [item for item in find(cart) if item not in cart][:TOP] for find in finders.values()]
        )
    hits = np.array(hits, float)
    low, high = mean_intervals(hits[:, :1] - hits, carts["household_id"].to_numpy())
    table = pl.DataFrame(
        {"finder": list(finders), f"hit@{TOP}": hits.mean(axis=0), "lead low": low, "lead high": high}
    )
    show(f"Complete Journey, {len(hits):,} baskets", table)


def main():
    with TemporaryDirectory() as scratch:
        short_videos(Path(scratch) / "videos")
        baskets(Path(scratch) / "baskets")
        show("Simulated news, nDCG@12", pl.DataFrame([news_trial(Path(scratch) / "news")._asdict()]))


if __name__ == "__main__":
    main()
