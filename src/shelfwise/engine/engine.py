"""The one path: request, candidates, filters, features, heads, value, rows, page, reasons."""

import numpy as np

from shelfwise.candidates.block import Block, Requests
from shelfwise.candidates.slate import Candidates, Slate, gather
from shelfwise.candidates.stock import stock_of
from shelfwise.core.arrays import NONE, Ragged, Table, joined, lengths_of, spans, starts_of
from shelfwise.engine.shown import Shown, shown_of
from shelfwise.pages.composers import COMPOSERS
from shelfwise.pages.layout import PageConfig, layout_of
from shelfwise.pages.shelves import shelves_of
from shelfwise.ranking.model import Recipe
from shelfwise.ranking.scorer import Ranking, Scorer, rank
from shelfwise.snapshot.snapshot import Snapshot

FEWEST_CANDIDATES = 200
CANDIDATES_PER_SLOT = 4


class Engine:
    """Training, backtests and every command run through here, a block of requests at a time."""

    def __init__(self, snapshot: Snapshot, recipe: Recipe, scorer: Scorer, moment: int) -> None:
        self.snapshot, self.recipe, self.scorer = snapshot, recipe, scorer
        self.stock = stock_of(snapshot, recipe.plan, snapshot.catalog.availability.at(moment))

    def block(self, requests: Requests) -> Block:
        return Block(self.snapshot, self.recipe.plan, self.stock, requests)

    def candidates(self, requests: Requests, wanted: int = FEWEST_CANDIDATES) -> tuple[Block, Candidates]:
        block = self.block(requests)
        return block, gather(block, self.recipe.limits, max(wanted, FEWEST_CANDIDATES))

    def rank(self, requests: Requests, wanted: int = FEWEST_CANDIDATES) -> Ranking:
        return rank(Slate(*self.candidates(requests, wanted)), self.scorer, self.recipe.weights)

    def lists(self, requests: Requests, top: int) -> Table[Shown]:
        return top_of(self.rank(requests, top), top)

    def pages(self, requests: Requests, config: PageConfig, page: int = 1) -> Table[Shown]:
        """A later page is the first page of what the earlier ones left."""
        while True:
            shown = compose(self.rank(requests, page_candidates(config)), config)
            page -= 1
            if page == 0 or not len(shown):
                return shown
            starts = starts_of(np.bincount(shown["request"], minlength=len(requests.users)))
            requests = requests._replace(excluded=joined(requests.excluded, Ragged(starts, shown["item"])))


def page_candidates(config: PageConfig) -> int:
    return CANDIDATES_PER_SLOT * config.rows * config.cols


def top_of(ranking: Ranking, top: int) -> Table[Shown]:
    starts = ranking.slate.starts
    places = spans(starts[:-1], np.minimum(lengths_of(starts), top)).values
    return shown_of(ranking, ranking.order[places], position=places - starts[ranking.slate.requests[places]])


def compose(ranking: Ranking, config: PageConfig) -> Table[Shown]:
    layout = layout_of(config, ranking.slate.block.stock)
    shelves = shelves_of(ranking, config.row_kinds, layout.shortest)
    grid = COMPOSERS[config.compose](shelves, layout)
    request, row, position = np.nonzero(grid.slots != NONE)
    shelf = shelves.table.take(grid.rows[request, row])
    return shown_of(ranking, grid.slots[request, row, position], position, row, shelf["kind"], shelf["key"])
