"""Every composer over one ranker on the two grocery logs, and what the generator costs.

python -m benchmarks.composers [--weeks-back 0 1 2] [--shops ta_feng complete_journey]
"""

import argparse
from itertools import product
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl
from msgspec.structs import replace

from benchmarks.groceries import SHOPS
from benchmarks.harness import SHELFWISE, init, run, shared_script, show, split_of
from shelfwise import Workspace
from shelfwise.core.arrays import pair_keys
from shelfwise.core.durations import now
from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.periods import Outcomes
from shelfwise.evaluation.totals import mean_of, numbered
from shelfwise.pages.composers import COMPOSERS
from shelfwise.pages.dealing import dealt_again, dealt_best
from shelfwise.pages.drafts import Draft
from shelfwise.pages.layout import PageConfig
from shelfwise.selection.scoring import score_engine
from shelfwise.training.neural.lessons import by_outlook
from shelfwise.workspace.engines import Engines

KINDS = {"all": PageConfig().row_kinds, "buy_again, category": ("buy_again", "category")}
SHAPES = {"6 x 8": (6, 1), "3 x 8, twice": (3, 2)}  # rows and pages
METRICS = ("page_ndcg", "page_hit", "row_hit", "repeat_hit", "new_item_hit")
BLIND = "hybrid, no side channel"


def outcomes_of(split, snapshot):
    """All that each buyer took. An item that the past lacks still counts, under a number that nothing has."""
    truth, catalog = pl.read_parquet(split / "truth.parquet").cast(pl.String), snapshot.catalog
    users, items = snapshot.audience.ids.places(truth["user_id"]), catalog.products_of(truth["item_id"])
    items = np.where(items < 0, len(catalog.norms) + truth["item_id"].rank("dense").to_numpy(), items)
    pairs = np.unique(pair_keys(users, items)[users >= 0])
    return Outcomes(np.unique(users[users >= 0]), pairs, np.ones(len(pairs), np.float32))


def scores_of(split, model, composers):
    """A row for each user whom the past knows. Strangers get `expected` from the generator's composers."""
    loaded = Engines(split / "shop").loaded({"model": model})
    engine, outcomes = loaded.engine(now()), outcomes_of(split, loaded.snapshot)
    ids = loaded.snapshot.audience.labels["user_id"].gather(outcomes.users)
    for (name, compose), kinds, shape in product(composers.items(), KINDS, SHAPES):
        rows, pages = SHAPES[shape]
        config = replace(PageConfig(), rows=rows, cols=8, compose=compose, row_kinds=KINDS[kinds])
        scores = score_engine(engine, outcomes.users, outcomes, config, 1, pages).by_user
        yield scores.select(
            *METRICS, user=ids, composer=pl.lit(name), kinds=pl.lit(kinds), shape=pl.lit(shape)
        )


def without_network(ranking, shelves, layout):
    """The hybrid's statistics and dealing, with each row chosen by its outlook alone."""
    draft, (rows, cols) = Draft(ranking, shelves, layout), layout.weights.shape
    for _ in range(rows):
        options = draft.next_row()
        draft.choose(options, by_outlook(options))
        draft.place(draft.open_items(), None, 0, cols)
    return dealt_best(shelves, layout, dealt_again(shelves, layout, draft.grid))


def one_week(split):
    shop = split / "shop"
    init(split, shop)
    training = run(SHELFWISE, "train", shop, "--with", "generator")
    model = training.output.split()[-1]
    scores = list(scores_of(split, model, {own: own for own in ("rule", "expected", "generator", "hybrid")}))
    with patch.dict(COMPOSERS, hybrid=without_network):
        scores += scores_of(split, model, {"hybrid, no network": "hybrid"})
    judged = {}
    for compose in "expected", "hybrid":
        Workspace.open(shop).pages(split / "targets.csv", compose=compose).write_parquet(
            split / "pages.parquet"
        )
        judged[f"{compose}, by the judge"] = shared_script(
            "judge/score.py", split, split / "pages.parquet"
        ).json()["page_ndcg"]
    trust = Engines(shop).loaded({}).model.additions.generator.weights.trust.item()
    (shop / "shelfwise.toml").write_text("[training]\nside_channel = false")
    scores += scores_of(split, Workspace.open(shop).train("generator").model, {BLIND: "hybrid"})
    return pl.concat(scores), {
        "seconds": training.seconds,
        "lambda": trust,
        **judged,
    }


def table_of(scores):
    for (kinds, shape), own in scores.group_by("kinds", "shape", maintain_order=True):
        totals = {
            name: {
                metric: mean_of(rows[metric].to_numpy(), np.ones(rows.height)).by_user(
                    numbered(rows["user"].to_numpy())
                )
                for metric in METRICS
            }
            for (name,), rows in own.group_by("composer", maintain_order=True)
        }
        for name, ours in totals.items():
            leads = {other: paired_bootstrap(totals[other], ours) for other in ("rule", "expected")}
            yield {"kinds": kinds, "shape": shape, "composer": name} | {
                **{metric: ours[metric].value for metric in METRICS},
                **{f"nDCG over {other}": lead_of(found["page_ndcg"]) for other, found in leads.items()},
                "hit over expected": lead_of(leads["expected"]["page_hit"]),
            }


def lead_of(comparison):
    value, low, high = (100 * own / comparison.baseline.value for own in comparison.difference)
    return f"{value:+.1f}% [{low:+.1f}, {high:+.1f}]"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weeks-back", type=int, nargs="+", default=[0, 1, 2], help="tune with 3 or more")
    parser.add_argument("--shops", nargs="+", default=SHOPS)
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for shop in asked.shops:
            scores, costs = zip(
                *(one_week(split_of(shop, own, scratch)) for own in asked.weeks_back), strict=True
            )
            show(f"{shop}: weeks {asked.weeks_back}", pl.DataFrame(table_of(pl.concat(scores))))
            show(f"{shop}: `train --with generator`, by week", pl.DataFrame(costs))


if __name__ == "__main__":
    main()
