"""All that a worker answers from besides the tail: an edition, with the catalog changes since."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from shelfwise.core.arrays import NONE
from shelfwise.core.caches import Recent
from shelfwise.core.errors import NotFoundError
from shelfwise.engine.loaded import Loaded
from shelfwise.ingest.changes import changed_items, changed_offers
from shelfwise.ranking.model import Model, rules_model
from shelfwise.ranking.storage import load_model
from shelfwise.releases.loading import config_under
from shelfwise.serving.editions import Setup
from shelfwise.serving.restocking import restocked_items
from shelfwise.snapshot.catalog import Catalog, catalog_of, restocked
from shelfwise.snapshot.ledger import described_in, items_of, read_profiles
from shelfwise.snapshot.parts import SNAPSHOTS
from shelfwise.snapshot.places import offers_of
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.profiles import Profiles, profiles_of
from shelfwise.snapshot.snapshot import Snapshot
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.entries import Entry
from shelfwise.store.manifest import Revision
from shelfwise.store.records import Edition
from shelfwise.store.schema import PROFILE_SCHEMA
from shelfwise.store.store import Store
from shelfwise.venues.offers import Offers

PROFILES_KEPT = 256


@dataclass(frozen=True)
class View:
    """It has read all that it needs, so the store's files may go while it is in use."""

    edition: Edition
    setup: Setup
    revision: Revision
    catalog_revision: int  # the journal's entries up to this one are in the catalog and the offers
    loaded: Loaded
    catalog_origin: object  # the same for two views whose items are
    offers: pl.DataFrame  # as the store has them
    profiles: pl.DataFrame
    own_profiles: Recent[int, Profiles] = field(default_factory=lambda: Recent(PROFILES_KEPT), init=False)

    @classmethod
    def load(
        cls,
        workspace: Path,
        edition: Edition,
        snapshot_in: Callable[[SnapshotFolder, Plan], Snapshot],
        last: "View | None" = None,
    ) -> Self:
        setup, snapshots = Setup.load(workspace, edition.setup), snapshots_of(workspace, edition)
        store, model = snapshots.store, model_of(workspace, edition, setup)
        snapshot, offers = snapshot_in(snapshots, setup.plan), store.offers()
        origin = store.segments("items")[-1:], store.segments("item_ids"), snapshots.scope.left_out
        if last and last.catalog_origin == origin:
            items = last.loaded.items()
        else:
            items = items_of(snapshot.catalog.labels["item_id"], store.items(), snapshots.scope.left_out)
        profiles = read_profiles(store, snapshot.audience.labels["user_id"])
        loaded = _loaded(setup, model, snapshot, items, offers_of(offers, items))
        return cls(edition, setup, store.revision, store.revision.watermark, loaded, origin, offers, profiles)

    @property
    def rules(self) -> Model:
        """What answers where the model fails."""
        return rules_model(self.setup.config.rules, self.setup.plan)

    def under(self, edition: Edition, setup: Setup, model: Model) -> Self:
        """The same data for another release, whose plan must be the same."""
        loaded = _loaded(setup, model, self.loaded.snapshot, self.loaded.items(), self.loaded.offers)
        return replace(self, edition=edition, setup=setup, loaded=loaded)

    def changed(self, entries: Sequence[tuple[int, Entry]]) -> Self:
        """With these entries' changes to items and offers."""
        changes, offers = [entry for _, entry in entries], self.offers
        snapshot, items = self.loaded.snapshot, self.loaded.items()
        if any(entry.items for entry in changes):
            items, catalog = self._recatalogued(changes)
            profiles = profiles_of(self.profiles, snapshot.audience.labels.height, items, catalog)
            snapshot = snapshot.with_catalog(catalog, profiles, self.setup.plan)
        if any(entry.offers for entry in changes):
            offers = changed_offers(offers, changes)
        is_indexed = offers is self.offers and items["_product"].equals(self.loaded.items()["_product"])
        indexed = self.loaded.offers if is_indexed else offers_of(offers, items)
        loaded = _loaded(self.setup, self.loaded.model, snapshot, items, indexed)
        return replace(
            self, catalog_revision=entries[-1][0], loaded=loaded, catalog_origin=None, offers=offers
        )

    def profile_of(self, number: int, row: dict[str, Any]) -> Profiles:
        """The profile that an entry of the journal set."""

        def work_out() -> Profiles:
            table = pl.DataFrame([row], PROFILE_SCHEMA).with_columns(user=0)
            return profiles_of(table, 1, self.loaded.items(), self.loaded.snapshot.catalog)

        return self.own_profiles.get(number, work_out)

    def _recatalogued(self, changes: Sequence[Entry]) -> tuple[pl.DataFrame, Catalog]:
        catalog, old = self.loaded.snapshot.catalog, self.loaded.items()
        if (items := restocked_items(old, catalog.ids, changes)) is not None:
            return items, restocked(catalog, items)
        named = pl.Series([row["item_id"] for own in changes for row in own.items]).unique(
            maintain_order=True
        )
        ids = pl.concat([old["item_id"], named.filter(pl.Series(catalog.ids.places(named) == NONE))])
        known = self.revision.rows.get("item_ids", 0)
        described = changed_items(described_in(old), old["item_id"], changes)
        items = items_of(ids, described, self.setup.config.catalog.leave_out)
        # Histories name products, so a known item moves to another product only with the next snapshot.
        products = np.append(old["_product"][:known], items["_product"][known:])
        items = items.with_columns(_product=products[products])
        return items, catalog_of(items, self.setup.plan)


def model_of(workspace: Path, edition: Edition, setup: Setup) -> Model:
    stored = load_model(edition.model, workspace / "models")
    return stored if isinstance(stored, Model) else rules_model(stored, setup.plan)


def snapshots_of(workspace: Path, edition: Edition) -> SnapshotFolder:
    store = Store.open(workspace / "store").as_of(edition.stamp)
    if store is None:
        raise NotFoundError(
            "The data that it read is past serving.keep_inputs, or went with an erasure or a restore."
        )
    return SnapshotFolder(workspace / SNAPSHOTS, store, Setup.load(workspace, edition.setup).config.scope)


def _loaded(
    setup: Setup, model: Model, snapshot: Snapshot, items: pl.DataFrame, offers: Offers | None
) -> Loaded:
    config = config_under(setup.release, setup.config)
    return Loaded(config, model, snapshot, lambda: items, lambda: offers, setup.forced_composer)
