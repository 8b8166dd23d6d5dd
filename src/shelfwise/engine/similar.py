"""Items that stand in for some given ones, or that go with them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from shelfwise.candidates.alike import Reach, content_of, lookalikes
from shelfwise.candidates.baskets import LARGEST_BASKET, complements
from shelfwise.candidates.block import Block
from shelfwise.candidates.habits import Habit
from shelfwise.candidates.matches import matches_of
from shelfwise.candidates.proposals import Proposals, proposals_of
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import slate_of
from shelfwise.candidates.together import companions
from shelfwise.core.arrays import NONE, Ints, Ragged, Table, new_table, one_list
from shelfwise.core.lists import kept
from shelfwise.engine.engine import FEWEST_CANDIDATES, Engine, top_of
from shelfwise.engine.shown import Shown
from shelfwise.models.retrievers.content import Content
from shelfwise.pages.reasons import CLOSE_TASTE, Reason
from shelfwise.ranking.ranking import Ranking, ranked_by
from shelfwise.ranking.scorer import TARGET
from shelfwise.snapshot.log import Event
from shelfwise.snapshot.neighbours import Groups, groups_in
from shelfwise.snapshot.snapshot import Snapshot

WIDE_REACH = Reach(anchors=100, tokens=32, best_sellers=2000, newest=200)
SAME_BUYERS = 0.3  # against a content cosine
TIE_BREAK = 1e-3
CLOSE_CONTENT = 0.3  # a cosine
CONTENT_ANCHORS, CONTENT_DEPTH = 10, 100
PERSONAL = 0.3  # the power of the user's own chance of taking the item


class Similar:
    """It indexes the baskets on first use, so keep it for as long as its snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def _baskets(self) -> Groups:
        snapshot = self._snapshot
        return groups_in(
            snapshot.histories,
            len(snapshot.charts.stats),
            by_visit=True,
            oldest=np.inf,
            largest=LARGEST_BASKET,
        )

    def find(
        self, engine: Engine, variants: Ints, kind: str, requests: Requests, personal: bool, top: int
    ) -> tuple[Ranking, Table[Shown]]:
        """For one request. If it is personal, what the user would take comes sooner."""
        items, firsts = np.unique(engine.snapshot.catalog.availability.products[variants], return_index=True)
        given = new_table(Habit, len(items))
        given["key"], given["variant"], given["pull"] = items, variants[firsts], 1
        block = engine.block(requests.without(one_list(items)))
        scores, anchors, reasons = self._blend(self._evidence(block, one_list(given), kind))
        found = np.flatnonzero(scores).astype(np.int32)
        proposals = proposals_of(one_list(found).starts, found, scores[found])
        slate = slate_of(proposals, block, max(top + 1, FEWEST_CANDIDATES))
        similarity = scores[slate.items]
        if personal:
            heads = engine.score(slate).heads
            similarity = similarity * heads[TARGET].clip(1e-6) ** PERSONAL
        else:
            heads = {TARGET: similarity / similarity.max(initial=1e-9)}
        ranking = ranked_by({"similarity": similarity}, slate, engine.model.scorer, heads)
        shown = top_of(ranking, top)
        linked = anchors[shown["item"]] != NONE
        shown["reason"] = np.where(linked, reasons[shown["item"]], shown["reason"])
        shown["detail"] = np.where(linked, anchors[shown["item"]], shown["detail"])
        shown["reasons"] |= linked << shown["reason"]
        return ranking, shown

    def _evidence(
        self, block: Block, given: Ragged[Table[Habit]], kind: str
    ) -> list[tuple[Reason, float, Proposals]]:
        """Weighted proposals. Where several name an item, the last gives the reason."""
        snapshot, stock = block.snapshot, block.stock
        if kind == "together":
            return [(Reason.TOGETHER, 1, complements(given.values, self._baskets))]
        alike = lookalikes(given, content_of(stock), block.eligibility, block.slots, WIDE_REACH)
        kindred = companions(given, snapshot.kindred, block.slots, len(given.values))
        return [
            (Reason.SAME_BUYERS, SAME_BUYERS, kindred),
            *((Reason.ALIKE, 1, own) for own in _in_content(block, given.values)),
            (Reason.ALIKE, 1, alike),
            (Reason.ALIKE, 1, _in_taste(given.values, snapshot)),
        ]

    def _blend(self, evidence: list[tuple[Reason, float, Proposals]]) -> tuple[np.ndarray, Ints, Ints]:
        """By item: its score, anchor and reason. Best sellers break ties, and follow where evidence ends."""
        pace = self._snapshot.charts.stats["pace"]
        scores, anchors = np.zeros(len(pace), np.float32), np.full(len(pace), NONE, np.int32)
        reasons = anchors.copy()
        for reason, weight, (starts, table) in evidence:
            proposals = table[: starts[-1]]
            scores[proposals["key"]] += weight * proposals["score"]
            anchors[proposals["key"]], reasons[proposals["key"]] = proposals["anchor"], reason
        least = scores[scores > 0].min(initial=1)
        return scores + (TIE_BREAK * np.where(scores > 0, scores, least) * np.sqrt(pace)), anchors, reasons


def _in_taste(given: Table[Habit], snapshot: Snapshot) -> Proposals:
    """The items whose `taste_*` columns are close to those of a given one."""
    tastes = snapshot.catalog.traits.tastes
    cosines = np.einsum("it,gt->ig", tastes, tastes[given["key"]]) if tastes.shape[1] else np.empty((0, 1))
    close = np.flatnonzero(cosines.max(axis=1) >= CLOSE_TASTE).astype(np.int32)
    proposals = proposals_of(one_list(close).starts, close, cosines[close].max(axis=1))
    proposals.values["anchor"] = given["variant"][cosines[close].argmax(axis=1)]
    return proposals


def _in_content(block: Block, given: Table[Habit]) -> Iterator[Proposals]:
    """For each given item, those whose content vectors are close to its own."""
    retrievers = (own for own in block.additions.retrievers.values() if isinstance(own.model, Content))
    for retriever in retrievers:
        for item, variant in zip(given["key"][:CONTENT_ANCHORS], given["variant"], strict=False):
            liked = new_table(Event, 1)
            liked["item"], liked["grade"] = item, 1
            matches = matches_of(retriever, block.snapshot, block.users, one_list(liked))
            found = matches.best(block.search, CONTENT_DEPTH)
            close = kept(found, found.values["score"] >= CLOSE_CONTENT)
            close.values["anchor"] = variant
            yield close
