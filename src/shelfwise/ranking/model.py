"""A model: a scorer, and every choice that it was made under."""

import hashlib
from typing import Annotated, Literal, NamedTuple, cast

import msgspec

from shelfwise.core.bundles import parts_of
from shelfwise.core.settings import Settings
from shelfwise.networks.networks import NO_NETWORKS, Networks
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
    networks: tuple[Literal["generator", "sequence"], ...] = msgspec.field(default=(), name="with")
    pages: Annotated[int, msgspec.Meta(ge=100)] = 24_000  # for the generator to learn from
    width: Literal[32, 64, 128, 256] = 32  # this and the next three are of both networks
    layers: Annotated[int, msgspec.Meta(ge=1, le=12)] = 2
    epochs: Annotated[int, msgspec.Meta(ge=1, le=100)] = 2
    side_channel: bool = True


class Recipe(msgspec.Struct, frozen=True):
    plan: Plan
    limits: dict[str, int]  # candidates from each source
    training: TrainingConfig = TrainingConfig()
    features: tuple[str, ...] = ()
    weights: dict[str, float] = msgspec.field(default_factory=lambda: {TARGET: 1.0})  # of the heads
    frozen: bool = False  # as `labels.frozen` was
    survey: SurveyTerms | None = None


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
    networks: Networks = NO_NETWORKS


def learned_model(recipe: Recipe, forest: Forest, networks: Networks = NO_NETWORKS) -> Model:
    scorer = Surveyed(forest, recipe.survey) if recipe.survey else forest
    arrays = (array.tobytes() for own in (forest, *networks.by_name().values()) for _, array in parts_of(own))
    return Model(_digest(recipe, *arrays), recipe, scorer, networks)


def forest_in(model: Model) -> Forest:
    """Of a learned one."""
    return model.scorer.forest if isinstance(model.scorer, Surveyed) else cast(Forest, model.scorer)


def rules_model(version: RulesVersion, plan: Plan) -> Model:
    return Model(
        version.id, Recipe(plan, version.limits, weights=dict.fromkeys(PARTS, 1.0)), Rules(version.scoring)
    )


def _digest(settings: msgspec.Struct, *parameters: bytes) -> str:
    return hashlib.sha256(b"".join([msgspec.json.encode(settings, order="sorted"), *parameters])).hexdigest()[
        :12
    ]
