"""A shop's log before a moment, as one retriever learns from it."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Ints, Ragged
from shelfwise.core.events import WATCH_TIME
from shelfwise.core.ids import Prints, fingerprints
from shelfwise.core.kernels import best_first, grouped
from shelfwise.core.lists import kept, last_of
from shelfwise.models.past import LONGEST_HISTORY, Histories, Past, Preferences, Venues
from shelfwise.models.protocols import Retriever
from shelfwise.networks.words import lexicon_of
from shelfwise.snapshot.clock import ages_of
from shelfwise.snapshot.impressions import LABEL
from shelfwise.snapshot.ledger import NO_ORDER
from shelfwise.snapshot.log import Log
from shelfwise.snapshot.snapshot import Shop
from shelfwise.training.vocabulary import vocabulary_of


class Taught(NamedTuple):
    past: Past
    items: Ints  # the catalog's, by row
    vocabulary: Prints


def past_of(shop: Shop, moment: int, model: Retriever, values: Mapping[str, float]) -> Taught:
    """`values` are the weights of the heads, which say what a user preferred."""
    log, catalog, users = shop.log.before(moment), shop.catalog, shop.audience.labels.height
    first = max(len(log.times) - model.events, 0)
    ages, log = ages_of(log.times, shop.plan.horizon)[first:], log.part(first, len(log.times))
    people, person_of = _people(log, users)
    places = last_of(grouped(person_of, len(people)), LONGEST_HISTORY)
    read = log.events.take(places.values)
    counts = np.bincount(read["item"], read["grade"] >= 0, len(catalog.norms)).astype(np.float32)
    is_product = catalog.availability.products == np.arange(len(counts))
    items = best_first(counts)
    items = items[(is_product & (counts >= model.fewest_events))[items]][: model.most_items]
    rows = np.full(len(counts), NONE, np.int32)
    rows[items] = np.arange(len(items))

    places = kept(places, rows[read["item"]] != NONE)
    events = log.events.take(places.values)
    events["age"] = ages[places.values]
    vocabulary = vocabulary_of(shop, events["item"], most_items=0)
    lexicon, known = (
        lexicon_of(vocabulary, catalog, shop.audience, shop.plan),
        np.where(people < users, people, NONE),
    )
    variants = shop.items.group_by("_product", maintain_order=True).agg(_variants="item_id")
    past = Past(
        histories=Histories.of(
            Ragged(places.starts, events), rows, lexicon.segments[shop.audience.segments[known]]
        ),
        counts=counts[items],
        catalog=shop.items[items].join(variants, on="_product", maintain_order="left"),
        categories=catalog.categories[items, 0] + 1,
        bags=np.ascontiguousarray(lexicon.items[items, 1:]),
        venues=_venues(shop, first + places.values),
        preferences=partial(_preferences, shop, moment, values, known, rows),
        folder=shop.folder,
    )
    return Taught(past, items, vocabulary)


def _people(log: Log, users: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones, with guests numbered after the users; and each event's place among them."""
    [guests] = (log.users == NONE).nonzero()
    sessions, people = log.sessions[guests], log.users.astype(np.int64)
    keys = np.where(sessions == NO_ORDER, log.events["visit"][guests].astype(np.uint64), sessions)
    people[guests] = users + np.unique(keys, return_inverse=True)[1]
    is_active = np.bincount(people) > 0
    return np.flatnonzero(is_active), (is_active.cumsum() - 1)[people]


def _venues(shop: Shop, events: np.ndarray) -> Venues:
    ids = shop.sightings["venue_id"]
    by_event = np.full(len(shop.log.times), NONE, np.int32)
    by_event[shop.sightings["event"].to_numpy()] = ids.rank("dense").to_numpy() - 1
    return Venues(fingerprints(ids.unique().sort()), by_event[events])


def _preferences(
    shop: Shop, moment: int, values: Mapping[str, float], users: Ints, rows: Ints
) -> Preferences:
    """On each screen, the best is paired with the worst, the second with the second worst, and so on."""
    heads = {action: window for action, window in shop.plan.heads if action != WATCH_TIME}
    if shop.impressions is None or not heads:
        return Preferences(*np.empty((3, 0), np.int32))
    row_of_user = (
        pl.DataFrame({"user": users.astype(np.int32)})
        .with_row_index("row_of_user")
        .filter(pl.col("user") != NONE)
    )
    closed = shop.impressions.filter(pl.col("time") < moment - max(heads.values()))
    pairs = (
        closed.select(
            "screen",
            "user",
            item=pl.Series(rows[closed["item"].to_numpy()]),
            value=pl.sum_horizontal(values[action] * pl.col(LABEL + action) for action in heads),
        )
        .filter(pl.col("item") != NONE)
        .sample(fraction=1, shuffle=True, seed=0)
        .sort("screen", "value", maintain_order=True)
        .with_columns(pl.col("item", "value").reverse().over("screen").name.prefix("other_"))
        .filter(pl.col("value") > pl.col("other_value"))
        .join(row_of_user, on="user", maintain_order="left")
    )
    return Preferences(*(np.array(pairs[name], np.int32) for name in ("row_of_user", "item", "other_item")))
