"""The sides of a comparison: each a model and a composer that have seen nothing of the period judged."""

import re
import time
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from shelfwise.candidates.business import BusinessConfig
from shelfwise.core.caches import Recent
from shelfwise.core.durations import MINUTE, iso
from shelfwise.core.errors import InputError
from shelfwise.core.progress import Progress
from shelfwise.engine.config import Config, Scene
from shelfwise.engine.engine import Engine
from shelfwise.engine.loaded import Loaded
from shelfwise.pages.composers import GENERATIVE
from shelfwise.pages.layout import PageConfig
from shelfwise.ranking.baselines import BASELINE_LIMITS, BASELINES
from shelfwise.ranking.model import Model, Recipe, TrainingConfig, rules_model
from shelfwise.ranking.rules import ScoringConfig
from shelfwise.ranking.storage import find_model, trained_until
from shelfwise.snapshot.impressions import LabelsConfig
from shelfwise.snapshot.ledger import Ledger
from shelfwise.snapshot.plan import Plan, fit_plan
from shelfwise.snapshot.snapshot import Shop, Snapshot, shop_of, snapshot_of
from shelfwise.training.preparation import prepare
from shelfwise.training.trainer import Trained, train
from shelfwise.training.trees import with_terms_of

CONFIG = "config"  # stands for the model that `train` would make now, but for survey terms
TOO_LITTLE = "rules, as there was too little data to learn from"
NO_SURVEYS = (
    "The config's model was fitted without the survey answers, so what `train` would make of them is not "
    "measured. To measure that, train, and compare `newest`."
)

# A gate asks for the same fits as the composers' contest.
_fits = Recent[Hashable, tuple[Trained, float]](12)


class Side(NamedTuple):
    """Written as MODEL[:COMPOSER][@PLACEMENT]."""

    model: str  # an id, `newest`, `rules`, `config` or a baseline's name
    compose: str | None = None
    placement: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Side":
        if not (parts := re.fullmatch(r"([\w-]+)(?::(\w+))?(?:@(\w+))?", text.strip())):
            raise InputError(f"{text!r} is not MODEL[:COMPOSER][@PLACEMENT], such as rules or newest:rule.")
        return cls(*parts.groups())

    def __str__(self) -> str:
        return (
            self.model
            + (f":{self.compose}" if self.compose else "")
            + (f"@{self.placement}" if self.placement else "")
        )


class Contender(NamedTuple):
    engine: Engine
    page: PageConfig
    origin: str  # where its model came from, in words
    eligibility: dict[str, object]  # what decides which items and rows it may show
    placement: str
    frozen: bool
    lacks: str | None  # where the past was too short to fit the model that was named
    ignores_surveys: bool  # where `train` would have learned from them
    seconds: float  # that fitting it took
    findings: tuple[str, ...]

    def unlike(self, other: "Contender") -> list[str]:
        """What differs in their eligibility."""
        return [name for name, own in self.eligibility.items() if own != other.eligibility[name]]


def caveats_of(contenders: Iterable[Contender]) -> list[str]:
    return [NO_SURVEYS] if any(own.ignores_surveys for own in contenders) else []


