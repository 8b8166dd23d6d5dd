"""Examples for the heads: what was seen, with the features that the engine had when it was asked for."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.requests import Requests
from shelfwise.candidates.slate import Candidate, Slate
from shelfwise.core.arrays import NONE, Floats, Ints, Longs, Ragged, Table, new_table, pair_keys, starts_of
from shelfwise.core.lists import lists_at
from shelfwise.engine.engine import Engine
from shelfwise.evaluation.periods import Period
from shelfwise.features.groups import features_of
from shelfwise.ranking.baselines import Popularity
from shelfwise.ranking.model import Model, Recipe
from shelfwise.snapshot.impressions import CONTEXT, LABEL
from shelfwise.snapshot.log import Event, Log
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.snapshot import Shop, snapshot_of
from shelfwise.venues.config import VenueConfig

CUTS = 8
SCREENS_TOGETHER = 256  # the most lists that `best_first` takes


class HeadExamples(NamedTuple):
    impressions: pl.DataFrame
    features: Floats


class HeadCut(NamedTuple):
    period: Period
    impressions: pl.DataFrame


def head_cuts(shop: Shop, wanted: int) -> list[HeadCut]:
    """Equal parts of the latest labelled impressions. The log's first part only gives the others a past."""
    if shop.impressions is None or not shop.plan.heads:
        return []
    labelled = shop.impressions.filter(
        pl.any_horizontal(pl.col(LABEL + own).is_not_null() for own, _ in shop.plan.heads)
    )
    asked = labelled["asked_at"].sort()
    places = np.linspace(max(len(asked) // (CUTS + 1), len(asked) - wanted), len(asked), CUTS + 1)[:-1]
    edges = [*dict.fromkeys(asked.gather(places.astype(int))), asked[-1] + 1]
    return [
        HeadCut(Period(number, *span), labelled.filter(pl.col("asked_at").is_between(*span, closed="left")))
        for number, span in enumerate(pairwise(edges))
    ]


def head_examples(
    shop: Shop, recipe: Recipe, venues: VenueConfig, cut: HeadCut, frozen: bool
) -> HeadExamples:
    start = cut.period.start
    occasion = Occasion(start, offers=shop.offers_at(start), venues=venues)
    # Only features are asked of it, so the scorer is never called.
    engine = Engine(snapshot_of(shop, start), Model("", recipe, Popularity()), occasion)
    since = None if frozen else shop.log.part(*shop.log.times.searchsorted([start, cut.period.end]))
    parts = [
        (rows, np.hstack(features_of(slate))) for rows, slate in slates_seen(engine, cut.impressions, since)
    ]
    return HeadExamples(pl.concat(rows for rows, _ in parts), np.vstack([features for _, features in parts]))


def slates_seen(
    engine: Engine, impressions: pl.DataFrame, since: Log | None
) -> Iterator[tuple[pl.DataFrame, Slate]]:
    """Blocks of screens whose candidates are what was seen."""
    for rows, requests, starts in screens_seen(engine.model.recipe.plan, impressions, since):
        candidates = new_table(Candidate, rows.height)
        candidates["key"] = rows["item"].to_numpy()
        slate = Slate(engine.block(requests), Ragged(starts, candidates))
        slate.shown_at = rows["row"].fill_null(0).to_numpy(), rows["position"].fill_null(0).to_numpy()
        yield rows, slate


def screens_seen(
    plan: Plan, impressions: pl.DataFrame, since: Log | None
) -> Iterator[tuple[pl.DataFrame, Requests, Longs]]:
    """Blocks of impressions, with each screen's request and first row. `since` follows the snapshot."""
    rows = impressions.sort("asked_at", "screen", maintain_order=True)
    starts = starts_of(rows["screen"].rle().struct.field("len").to_numpy())
    screens, later = rows[starts[:-1]], None if since is None else _Since(since)
    users, asked = np.array(screens["user"]), screens["asked_at"].to_numpy()
    context = np.empty((screens.height, len(plan.context)), np.float32)
    for place, own in enumerate(plan.context):
        context[:, place] = list(map(own.code_of, screens[CONTEXT + own.name]))
    for first in range(0, screens.height, SCREENS_TOGETHER):
        chosen, bounds = slice(first, first + SCREENS_TOGETHER), starts[first : first + SCREENS_TOGETHER + 1]
        requests = Requests.of(users[chosen])._replace(context=context[chosen])
        if later:
            requests = requests._replace(later=later.events_before(users[chosen], asked[chosen]))
        yield rows[int(bounds[0]) : int(bounds[-1])], requests, bounds - bounds[0]


class _Since:
    """Each user's events since a snapshot, as a live request would bring them."""

    def __init__(self, log: Log) -> None:
        order = np.argsort(log.users, kind="stable")
        self._times, self._events = log.times, log.events.take(order)
        self._keys = pair_keys(log.users[order], order)
        self._events["age"] = 0

    def events_before(self, users: Ints, moments: Longs) -> Ragged[Table[Event]]:
        ends = np.where(users == NONE, 0, self._times.searchsorted(moments))
        bounds = self._keys.searchsorted(
            np.column_stack([pair_keys(users, 0 * ends), pair_keys(users, ends)])
        )
        return lists_at(Ragged(bounds.ravel(), self._events), np.arange(0, bounds.size, 2))
