"""A model: a scorer, and every choice that it was made under."""

import hashlib
from typing import Annotated, Any, Literal, NamedTuple, cast

import msgspec
import numpy as np

from shelfwise.core.bundles import parts_of
from shelfwise.core.extras import require_extra
from shelfwise.core.settings import Settings
from shelfwise.models.fitted import NO_ADDITIONS, Additions
from shelfwise.models.protocols import Embedding, ItemScorer, Ranker
from shelfwise.models.registry import NETWORKS, Classic, configured
from shelfwise.ranking.forest import Forest
from shelfwise.ranking.rules import PARTS, Rules, ScoringConfig
from shelfwise.ranking.satisfaction import Surveyed, SurveyTerms
from shelfwise.ranking.scorer import TARGET, Scorer
from shelfwise.snapshot.plan import Plan
from shelfwise.store.models import RULES


class TrainingConfig(Settings, frozen=True):
    events: Annotated[int, msgspec.Meta(ge=1)] = 350_000  # to learn from, taken from the end of the log
    impressions: Annotated[int, msgspec.Meta(ge=1000)] = 400_000  # the same, for the heads
    trees: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 100
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0
    additions: tuple[str, ...] = msgspec.field(default=(), name="with")
    models: dict[str, dict[str, Any]] = {}  # the settings of retrievers and rankers
    refits: Annotated[int, msgspec.Meta(ge=1, le=48)] = 3  # of a retriever, at past moments
    pages: Annotated[int, msgspec.Meta(ge=100)] = 24_000  # for the generator to learn from
    width: Literal[32, 64, 128, 256] = 32  # this and the next three are of both networks
    layers: Annotated[int, msgspec.Meta(ge=1, le=12)] = 2
    epochs: Annotated[int, msgspec.Meta(ge=1, le=100)] = 2
    side_channel: bool = True

    def __post_init__(self) -> None:
        for name in {*self.models, *self.classics}:
            configured(name, self.models)

    @property
    def classics(self) -> dict[str, Classic]:
        return {name: configured(name, self.models) for name in sorted({*self.additions} - {*NETWORKS})}

    @property
    def retrievers(self) -> dict[str, Embedding | ItemScorer]:
        return {name: own for name, own in self.classics.items() if not isinstance(own, Ranker)}

    @property
    def rankers(self) -> dict[str, Ranker]:
        return {name: own for name, own in self.classics.items() if isinstance(own, Ranker)}

    def adding(self, *names: str) -> "TrainingConfig":
        return msgspec.structs.replace(self, additions=tuple(sorted({*self.additions, *names})))

    def spelt_out(self) -> "TrainingConfig":
        """With every setting of its additions, so that a stored model doesn't change with the defaults."""
        return msgspec.structs.replace(self, models=msgspec.json.decode(msgspec.json.encode(self.classics)))

    def require_extras(self) -> None:
        needs = {name: own.needs for name, own in self.classics.items()}
        for name in self.additions:
            if extra := needs.get(name, "neural"):
                require_extra(extra, f"Training {name}")


class Recipe(msgspec.Struct, frozen=True):
    plan: Plan
    limits: dict[str, int]  # candidates from each source
    training: TrainingConfig = TrainingConfig()
    features: tuple[str, ...] = ()
    weights: dict[str, float] = msgspec.field(default_factory=lambda: {TARGET: 1.0})  # of the heads
    frozen: bool = False  # as `labels.frozen` was
    survey: SurveyTerms | None = None
    side_heads: tuple[str, ...] = ()  # its additions' own predictions


class RulesVersion(msgspec.Struct, frozen=True):
    """All that the rules scorer is told. Its plan is fitted to whatever the log holds when it runs."""

    scoring: ScoringConfig
    limits: dict[str, int]

    @property
    def id(self) -> str:
        return f"{RULES}-{_digest(self)}"


class ValueVersion(msgspec.Struct, frozen=True):
    """A learned model under other weights than those that it was trained with."""

    model: str
    weights: dict[str, float]

    @property
    def id(self) -> str:
        return f"{self.model}-{_digest(self)[:6]}"

    def of(self, model: "Model") -> "Model":
        return model._replace(id=self.id, recipe=msgspec.structs.replace(model.recipe, weights=self.weights))


class Model(NamedTuple):
    id: str  # a hash of its parameters and settings, and of nothing else
    recipe: Recipe
    scorer: Scorer
    additions: Additions = NO_ADDITIONS


def learned_model(recipe: Recipe, forest: Forest, additions: Additions = NO_ADDITIONS) -> Model:
    scorer = Surveyed(forest, recipe.survey) if recipe.survey else forest
    arrays = (
        np.ascontiguousarray(array)
        for own in (forest, *additions.by_name().values())
        for _, array in parts_of(own)
    )
    return Model(_digest(recipe, *arrays), recipe, scorer, additions)


def forest_in(model: Model) -> Forest:
    """Of a learned one."""
    return model.scorer.forest if isinstance(model.scorer, Surveyed) else cast(Forest, model.scorer)


def rules_model(version: RulesVersion, plan: Plan) -> Model:
    return Model(
        version.id, Recipe(plan, version.limits, weights=dict.fromkeys(PARTS, 1.0)), Rules(version.scoring)
    )


def _digest(settings: msgspec.Struct, *parameters: Any) -> str:
    digest = hashlib.sha256(msgspec.json.encode(settings, order="sorted"))
    for array in parameters:
        digest.update(array)
    return digest.hexdigest()[:12]
