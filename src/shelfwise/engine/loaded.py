"""One model over one snapshot, with what is worked out once for many calls."""

from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, reduce
from typing import Any

import msgspec
import numpy as np
import polars as pl

from shelfwise.candidates.business import BusinessConfig, Policy, policy_of
from shelfwise.candidates.occasion import Occasion
from shelfwise.core.arrays import Longs
from shelfwise.core.caches import Recent
from shelfwise.core.durations import microseconds
from shelfwise.core.errors import InputError
from shelfwise.core.settings import checked
from shelfwise.engine.config import Config, Scene
from shelfwise.engine.engine import Engine
from shelfwise.engine.similar import Similar
from shelfwise.pages.layout import PageConfig
from shelfwise.pages.wording import Wording
from shelfwise.ranking.model import Model
from shelfwise.ranking.rules import Rules
from shelfwise.snapshot.impressions import PLACEMENT
from shelfwise.snapshot.snapshot import Snapshot
from shelfwise.venues.config import VenueConfig
from shelfwise.venues.offers import Offers
from shelfwise.venues.sites import Place, checked_place

ENGINES_KEPT = 32  # each holds a few arrays of the catalog's size
PAGES_KEPT = 256
NO_RULES = BusinessConfig()


class Loaded:
    """`items` gives a ledger's items. Like `offers`, it is called only where it is needed."""

    def __init__(
        self,
        config: Config,
        model: Model,
        snapshot: Snapshot,
        items: Callable[[], pl.DataFrame],
        offers: Callable[[], Offers | None],
        forced_composer: str | None = None,
    ) -> None:
        self.config = config
        self.model = model
        self.snapshot = snapshot
        self.items = items
        self._offers = offers
        self._forced = {"compose": forced_composer}
        self.scoring = model.scorer.config if isinstance(model.scorer, Rules) else config.scoring
        self.wording = Wording(snapshot.catalog, model.recipe.plan, config.wording)
        self.similar = Similar(snapshot)
        self._engines = Recent[Hashable, Engine](ENGINES_KEPT)
        self._pages = Recent[str, PageConfig](PAGES_KEPT)

    @cached_property
    def offers(self) -> Offers | None:
        return self._offers()

    def engine(
        self,
        moment: int,
        scene: Scene = Scene(),  # noqa: B008 (it is a tuple)
        rules: BusinessConfig = NO_RULES,
        *,
        place: Place | None = None,
        radius: float | None = None,
        exploration: float = 0.0,
        model: Model | None = None,
        context: tuple[tuple[str, str], ...] = (),
    ) -> Engine:
        """`rules` are added to those of the config and the scene. Another `model` must have the same plan."""
        place, venues = None if place is None else checked_place(place), self.scoring.venues
        if place and self.offers is None:
            raise InputError("The workspace has no offers. Add them with `shelfwise import --offers FILE`.")
        if radius is not None:
            venues = checked(
                msgspec.structs.asdict(venues) | {"radius_km": radius}, VenueConfig, "The radius"
            )
        engine = self._engines.get(
            self.engine_key(moment, scene, rules), lambda: self._new_engine(moment, scene, rules)
        )
        policy, feedback = engine.occasion.policy, self.scoring.feedback
        return engine.on(
            Occasion(
                moment,
                policy,
                feedback,
                self.offers,
                venues,
                place,
                exploration,
                (*context, (PLACEMENT, scene.placement or "home")),
                self.config.index,
            ),
            model or self.model,
        )

    def has_engine(self, key: Hashable) -> bool:
        """Working rules out for a large catalog takes much longer than a page."""
        return key in self._engines

    def page_config(self, scene: Scene, asked: Mapping[str, Any]) -> PageConfig:
        """The config's, under the scene's settings, under those of `asked` that are not None."""

        def merged() -> PageConfig:
            settings = msgspec.structs.asdict(self.config.pages)
            for own in *(setting.pages for setting in self.config.settings(scene)), asked, self._forced:
                settings |= {name: value for name, value in own.items() if value is not None}
            return checked({"pages": settings}, Config, "The page asked for").pages

        return self._pages.get(repr((scene, asked)), merged)

    def _new_engine(self, moment: int, scene: Scene, rules: BusinessConfig) -> Engine:
        every = [self.config.business, *(setting.business for setting in self.config.settings(scene)), rules]
        policy = reduce(Policy.plus, (policy_of(own, self.items, moment) for own in every))
        return Engine(self.snapshot, self.model, Occasion(moment, policy))

    def engine_key(self, moment: int, scene: Scene, rules: BusinessConfig) -> Hashable:
        """The same for calls that have the same items on offer."""
        is_open = tuple(window.is_open(moment) for window in rules.windows)
        return (
            scene,
            msgspec.msgpack.encode(rules),
            is_open,
            self._turning_points.searchsorted(moment, "right"),
        )

    @cached_property
    def _turning_points(self) -> Longs:
        """The moments at which an item comes on offer, or goes."""
        availability = self.snapshot.catalog.availability
        every = [self.config.business, *(setting.business for _, setting in self.config.named_settings())]
        edges = [
            edge for rules in every for window in rules.windows for edge in (window.start, window.end) if edge
        ]
        windows = np.array([microseconds(edge) for edge in edges], np.int64)
        return np.sort(np.concatenate([availability.published, availability.expires, windows]))
