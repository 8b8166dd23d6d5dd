"""The engine for a call, from a model and a snapshot that stay loaded until either changes."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from shelfwise.candidates.business import BusinessConfig, Policy, policy_of
from shelfwise.candidates.occasion import Occasion
from shelfwise.candidates.stock import Stock, gates_of
from shelfwise.core.durations import microseconds
from shelfwise.core.errors import InputError
from shelfwise.core.progress import notices
from shelfwise.core.settings import checked, require_one_of
from shelfwise.engine.config import Config
from shelfwise.engine.engine import Engine
from shelfwise.engine.similar import Similar
from shelfwise.pages.wording import Wording
from shelfwise.ranking.model import Model, rules_model
from shelfwise.ranking.storage import load_model, save_rules
from shelfwise.snapshot.ledger import read_items
from shelfwise.snapshot.places import offers_at
from shelfwise.snapshot.storage import SnapshotFolder
from shelfwise.store.models import RULES, newest_model_id
from shelfwise.store.store import Store
from shelfwise.venues.config import VenueConfig
from shelfwise.venues.offers import Offers
from shelfwise.venues.sites import checked_place
from shelfwise.workspace import config_file
from shelfwise.workspace.asking import Asking, PageAsking


class Folder:
    """A workspace's config and store, as they are now."""

    def __init__(self, path: Path) -> None:
        sections = config_file.read_sections(path)
        sections.pop("import", None)
        self.path, self.models = path, path / "models"
        self.config = checked(sections, Config, str(path / config_file.NAME))
        self.store = Store.open(path / "store")
        if not self.store.counts().items:
            raise InputError(f"{path} holds no events and no items. Add them with `shelfwise import`.")

    def snapshots(self) -> SnapshotFolder:
        return SnapshotFolder(self.path / "snapshots", self.store, self.config.catalog.leave_out)

    @cached_property
    def items(self) -> pl.DataFrame:
        return read_items(self.store, self.config.catalog.leave_out)


class Loaded:
    """One model over one revision of the store."""

    def __init__(self, folder: Folder, model_id: str) -> None:
        config, snapshots = folder.config, folder.snapshots()
        stored = config.rules if model_id == RULES else load_model(model_id, folder.models)
        if isinstance(stored, Model):
            self.model, self.scoring = stored, config.scoring
        else:
            with suppress(OSError):  # A workspace that can't be written still answers.
                save_rules(stored, folder.models)
            self.model, self.scoring = rules_model(stored, snapshots.plan(config.learning)), stored.scoring
        self.folder, self.snapshot = folder, snapshots.current(self.model.recipe.plan)
        self.wording = Wording(self.snapshot.catalog, self.model.recipe.plan, config.wording)
        self.similar = Similar(self.snapshot)
        self._stock: Stock | None = None
        self._last_policy: tuple[Any, Policy] = None, Policy()

    @cached_property
    def _offers(self) -> Offers | None:
        return offers_at(self.folder.store, self.folder.items) if self.folder.store.has_offers else None

    def _policy(self, asked: BusinessConfig, moment: int) -> Policy:
        """Working rules out for a large catalog takes longer than a page, and most calls repeat them."""
        both, last = (self.folder.config.business, asked), self._last_policy
        key = asked, [window.is_open(moment) for rules in both for window in rules.windows]
        if last[0] != key:
            standing, added = (policy_of(rules, lambda: self.folder.items, moment) for rules in both)
            last = self._last_policy = key, standing.plus(added)
        return last[1]

    def engine(self, asking: Asking, radius: float | None = None) -> Engine:
        at, place = asking.get("at") or datetime.now(UTC), asking.get("near")
        if not isinstance(at, datetime):
            raise InputError(f"`at` must be a datetime, but it is {at!r}.")
        moment = microseconds(at)
        place = None if place is None else checked_place(place)
        if place and self._offers is None:
            raise InputError("The workspace has no offers. Add them with `shelfwise import --offers FILE`.")
        rules = checked(asking.get("rules") or {}, BusinessConfig, "The rules asked for")
        policy = self._policy(rules, moment)
        venues = self.scoring.venues
        if radius is not None:
            venues = checked(msgspec.structs.asdict(venues) | {"radius_km": radius}, VenueConfig, "--radius")
        occasion = Occasion(moment, policy, self.scoring.feedback, self._offers, venues, place)
        engine = Engine(self.snapshot, self.model, occasion, self._stock)
        self._stock = engine.stock
        if not len(engine.stock.popular):
            removed = [
                f"{name} ({(~passing).sum():,})"
                for name, passing in gates_of(self.snapshot, occasion)
                if not passing.all()
            ]
            notices.warning(f"No item is on offer at this moment. Removed: {', '.join(removed)}.")
        return engine


class Engines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._last: tuple[Any, Loaded] | None = None

    def loaded(self, asking: Asking) -> Loaded:
        for name in asking:
            require_one_of(PageAsking.__annotations__, name, "option")
        folder = Folder(self._path)
        model_id = asking.get("model") or newest_model_id(folder.models) or RULES
        key = (folder.store.identity(), folder.config, model_id)
        if self._last is None or self._last[0] != key:
            self._last = key, Loaded(folder, model_id)
        loaded = self._last[1]
        notices.info(f"Using model {loaded.model.id}.")
        return loaded
