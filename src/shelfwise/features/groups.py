"""Every feature group, and their values as the matrices that a model reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats, Table, as_matrix
from shelfwise.features.affinity import AffinityFeatures, affinity_features
from shelfwise.features.exposure import (
    ContextFeatures,
    ExposureFeatures,
    LiftFeatures,
    MeasureFeatures,
    ReceptionFeatures,
    SlotFeatures,
    context_features,
    exposure_features,
    lift_features,
    measure_features,
    reception_features,
    slot_features,
)
from shelfwise.features.fit import FitFeatures, NearbyFeatures, fit_features, nearby_features
from shelfwise.features.habit import HabitFeatures, habit_features
from shelfwise.features.neighbour import NeighbourFeatures, neighbour_features
from shelfwise.features.sequence import sequence_log_odds
from shelfwise.features.shopper import SegmentFeatures, ShopperFeatures, segment_features, shopper_features
from shelfwise.snapshot.item_stats import ItemStats
from shelfwise.snapshot.plan import Plan


class FeatureGroup(NamedTuple):
    record: type
    compute: Callable[[Slate], Table[Any]]
    # A group may give each candidate several records, one for each of these columns.
    columns: Callable[[Plan], tuple[str, ...]] = lambda plan: ("",)

    def names(self, plan: Plan) -> list[str]:
        fields = self.record.__annotations__
        return [f"{column}.{field}" if column else field for column in self.columns(plan) for field in fields]


GROUPS = {
    "habit": FeatureGroup(HabitFeatures, habit_features),
    "item": FeatureGroup(ItemStats, lambda slate: slate.stats),
    "shopper": FeatureGroup(ShopperFeatures, shopper_features),
    "neighbour": FeatureGroup(NeighbourFeatures, neighbour_features),
    "fit": FeatureGroup(FitFeatures, fit_features),
    "nearby": FeatureGroup(NearbyFeatures, nearby_features, lambda plan: ("",) * plan.offers),
    "affinity": FeatureGroup(AffinityFeatures, affinity_features, lambda plan: plan.facets),
    "segment": FeatureGroup(SegmentFeatures, segment_features, lambda plan: plan.user_attributes),
}
HEAD_GROUPS = {
    "exposure": FeatureGroup(ExposureFeatures, exposure_features),
    "lift": FeatureGroup(LiftFeatures, lift_features, lambda plan: tuple(action for action, _ in plan.heads)),
    "reception": FeatureGroup(ReceptionFeatures, reception_features, lambda plan: plan.facets),
    "measure": FeatureGroup(MeasureFeatures, measure_features, lambda plan: plan.measures),
    "slot": FeatureGroup(SlotFeatures, slot_features),
    "context": FeatureGroup(
        ContextFeatures, context_features, lambda plan: tuple(own.name for own in plan.context)
    ),
}


def groups_of(plan: Plan, for_heads: bool = True) -> dict[str, FeatureGroup]:
    """The horizon's trees read only the first ones."""
    return GROUPS | HEAD_GROUPS if plan.heads and for_heads else GROUPS


def feature_names(plan: Plan, for_heads: bool = True) -> tuple[str, ...]:
    return tuple(
        f"{name}.{field}" for name, group in groups_of(plan, for_heads).items() for field in group.names(plan)
    )


def features_of(slate: Slate, for_heads: bool = True) -> list[Floats]:
    """A [candidate, feature] matrix for each group. Side by side, their columns are `feature_names`.

    A model with a sequential ranker has that one's log odds after them.
    """
    matrices = []
    for group in groups_of(slate.block.plan, for_heads).values():
        width = len(group.record.__annotations__) * len(group.columns(slate.block.plan))
        if width:
            matrices.append(as_matrix(group.compute(slate)).reshape(len(slate), width))
    if for_heads and (network := slate.block.networks.sequence):
        matrices.append(sequence_log_odds(network, slate, np.hstack(matrices)))
    return matrices
