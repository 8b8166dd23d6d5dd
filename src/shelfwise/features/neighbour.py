"""How close the item is to the user's own."""

from shelfwise.candidates.slate import Slate, field_at
from shelfwise.core.arrays import Table, blank_table


class NeighbourFeatures:
    together: float  # closeness by basket, summed over the user's recent items
    kindred: float  # the same by buyer
    alike: float  # the same by content


def neighbour_features(slate: Slate) -> Table[NeighbourFeatures]:
    block, features = slate.block, blank_table(NeighbourFeatures, len(slate))
    features["together"] = field_at(block.together, "score", slate.together, 0)
    features["kindred"] = field_at(block.kindred, "score", slate.kindred, 0)
    features["alike"] = field_at(block.alike, "score", slate.alike, 0)
    return features
