"""Everything that the engine knows at one moment."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE, Flags, Floats, Ints, Ragged, Table, padded, padded_lists
from shelfwise.core.kernels import counts_by
from shelfwise.core.threads import side_by_side
from shelfwise.snapshot.catalog import Catalog, catalog_of
from shelfwise.snapshot.charts import Charts, charts_of, sold_this_week
from shelfwise.snapshot.clock import Clock, ages_of
from shelfwise.snapshot.exposure import Exposure, exposure_of
from shelfwise.snapshot.histories import COPIED_AT_ONCE, ByUser, Histories
from shelfwise.snapshot.impressions import Impressions, LabelsConfig, impressions_of
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.log import Event, Log, log_of
from shelfwise.snapshot.neighbours import OLDEST, Neighbour, groups_in, neighbours_in
from shelfwise.snapshot.places import Places, last_places, offers_at, sightings_of
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.profiles import Profiles, profiles_of
from shelfwise.snapshot.sales import Sales, count_sales, with_unsold
from shelfwise.snapshot.segments import Audience, Leanings, audience_of, leanings_of
from shelfwise.snapshot.sessions import Sessions, sessions_of
from shelfwise.venues.offers import Offers


class Shop(NamedTuple):
    """The whole log and the catalog, as a plan reads them. Snapshots of any moment are cut from it."""

    plan: Plan
    log: Log
    catalog: Catalog
    audience: Audience
    sessions: Sessions
    profiles: Profiles
    imported: Flags
    sightings: pl.DataFrame
    impressions: pl.DataFrame | None  # where the plan has heads
    offers_at: Callable[[int], Offers | None]
    items: pl.DataFrame  # the ledger's
    folder: Path  # the workspace's


class Snapshot(NamedTuple):
    catalog: Catalog
    audience: Audience
    sessions: Sessions
    profiles: Profiles
    places: Places  # by user: their last venue
    clock: Clock
    histories: Ragged[Table[Event]]  # by user, oldest first; all guests share a last one
    sales: Table[Sales]
    week_sales: Floats
    variant_events: Ints
    imported: Flags
    charts: Charts
    together: Ragged[Table[Neighbour]]  # by basket
    kindred: Ragged[Table[Neighbour]]  # by user
    leanings: Leanings
    exposure: Exposure

    def with_catalog(self, catalog: Catalog, profiles: Profiles, plan: Plan) -> "Snapshot":
        """The same past under a changed catalog, whose new items come last and have no events."""
        items, old = catalog.labels.height, self.catalog
        if catalog.item_tokens is old.item_tokens and np.array_equal(
            catalog.availability.published, old.availability.published
        ):  # The charts read nothing else that a restocking changes.
            return self._replace(catalog=catalog, profiles=profiles)
        sales, week_sales = with_unsold(self.sales, items), padded(self.week_sales, items, 0)
        return self._replace(
            catalog=catalog,
            profiles=profiles,
            sales=sales,
            week_sales=week_sales,
            variant_events=padded(self.variant_events, items, 0),
            imported=padded(self.imported, items, False),
            charts=charts_of(catalog, sales, week_sales, self.clock, plan),
            together=padded_lists(self.together, items),
            kindred=padded_lists(self.kindred, items),
            leanings=self.leanings._replace(columns=padded(self.leanings.columns, items, NONE)),
            exposure=self.exposure.with_catalog(catalog),
        )


def shop_of(ledger: Ledger, plan: Plan, impressions: Impressions | None = None) -> Shop:
    """`impressions` spares reading them again."""
    catalog = catalog_of(ledger.items, plan)
    impressions = (impressions or impressions_of(ledger, LabelsConfig.of(plan))) if plan.heads else None
    return Shop(
        plan=plan,
        log=log_of(ledger.events, plan),
        catalog=catalog,
        audience=audience_of(ledger.users, plan),
        sessions=sessions_of(ledger),
        profiles=profiles_of(ledger.profiles, ledger.users.height, ledger.items, catalog),
        imported=ledger.imported,
        sightings=sightings_of(ledger),
        impressions=impressions.table if impressions else None,
        offers_at=partial(offers_at, ledger.store, ledger.items),
        items=ledger.items,
        folder=ledger.store.folder.parent,
    )


def snapshot_of(shop: Shop, before: int | None = None, asking: Ints | None = None) -> Snapshot:
    """Only what came strictly before the moment is read, so nothing later can leak in.

    Given the users that will be `asking`, in rising order, it may leave the others' histories out.
    """
    log = shop.log if before is None else shop.log.before(before)
    plan, items, users = shop.plan, shop.catalog.labels.height, shop.audience.labels.height
    ages = ages_of(log.times, plan.horizon)
    clock, week_sales = Clock.of(log.times, ages), sold_this_week(log, ages, items, plan)
    by_user, old = ByUser(log, ages, users), int((ages > OLDEST).sum())
    recent_log = log.part(old, len(ages))
    if asking is None or len(ages) <= COPIED_AT_ONCE:
        histories = recent = by_user.all()
        runs: Iterable[Histories] = [histories]
    else:
        histories, recent = by_user.only(asking), ByUser(recent_log, ages[old:], users).all()
        runs = by_user.in_runs()
    del by_user
    sales, together, kindred = side_by_side(
        lambda: count_sales(runs, users, items),
        lambda: neighbours_in(groups_in(recent, items, by_visit=True)),
        lambda: neighbours_in(groups_in(Ragged(recent.starts[:-1], recent.values), items, by_visit=False)),
    )
    charts = charts_of(shop.catalog, sales, week_sales, clock, plan)
    return Snapshot(
        catalog=shop.catalog,
        audience=shop.audience,
        sessions=shop.sessions,
        profiles=shop.profiles if before is None else shop.profiles.before(before),
        places=last_places(shop.sightings, users, before),
        clock=clock,
        histories=histories,
        sales=sales,
        week_sales=week_sales,
        variant_events=counts_by(log.events["variant"], items).astype(np.int32),
        imported=shop.imported,
        charts=charts,
        together=together,
        kindred=kindred,
        leanings=leanings_of(recent_log, shop.audience, charts.popular),
        exposure=exposure_of(shop.impressions, plan, shop.catalog, users, before),
    )
