"""The retrievers alone beside the peers of the same name, and each addition with the trees, on the groceries.

SHELFWISE_PEER_PYTHON names the Python of the environment that the peers' libraries need.
"""

import argparse
import os
import time
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.groceries import SHOPS
from benchmarks.harness import SHARED, init, run, shared_script, show, split_of
from shelfwise import Workspace
from shelfwise.candidates.occasion import Occasion
from shelfwise.core.progress import SILENT
from shelfwise.engine.batch import for_all
from shelfwise.engine.engine import Engine
from shelfwise.models.registry import configured
from shelfwise.ranking.baselines import retriever_alone
from shelfwise.snapshot.catalog import FOREVER
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.snapshot import snapshot_of
from shelfwise.training.preparation import prepare
from shelfwise.training.retrievers import fits_at
from shelfwise.training.tutor import Run
from shelfwise.workspace.engines import open_folder

PEERS = {"ta_feng": ("als", "bpr"), "complete_journey": ("als", "bpr", "sasrec")}  # the other takes too long
ALONE = ("als", "bpr", "sasrec", "mf", "ease", "session2vec", "youtube", "two_tower")
ADDED = ("", "als", "wide_deep", "als,two_tower,wide_deep")


def ndcg(split, lists):
    lists.write_parquet(split / "lists.parquet")
    return shared_script("judge/score.py", split, split / "lists.parquet").json()["ndcg"]


def alone(split, name):
    """Timed as the peer is: from the stored log to the lists, with the libraries loaded."""
    started, folder = time.perf_counter(), open_folder(split / "shop")
    shop = prepare(Ledger.read(folder.store), folder.config).shop
    [fitted] = fits_at(shop, [FOREVER], configured(name, {}), {}, Run(name, 0, SILENT, None))
    engine = Engine(snapshot_of(shop), retriever_alone(name, fitted, shop.plan, 12), Occasion(0))
    targets = pl.read_csv(split / "targets.csv", infer_schema=False)["user_id"]
    shown = for_all(lambda own: engine.lists(own, 12), shop.audience.ids.places(targets))
    items = shop.catalog.labels["item_id"].gather(shown["item"])
    lists = pl.DataFrame([targets.gather(shown["request"]), items, pl.Series("rank", shown["position"] + 1)])
    seconds = time.perf_counter() - started
    return ndcg(split, lists), seconds


def peer(split, name):
    script = os.environ["SHELFWISE_PEER_PYTHON"], SHARED / "peers/libraries.py", name, split, split / "peer"
    times = run(*script, env={"OPENBLAS_NUM_THREADS": "1"}).output.splitlines()[-1]
    return ndcg(split, pl.read_parquet(split / "peer/lists.parquet")), sum(
        pl.read_json(times.encode()).row(0)
    )


def added(split, names):
    started, workspace = time.perf_counter(), Workspace.open(split / "shop")
    workspace.train(names or ())
    seconds = time.perf_counter() - started
    return ndcg(split, workspace.recommend(split / "targets.csv")), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["alone", "added"])
    parser.add_argument("--weeks-back", type=int, nargs="+", default=[0, 1, 2], help="tune with 3 or more")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for shop in SHOPS:
            splits = [split_of(shop, week, scratch) for week in asked.weeks_back]
            for split in splits:
                init(split, split / "shop")
            if "alone" in asked.parts:
                alone(splits[0], "ease")  # It loads the kernels.
                rows = [
                    (
                        name,
                        *alone(splits[0], name),
                        *(peer(splits[0], name) if name in PEERS[shop] else [None] * 2),
                    )
                    for name in ALONE
                ]
                columns = ["model", "nDCG@12", "seconds", "the peer's", "its seconds"]
                show(f"{shop}, alone, week {asked.weeks_back[0]}", pl.DataFrame(rows, columns, orient="row"))
            if "added" in asked.parts:
                rows = [(names or "none", *added(split, names)) for names in ADDED for split in splits]
                table = pl.DataFrame(rows, ["with", "nDCG@12", "seconds to train"], orient="row")
                show(
                    f"{shop}, mean of weeks {asked.weeks_back}",
                    table.group_by("with", maintain_order=True).mean(),
                )


if __name__ == "__main__":
    main()
