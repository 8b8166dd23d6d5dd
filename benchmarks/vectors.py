"""The top 100 of a million simulated vectors, through the engine's own search, filters and exact scores."""

import time
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import show
from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.requests import Requests
from shelfwise.engine.engine import Engine
from shelfwise.models.fitted import FittedRetriever, Retrieval
from shelfwise.models.indexes import index_of
from shelfwise.models.net import unit
from shelfwise.models.registry import configured
from shelfwise.networks.words import item_prints
from shelfwise.ranking.baselines import retriever_alone
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.training.preparation import prepare
from shelfwise.vectors.config import IndexConfig
from shelfwise.workspace.engines import open_folder

ITEMS, USERS, WIDTH, TOPICS, TOP = 1_000_000, 300, 64, 2000, 100


def shop_with_a_million_items(scratch, random):
    """Each user has ten items of three topics. An item's topic is its number's remainder."""
    topics = random.integers(TOPICS, size=(USERS, 3))[:, np.arange(10) % 3]
    items = topics + TOPICS * random.integers(ITEMS // TOPICS, size=topics.shape)
    days = np.datetime64("2024-01-01") + random.integers(60, size=items.size)
    events = pl.DataFrame(
        {"user_id": np.arange(USERS).repeat(10), "item_id": items.ravel(), "timestamp": days}
    )
    folder = open_folder(
        Workspace.create(scratch, events, pl.DataFrame({"item_id": np.arange(ITEMS)})).folder
    )
    return prepare(Ledger.read(folder.store), folder.config).shop


def searches(engine):
    for user in range(USERS):
        block = engine.block(Requests.one(user))
        [matches] = block.matches.values()
        started = time.perf_counter()
        found = matches.best(block.search, TOP).values["key"]
        yield found, 1000 * (time.perf_counter() - started)


def trial(shop, snapshot, vectors):
    weights = Retrieval(item_prints(shop.catalog), np.empty(0, np.uint64), vectors[0], {"vectors": vectors})
    retriever, started = FittedRetriever(configured("vectors", {}), weights), time.perf_counter()
    index_of(retriever)
    seconds, model = time.perf_counter() - started, retriever_alone("vectors", retriever, shop.plan, TOP)
    (found, times), (best, exact_times) = (
        zip(*searches(Engine(snapshot, model, Occasion(0, indexing=own))), strict=True)
        for own in (IndexConfig(), IndexConfig(exact_items=ITEMS))
    )
    recall = np.mean([np.isin(*own).mean() for own in zip(best, found, strict=True)])
    return recall, np.median(times), np.quantile(times, 0.99), np.median(exact_times), seconds


def main():
    random = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        snapshot = snapshot_of(shop := shop_with_a_million_items(scratch, random))
    topics = shop.catalog.labels["item_id"].cast(pl.Int64).to_numpy() % TOPICS
    noise, centres = (random.standard_normal((count, WIDTH), np.float32) for count in (ITEMS, TOPICS))
    worlds = {"in 2,000 topics": centres[topics] + noise, "with no structure": noise}
    rows = [(name, *trial(shop, snapshot, unit(own))) for name, own in worlds.items()]
    columns = ["vectors", "recall", "median ms", "p99 ms", "exact, ms", "seconds to build"]
    show("A million simulated vectors of 64 numbers", pl.DataFrame(rows, columns, orient="row"))


if __name__ == "__main__":
    main()
