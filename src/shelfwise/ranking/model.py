"""A model: what was learned, and every choice that it was learned under."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import msgspec

from shelfwise.core.bundles import parts_of
from shelfwise.core.settings import Settings
from shelfwise.ranking.counts import Counts
from shelfwise.ranking.forest import Forest
from shelfwise.ranking.scorer import TARGET, Scorer
from shelfwise.snapshot.plan import Plan


class TrainingConfig(Settings, frozen=True):
    events: Annotated[int, msgspec.Meta(ge=1)] = 350_000  # to learn from, taken from the end of the log
    trees: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 100
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0


class Recipe(msgspec.Struct, frozen=True):
    plan: Plan
    limits: dict[str, int]  # candidates from each source
    training: TrainingConfig
    features: list[str]
    weights: dict[str, float] = msgspec.field(default_factory=lambda: {TARGET: 1.0})


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    forest: Forest | None  # None where there was too little to learn from

    @property
    def scorer(self) -> Scorer:
        return self.forest or Counts()

    @cached_property
    def id(self) -> str:
        """A hash of the parameters and the recipe, and of nothing else."""
        digest = hashlib.sha256(msgspec.json.encode(self.recipe, order="sorted"))
        for _, array in parts_of(self.forest) if self.forest else ():
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]
