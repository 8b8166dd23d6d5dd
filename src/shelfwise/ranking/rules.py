"""The rules scorer: a weighted sum of parts from 0 to 1. It needs no training, and no history."""

from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from shelfwise.candidates.occasion import FeedbackConfig
from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Flags, Floats, Ragged, lengths_of
from shelfwise.core.errors import InputError
from shelfwise.core.kernels import best_first
from shelfwise.core.settings import Settings
from shelfwise.features.content import content_matches
from shelfwise.features.fit import UNKNOWN, fit_features
from shelfwise.features.habit import habit_features
from shelfwise.features.neighbour import neighbour_features
from shelfwise.ranking.caps import places_in_category
from shelfwise.ranking.scorer import TARGET
from shelfwise.venues.config import VenueConfig

Weight = Annotated[float, msgspec.Meta(ge=0, le=1000)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class ItemWeights(Settings, frozen=True):
    taste: Weight = 0.65
    category: Weight = 0.10
    budget: Weight = 0.10
    experience: Weight = 0.05
    popularity: Weight = 0.05
    diversity: Weight = 0.05
    repeat: Weight = 5.0
    trend: Weight = 1.0

    def __post_init__(self) -> None:
        if not any(msgspec.structs.astuple(self)):
            raise InputError("At least one of scoring.weights must be above 0.")


class ScoringConfig(Settings, frozen=True):
    weights: ItemWeights = ItemWeights()
    other_category: Share = 0.25  # the part of a category that the user has not chosen
    over_budget: tuple[Share, Share] = (0.1, 0.9)  # the bounds of budget / price, for what costs more
    unknown: Share = 0.5  # the part of an item with no price, level or quality
    trusted_events: Annotated[int, msgspec.Meta(ge=1)] = 1000  # with this many, the trend has half its weight
    feedback: FeedbackConfig = FeedbackConfig()
    venues: VenueConfig = VenueConfig()

    def __post_init__(self) -> None:
        if self.over_budget[0] > self.over_budget[1]:
            raise InputError("scoring.over_budget must give the lower bound first.")


PARTS = ItemWeights.__struct_fields__


class Part(NamedTuple):
    values: Floats  # by candidate
    evidence: Flags | Floats | float  # by request, or for all: 0 drops the part out


class Rules:
    """Its heads are the parts' contributions, which sum to the score."""

    match_power = 1.0
    shows_parts = True

    def __init__(self, config: ScoringConfig) -> None:
        self.config = config

    def heads(self, slate: Slate) -> dict[str, Floats]:
        parts, weights = self._personal(slate) | self._general(slate), self.config.weights
        evidence = {name: part.evidence for name, part in parts.items()}
        evidence["diversity"] = bool(slate.block.stock.is_category.any())
        everyone = np.ones(len(slate.block), np.float32)
        kept = {name: everyone * getattr(weights, name) * np.float32(own) for name, own in evidence.items()}
        total = np.maximum(sum(kept.values()), np.float32(1e-9))
        shares = {name: (weight / total).take(slate.requests) for name, weight in kept.items()}

        heads = {name: part.values * shares[name] for name, part in parts.items()}
        others = np.asarray(sum(heads.values()))
        # The best of each category gets all of the diversity part, the second best half, and so on.
        places = places_in_category(slate, Ragged(slate.starts, best_first(others, slate.requests)))
        heads["diversity"] = shares["diversity"] / (1 + places)

        missing_taste = ((kept["taste"] == 0) * np.float32(weights.taste) / total).take(slate.requests)
        return heads | {TARGET: self._liking(others + heads["diversity"], shares["repeat"], missing_taste)}

    def _liking(self, scores: Floats, repeat_share: Floats, missing_taste: Floats) -> Floats:
        """The score against what a new item could earn, which leaves out repeats.

        A taste that is not known counts as middling, or every stranger would be a perfect match.
        """
        earned = scores + self.config.unknown * missing_taste
        attainable = np.maximum(1 - repeat_share + missing_taste, 0.01)
        return np.asarray(-np.expm1(-2 * earned / attainable), np.float32)

    def _personal(self, slate: Slate) -> dict[str, Part]:
        config, block, fits = self.config, slate.block, fit_features(slate)
        content, known = content_matches(slate)
        # Without taste columns, an item is to the user's taste if it is like theirs, or goes with them.
        near = neighbour_features(slate)
        unlike = (1 - content["cosine"].clip(0, 1)) / (1 + near["together"] + near["kindred"])
        taste = Part(1 - unlike, (known["cosine"] > 0) | (lengths_of(block.kindred.starts) > 0))
        if block.wants.tastes.shape[1]:
            taste = Part(fits["taste"].clip(0, 1), block.wants.has_taste)
        afford, gap, traits = fits["affordability"], fits["experience_gap"], block.snapshot.catalog.traits
        budget = np.where(
            afford >= 1, 1, np.where(afford == UNKNOWN, config.unknown, afford.clip(*config.over_budget))
        )
        experience = np.where(gap == UNKNOWN, config.unknown, 1 - np.abs(gap))
        other = config.other_category
        return {
            "taste": taste,
            "category": Part(other + (1 - other) * content["category"], known["category"] > 0),
            "budget": Part(budget, _both_known(block.wants.budgets, traits.prices)),
            "experience": Part(experience, _both_known(block.wants.experience, traits.experience)),
        }

    def _general(self, slate: Slate) -> dict[str, Part]:
        """The parts that rest on the shop's history, and on the catalog's word for quality."""
        block, stats = slate.block, slate.stats
        snapshot, top = block.snapshot, block.snapshot.charts.stats[block.snapshot.charts.popular[:100]]
        events = len(snapshot.histories.values) if top["quarter"].any() else 0
        trust = events / (events + self.config.trusted_events)
        sales = np.minimum(stats["quarter"] / max(top["quarter"].max(initial=0), 1e-9), 1)
        popularity = np.sqrt(sales) * stats["approval"].clip(0, 1)
        qualities = snapshot.catalog.traits.quality
        if rated := not np.isnan(qualities).all():
            # Quality has all of the part at first, and half of it once there is much history.
            quality = np.nan_to_num(qualities[slate.items], nan=self.config.unknown)
            popularity = trust / 2 * popularity + (1 - trust / 2) * quality
        lately = (stats["pace"] + stats["three_days"]) / max(
            (top["pace"] + top["three_days"]).max(initial=0), 1e-9
        )
        rate = habit_features(slate)["settled_rate"]
        has_had = (block.shoppers["items"] > 0) & block.plan.repeats
        return {
            "popularity": Part(popularity, rated or events > 0),
            "repeat": Part(np.sqrt(rate / (rate + 1)), has_had),
            "trend": Part(np.minimum(lately, 1), trust),
        }


def _both_known(by_request: Floats, by_item: Floats) -> Flags:
    known = ~np.isnan(by_request)
    return known & bool(known.any() and not np.isnan(by_item).all())
