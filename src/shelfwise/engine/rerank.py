"""The caller's own items, in the order that a user would like them."""

import numpy as np

from shelfwise.candidates.proposals import proposals_of
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import slate_of
from shelfwise.core.arrays import Ints, Table, one_list
from shelfwise.engine.engine import Engine, top_of
from shelfwise.engine.shown import Shown
from shelfwise.ranking.ranking import Ranking


def rerank(engine: Engine, requests: Requests, variants: Ints) -> tuple[Ranking, Table[Shown]]:
    """For one request. What may not be shown is left out, and variants of one product stay together."""
    variants = variants[engine.stock.available[variants]]
    products = engine.snapshot.catalog.availability.products[variants]
    items, firsts = np.unique(products, return_index=True)
    block = engine.block(requests._replace(may_repeat=True))
    ranking = engine.score(
        slate_of(proposals_of(one_list(items).starts, items, -firsts), block, len(items) + 1)
    )
    ranked = top_of(ranking, len(items))
    places, given = np.nonzero(ranked["item"][:, None] == products)
    shown = ranked.take(places)
    shown["variant"], shown["position"] = variants[given], np.arange(len(shown))
    return ranking, shown