class Past:
    """A ledger up to a moment, and the models that can be had from it. `whole` is the plan of all the log."""

    def __init__(
        self,
        ledger: Ledger,
        moment: int,
        whole: Plan,
        config: Config,
        models: Path,
        progress: Progress,
        as_stored: Collection[str] = (),
    ) -> None:
        """The models in `as_stored` are taken as they are, even if they have seen what follows the moment."""
        self._ledger = ledger.before(moment)
        self._moment = moment
        self._models = models
        self._progress = progress
        # Only what is predicted comes from the whole log. The rest of the plan is fitted to the past.
        self._config = replace(
            config,
            learning=replace(config.learning, target=whole.target, horizon=_minutes(whole)),
            index=replace(config.index, qdrant=None),
        )
        self._found: dict[tuple[str, bool], tuple[Model, str]] = {}
        self._as_stored = as_stored
        self._lacks: dict[str, str] = {}
        self._trainings: dict[str, tuple[float, tuple[str, ...]]] = {}
        self._snapshots: dict[Plan, tuple[Shop, Snapshot]] = {}

    def contender(self, side: Side, scoring: ScoringConfig | None = None, **page: int | None) -> Contender:
        """`scoring` and `page` override the config's [scoring] and [pages]."""
        scene = Scene(side.placement)
        composers = (side.compose, *(own.pages.get("compose") for own in self._config.settings(scene)))
        key = side.model, next(filter(None, composers), self._config.pages.compose) in GENERATIVE
        if key not in self._found:
            self._found[key] = self._model(*key)
        model, origin = self._found[key]
        has_no_generator = side.compose in GENERATIVE and not model.additions.generator
        shop, snapshot = self._snapshot(model.recipe.plan)
        loaded = Loaded(
            replace(self._config, scoring=scoring or self._config.scoring),
            model,
            snapshot,
            lambda: self._ledger.items,
            lambda: shop.offers_at(self._moment),
        )
        config = loaded.page_config(scene, {"compose": side.compose, **page})
        eligibility = {
            "repeats": loaded.model.recipe.plan.repeats,
            "business rules": [
                own.business for own in self._config.settings(scene) if own.business != BusinessConfig()
            ],
            "row kinds": config.row_kinds,
            "pinned rows": (config.pinned, config.discovery_row),
            "shortest row": config.min_length,
            "page size": config.shape(loaded.snapshot.catalog),
        }
        return Contender(
            loaded.engine(self._moment, scene),
            config,
            origin,
            eligibility,
            side.placement or "home",
            self._config.labels.frozen,
            f"{side} needs a generator, and has none." if has_no_generator else self._lacks.get(side.model),
            side.model == CONFIG
            and bool(self._ledger.store.manifest.surveys_in and self._config.surveys.levers),
            *self._trainings.get(model.id, (0.0, ())),
        )

    def _model(self, name: str, generates: bool) -> tuple[Model, str]:
        """A generator is slow to fit, so only a side that composes with one gets it."""
        config = self._config
        if name == CONFIG:
            return self._fitted(replace(config, training=_with_generator(config.training, generates)))
        if name in BASELINES:
            return Model(
                name, Recipe(fit_plan(self._ledger, config.learning), BASELINE_LIMITS), BASELINES[name]
            ), "a baseline"
        stored = find_model(name, config.rules, config.value, self._models)
        if not isinstance(stored, Model):
            return rules_model(stored, fit_plan(self._ledger, config.learning)), stored.id
        if name in self._as_stored or trained_until(stored.id, self._models) < self._moment:
            return stored, f"{stored.id} as stored"
        recipe, plan = stored.recipe, stored.recipe.plan
        learning = replace(config.learning, target=plan.target, horizon=_minutes(plan), repeats=plan.repeats)
        own = replace(
            config,
            learning=learning,
            candidates=recipe.limits,
            training=_with_generator(recipe.training, generates and bool(stored.additions.generator)),
            value=recipe.weights,
            labels=LabelsConfig.of(plan, recipe.frozen),
        )
        model, origin = self._fitted(own, dict(plan.heads))
        # The answers behind survey terms may all be recent. What the terms cost must still be measured.
        if recipe.survey and model.recipe.features == recipe.features:
            model, origin = with_terms_of(stored, model), f"{origin}, with its survey terms as stored"
        if (
            origin == TOO_LITTLE
            or len(model.recipe.plan.heads) < len(plan.heads)
            or recipe.survey != model.recipe.survey
            or model.additions.rankers.keys() != stored.additions.rankers.keys()
        ):
            self._lacks[name] = (
                f"Before some period there is too little to fit all of {stored.id}. Try fewer periods."
            )
        return model, f"the recipe of {stored.id}, which has seen the period, {origin}"

    def _fitted(self, config: Config, only_heads: Collection[str] | None = None) -> tuple[Model, str]:
        shop = prepare(self._ledger, config, only_heads=only_heads).shop
        self._snapshots[shop.plan] = shop, snapshot_of(shop, self._moment)
        store, span = self._ledger.store, (self._ledger.since, self._moment)
        key = store.folder, store.revision.stamp, span, msgspec.json.encode([config, shop.plan])

        def timed() -> tuple[Trained, float]:
            start = time.perf_counter()
            return train(shop, config, self._progress), time.perf_counter() - start

        trained, seconds = _fits.get(key, timed)
        if model := trained.model:
            self._trainings[model.id] = seconds, trained.findings
            return model, f"fitted to the events before {iso(self._moment)}"
        return rules_model(config.rules, shop.plan), TOO_LITTLE

    def _snapshot(self, plan: Plan) -> tuple[Shop, Snapshot]:
        if plan not in self._snapshots:
            shop = shop_of(self._ledger, plan)
            self._snapshots[plan] = shop, snapshot_of(shop, self._moment)
        return self._snapshots[plan]


def _with_generator(training: TrainingConfig, is_wanted: bool) -> TrainingConfig:
    others = tuple(own for own in training.additions if own != "generator")
    return replace(training, additions=("generator", *others) if is_wanted else others)


def _minutes(plan: Plan) -> str:
    return f"{plan.horizon // MINUTE}m"
