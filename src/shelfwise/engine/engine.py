"""The one path: request, candidates, filters, features, heads, value, rows, page, reasons."""

import numpy as np

from shelfwise.candidates.block import Block, Requests
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.slate import Candidates, Slate, gather
from shelfwise.candidates.stock import Stock, stock_of
from shelfwise.core.arrays import NONE, Ragged, Table, lengths_of, spans, starts_by
from shelfwise.engine.shown import Shown, shown_of
from shelfwise.pages.composers import COMPOSERS
from shelfwise.pages.layout import PageConfig, layout_of
from shelfwise.pages.shelves import shelves_of
from shelfwise.ranking.model import Model
from shelfwise.ranking.ranking import Ranking, rank
from shelfwise.snapshot.snapshot import Snapshot

FEWEST_CANDIDATES = 200
CANDIDATES_PER_SLOT = 4
SMALL_CATALOG = 500  # is scored whole
CAPPED_CANDIDATES = 2000


class Engine:
    """Training, backtests and every command run through here, a block of requests at a time."""

    def __init__(
        self, snapshot: Snapshot, model: Model, occasion: Occasion, last: Stock | None = None
    ) -> None:
        self.snapshot, self.model, self.occasion = snapshot, model, occasion
        self.stock = stock_of(snapshot, model.recipe.plan, occasion, last)

    def block(self, requests: Requests) -> Block:
        return Block(self.snapshot, self.model.recipe.plan, self.stock, self.occasion, requests)

    def candidates(self, requests: Requests, wanted: int = 0) -> tuple[Block, Candidates]:
        block, offered = self.block(requests), len(self.stock.popular)
        fewest = CAPPED_CANDIDATES if self.occasion.policy.caps else FEWEST_CANDIDATES
        wanted = max(wanted, fewest, offered * (offered <= SMALL_CATALOG))
        return block, gather(block, self.model.recipe.limits, wanted)

    def score(self, slate: Slate) -> Ranking:
        return rank(slate, self.model.scorer, self.model.recipe.weights)

    def rank(self, requests: Requests, wanted: int = 0) -> Ranking:
        return self.score(Slate(*self.candidates(requests, wanted)))

    def page_candidates(self, config: PageConfig) -> int:
        rows, cols = config.shape(self.snapshot.catalog)
        return CANDIDATES_PER_SLOT * rows * cols

    def rank_for_page(self, requests: Requests, config: PageConfig, page: int = 1) -> Ranking:
        """A later page is the first page of what the earlier ones left."""
        ranking = self.rank(requests, self.page_candidates(config))
        if page == 1 or not len(shown := compose(ranking, config)):
            return ranking
        starts = starts_by(shown["request"], len(requests.users))
        return self.rank_for_page(requests.without(Ragged(starts, shown["item"])), config, page - 1)

    def lists(self, requests: Requests, top: int) -> Table[Shown]:
        return top_of(self.rank(requests, top), top)

    def pages(self, requests: Requests, config: PageConfig, page: int = 1) -> Table[Shown]:
        return compose(self.rank_for_page(requests, config, page), config)


def top_of(ranking: Ranking, top: int) -> Table[Shown]:
    starts, order = ranking.order
    places = spans(starts[:-1], np.minimum(lengths_of(starts), top)).values
    return shown_of(ranking, order[places], position=places - starts[ranking.slate.requests[order[places]]])


def compose(ranking: Ranking, config: PageConfig) -> Table[Shown]:
    layout = layout_of(config, ranking.slate.block)
    shelves = shelves_of(ranking, config.row_kinds, layout)
    grid = COMPOSERS[config.compose](shelves, layout)
    request, row, position = np.nonzero(grid.slots != NONE)
    shelf = shelves.table.take(grid.rows[request, row])
    keys = np.where(shelf["kind"] == layout.spare, row, shelf["key"])
    return shown_of(ranking, grid.slots[request, row, position], position, row, shelf["kind"], keys)
