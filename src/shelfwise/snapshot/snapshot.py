"""Everything that the engine knows at one moment."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, lists_at, owners_of
from shelfwise.core.kernels import grouped
from shelfwise.snapshot.catalog import Catalog, catalog_of
from shelfwise.snapshot.charts import arrivals, popularity, published_ages, trending
from shelfwise.snapshot.clock import ages_of
from shelfwise.snapshot.item_stats import ItemStats, item_stats
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.log import Event, Log, log_of
from shelfwise.snapshot.neighbours import OLDEST, Neighbour, groups_in, neighbours_in
from shelfwise.snapshot.places import Places, last_places, offers_at, sightings_of
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.profiles import Profiles, profiles_of
from shelfwise.snapshot.sales import count_sales
from shelfwise.snapshot.segments import Audience, Leanings, audience_of, leanings_of
from shelfwise.venues.offers import Offers


class Shop(NamedTuple):
    """The whole log and the catalog, as a plan reads them. Snapshots of any moment are cut from it."""

    plan: Plan
    log: Log
    catalog: Catalog
    audience: Audience
    profiles: Profiles
    sightings: pl.DataFrame
    offers_at: Callable[[int], Offers | None]


class Snapshot(NamedTuple):
    catalog: Catalog
    audience: Audience
    profiles: Profiles
    places: Places  # by user: their last venue
    histories: Ragged[Table[Event]]  # by user, oldest first; all guests share a last one
    stats: Table[ItemStats]
    variant_events: Ints
    popular: Ints  # every item, best selling first
    trending: Flags
    arrived: Flags
    token_items: Ragged[Ints]  # in the order of `popular`
    token_pace: Floats  # the share of sales that each token's items take
    together: Ragged[Table[Neighbour]]  # by basket
    kindred: Ragged[Table[Neighbour]]  # by user
    leanings: Leanings


def shop_of(ledger: Ledger, plan: Plan) -> Shop:
    catalog = catalog_of(ledger.items, plan)
    return Shop(
        plan=plan,
        log=log_of(ledger.events, plan),
        catalog=catalog,
        audience=audience_of(ledger.users, plan),
        profiles=profiles_of(ledger, catalog),
        sightings=sightings_of(ledger),
        offers_at=partial(offers_at, ledger.store, ledger.items),
    )


def snapshot_of(shop: Shop, before: int | None = None) -> Snapshot:
    """Only what came strictly before the moment is read, so nothing later can leak in."""
    log = shop.log if before is None else shop.log.before(before)
    plan = shop.plan
    catalog = shop.catalog
    items = shop.catalog.labels.height
    users = shop.audience.labels.height
    ages = ages_of(log.times, plan.horizon)
    histories = _events_by(np.where(log.users == NONE, users, log.users), users + 1, log.events, ages)
    stats = item_stats(
        count_sales(histories, items), catalog.kin, published_ages(catalog, log.times, ages, plan)
    )
    popular = popularity(stats)
    token_items, token_pace = _token_sales(catalog, popular, stats["pace"].copy())
    return Snapshot(
        catalog=catalog,
        audience=shop.audience,
        profiles=shop.profiles if before is None else shop.profiles.before(before),
        places=last_places(shop.sightings, users, before),
        histories=histories,
        stats=stats,
        variant_events=np.bincount(log.events["variant"], minlength=items).astype(np.int32),
        popular=popular,
        trending=trending(log, ages, stats, plan),
        arrived=arrivals(stats, plan),
        token_items=token_items,
        token_pace=token_pace,
        together=neighbours_in(groups_in(histories, items, by_visit=True)),
        kindred=neighbours_in(
            groups_in(Ragged(histories.starts[:-1], histories.values), items, by_visit=False)
        ),
        leanings=leanings_of(log.part(int((ages > OLDEST).sum()), len(ages)), shop.audience, popular),
    )


def _events_by(keys: Ints, groups: int, events: Table[Event], ages: Floats) -> Ragged[Table[Event]]:
    starts, places = grouped(keys, groups)
    values = events.take(places)
    values["age"] = ages.take(places)
    return Ragged(starts, values)


def _token_sales(catalog: Catalog, popular: Ints, pace: Floats) -> tuple[Ragged[Ints], Floats]:
    tokens = lists_at(catalog.item_tokens, popular)
    owners = popular.take(owners_of(tokens.starts))
    starts, places = grouped(tokens.values, len(catalog.tokens))
    token_pace = np.bincount(tokens.values, pace.take(owners), len(catalog.tokens))
    return Ragged(starts, owners.take(places)), token_pace.astype(np.float32)
