"""One engine's lists and pages, scored against one period's outcomes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import SOURCE_BITS, Slate
from shelfwise.candidates.sources import LEARNED_SOURCES
from shelfwise.core.arrays import Flags, Ints, Longs, pair_keys
from shelfwise.core.spreading import spread
from shelfwise.engine.batch import blocks_of, for_all
from shelfwise.engine.engine import Engine, items_of, top_of
from shelfwise.evaluation.metrics import diversity, list_metrics, page_metrics
from shelfwise.evaluation.periods import Outcomes
from shelfwise.pages.layout import PageConfig
from shelfwise.ranking.scorer import TARGET

MOST_USERS = 20_000  # in a period; more would narrow the intervals by little


class Scores(NamedTuple):
    by_user: pl.DataFrame  # user, and a column for each metric
    sources: pl.DataFrame  # source, recall, alone: a row for each user and source
    coverage: float  # the share of the offered items that are on some page
    found: Longs  # the pair keys of users and the items on their pages that they took
    chances: pl.DataFrame  # of the listed items: the horizon's prediction, and what was observed


def sampled(users: Ints) -> Ints:
    return users[:: len(users) // MOST_USERS + 1]


def score_engine(
    engine: Engine, users: Ints, outcomes: Outcomes, config: PageConfig, top: int, pages: int = 1
) -> Scores:
    """Several pages count as one long one."""
    rows, cols = config.shape(engine.snapshot.catalog)

    def score_block(requests: Requests) -> tuple[pl.DataFrame, pl.DataFrame, Longs, pl.DataFrame, Ints]:
        def hits(request: Ints, items: Ints) -> Flags:
            return outcomes.grades_of(requests.users[request], items) > 0

        ranking = engine.rank(requests, max(top, engine.page_candidates(config)))
        taken = outcomes.counts_of(requests.users)
        listed, page, slate = top_of(ranking, top), engine.compose(ranking, config), ranking.slate
        for number in range(1, pages):
            following = engine.pages(requests.without(items_of(page, len(taken))), config)
            following["row"] += number * rows
            page = np.concatenate([page, following])  # type: ignore[assignment]
            page = page.take(np.argsort(page["request"], kind="stable"))
        on_page = hits(page["request"], page["item"])
        metrics = {
            "user": requests.users,
            **list_metrics(listed, hits(listed["request"], listed["item"]), taken, top),
            **page_metrics(page, on_page, taken, pages * rows, cols),
            "diversity": diversity(page["request"], page["item"], len(taken), engine.snapshot.catalog),
        }
        found = pair_keys(requests.users[page["request"][on_page]], page["item"][on_page])
        observed = outcomes.grades_of(requests.users[listed["request"]], listed["item"])
        chances = pl.DataFrame(
            {"predicted": ranking.heads[TARGET][listed["candidate"]], "observed": observed}
        )
        return (
            pl.DataFrame(metrics),
            _source_recall(slate, hits(slate.requests, slate.items), taken),
            found,
            chances,
            page["item"].copy(),
        )

    metrics, sources, found, chances, shown = zip(
        *spread(score_block, (requests for _, requests in blocks_of(users))), strict=True
    )
    return Scores(
        pl.concat(metrics),
        pl.concat(sources),
        len(np.unique(np.concatenate(shown))) / max(len(engine.stock.popular), 1),
        np.concatenate(found),
        pl.concat(chances),
    )


def list_ndcg(engine: Engine, users: Ints, outcomes: Outcomes, top: int) -> np.ndarray:
    listed = for_all(lambda requests: engine.lists(requests, top), users)
    hits = outcomes.grades_of(users[listed["request"]], listed["item"]) > 0
    return list_metrics(listed, hits, outcomes.counts_of(users), top)["ndcg"]


def _source_recall(slate: Slate, hit: Flags, taken: Longs) -> pl.DataFrame:
    requests, sources = slate.requests[hit], slate.candidates["sources"][hit]

    def recall(found: Flags) -> np.ndarray:
        return np.bincount(requests[found], minlength=len(taken)) / taken

    parts = [
        pl.DataFrame({"source": name, "recall": recall(sources & bit > 0), "alone": recall(sources == bit)})
        for name, bit in SOURCE_BITS.items()
        if name not in LEARNED_SOURCES or slate.block.additions.retrievers
    ]
    return pl.concat([*parts, pl.DataFrame({"source": "all", "recall": recall(sources > 0)})], how="diagonal")
