"""What one retriever makes of a block's users: its best items for each, and its scores of any items."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from shelfwise.candidates.bindings import Binding, binding_of
from shelfwise.candidates.eligibility import Eligibility, allowed
from shelfwise.candidates.proposals import Proposals, no_proposals, proposals_of
from shelfwise.candidates.stock import Stock
from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, lengths_of, starts_by
from shelfwise.core.kernels import dot, keep_best, kernel, step
from shelfwise.models.fitted import FittedRetriever
from shelfwise.models.indexes import index_of
from shelfwise.models.past import Histories
from shelfwise.models.protocols import ItemScorer
from shelfwise.snapshot.catalog import UNMEASURED
from shelfwise.snapshot.log import Event
from shelfwise.snapshot.snapshot import Snapshot
from shelfwise.vectors.config import IndexConfig
from shelfwise.vectors.qdrant import qdrant_at

INDEX_UNAVAILABLE = "index_unavailable"
TILE = 256  # rows, which stay in cache while every request of the block scores them
MOST_WANTED = 2000  # of an index


class Search(NamedTuple):
    stock: Stock
    eligibility: Eligibility
    indexing: IndexConfig
    fallbacks: set[str]


class Matches(Protocol):
    def best(self, search: Search, limit: int) -> Proposals: ...

    def scores(self, requests: Ints, items: Ints) -> Floats:
        """[pair, aspect]; UNMEASURED where it knows nothing of the item or of the user."""


def matches_of(
    retriever: FittedRetriever, snapshot: Snapshot, users: Ints, events: Ragged[Table[Event]]
) -> Matches:
    if not len(retriever.weights.items):
        return _Nothing(len(users), len(retriever.model.aspects))
    binding = binding_of(retriever, snapshot)
    histories = Histories.of(events, binding.stored, binding.segments[snapshot.audience.segments[users]])
    if isinstance(retriever.model, ItemScorer):
        return _Scored(retriever.model.scores(retriever.weights.weights, histories), binding, histories)
    return Queried(retriever, binding, histories)


class _Nothing(NamedTuple):
    requests: int
    aspects: int

    def best(self, search: Search, limit: int) -> Proposals:
        return no_proposals(self.requests)

    def scores(self, requests: Ints, items: Ints) -> Floats:
        return np.full((len(items), self.aspects), UNMEASURED, np.float32)


class _Scored:
    def __init__(self, scores: Floats, binding: Binding, histories: Histories) -> None:
        self._scores, self._binding, self._is_known = np.nan_to_num(scores), binding, histories.any_liked()

    def best(self, search: Search, limit: int) -> Proposals:
        items = self._binding.items
        requests, rows = ((self._scores > 0) & (items != NONE) & self._is_known[:, None]).nonzero()
        return proposals_of(starts_by(requests, len(self._scores)), items[rows], self._scores[requests, rows])

    def scores(self, requests: Ints, items: Ints) -> Floats:
        rows = self._binding.rows[items]
        is_known = (rows != NONE) & self._is_known[requests]
        return np.where(is_known, self._scores[requests, rows], UNMEASURED).astype(np.float32)[:, None]


class Space(NamedTuple):
    vectors: Floats
    binding: Binding


class Best(NamedTuple):
    """[request, place]"""

    items: Ints
    scores: Floats


class Queried:
    def __init__(self, retriever: FittedRetriever, binding: Binding, histories: Histories) -> None:
        self.retriever, self._space = retriever, Space(retriever.vectors, binding)
        self.queries, self.is_known = retriever.queries(histories), histories.any_liked()

    def scores(self, requests: Ints, items: Ints) -> Floats:
        return _scores(
            self.queries, self.is_known, self._space, self.retriever.weights.centre, requests, items
        )

    def best(self, search: Search, limit: int) -> Proposals:
        """An index knows nothing of what may be shown. Where its shortlist falls short, all is searched."""
        shape, binding = (len(self.queries), limit), self._space.binding
        best = Best(np.full(shape, NONE, np.int32), np.full(shape, -np.inf, np.float32))
        asking = np.flatnonzero(self.is_known).astype(np.int32)
        if len(asking) and (shortlists := self._shortlists(search, asking, limit)):
            borrowers = np.arange(len(self._space.vectors), len(binding.items), dtype=np.int32)
            for n, rows in enumerate(shortlists):
                among = np.append(np.unique(rows[rows < len(self._space.vectors)]), borrowers)
                _search(self.queries, asking[n : n + 1], self._space, among, search.eligibility, best)
            asking = asking[best.items[asking, -1] == NONE]
            best.items[asking], best.scores[asking] = NONE, -np.inf
        if len(asking):
            offered = search.stock.popular
            among = binding.every if len(binding.every) <= len(offered) else binding.rows[offered]
            _search(self.queries, asking, self._space, among, search.eligibility, best)
        requests, places = (best.items != NONE).nonzero()
        return proposals_of(
            starts_by(requests, shape[0]), best.items[requests, places], best.scores[requests, places]
        )

    def _shortlists(self, search: Search, asking: Ints, limit: int) -> list[Ints] | None:
        config, offered = search.indexing, len(search.stock.popular)
        is_large = min(len(self._space.vectors), offered) > config.exact_items
        if not (is_large or config.qdrant):
            return None
        barred, queries = lengths_of(search.eligibility.starts)[asking], self.queries[asking, 0]
        thinning = len(search.stock.offered) / max(offered, 1)
        wanted = np.minimum(limit * thinning + barred, MOST_WANTED).astype(np.int64).tolist()
        if config.qdrant:
            seconds = len(asking) * config.timeout_ms / 1000
            if found := qdrant_at(config.qdrant).shortlists(
                self.retriever.digest, queries, max(wanted), seconds
            ):
                return [rows[:count] for rows, count in zip(found, wanted, strict=True)]
            search.fallbacks.add(INDEX_UNAVAILABLE)
        return list(map(index_of(self.retriever).shortlist, queries, wanted)) if is_large else None


@step
def _score(query: Floats, space: Space, row: int) -> Any:
    if row < len(space.vectors):
        return dot(query, space.vectors[row])
    return dot(query, space.binding.borrowed[row - len(space.vectors)])


@kernel
def _scores(
    queries: Floats, is_known: Flags, space: Space, centre: Floats, requests: Ints, items: Ints
) -> Floats:
    scores = np.full((len(items), queries.shape[1]), UNMEASURED, np.float32)
    for n in range(len(items)):
        row = space.binding.rows[items[n]]
        if row != NONE and is_known[requests[n]]:
            for aspect in range(queries.shape[1]):
                query = queries[requests[n], aspect]
                scores[n, aspect] = _score(query, space, row) - dot(query, centre)
    return scores


@kernel
def _search(
    queries: Floats, asking: Ints, space: Space, among: Ints, eligibility: Eligibility, best: Best
) -> None:
    for first in range(0, len(among), TILE):
        for request in asking:
            _offer(queries[request, 0], request, space, among[first : first + TILE], eligibility, best)


@step
def _offer(
    query: Floats, request: int, space: Space, among: Ints, eligibility: Eligibility, best: Best
) -> None:
    items, scores = best.items[request], best.scores[request]
    for row in among:
        score = scores[-1] if row == NONE else _score(query, space, row)
        if score > scores[-1]:
            item = space.binding.items[row]
            if item != NONE and allowed(eligibility, request, item):
                keep_best(items, scores, len(items), item, score)
