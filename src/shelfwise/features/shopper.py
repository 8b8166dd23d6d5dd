"""How this user shops, and what people with their attributes buy."""

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats, Ints, Table, blank_table
from shelfwise.core.kernels import kernel


class ShopperFeatures:
    visits: float
    last: float
    recent_visits: float
    basket_size: float
    repeat_share: float  # of their purchases


class SegmentFeatures:
    lift: float  # the item's sales among users who share the attribute, against what their number predicts


def shopper_features(slate: Slate) -> Table[ShopperFeatures]:
    shoppers = slate.block.shoppers
    features = blank_table(ShopperFeatures, len(shoppers))
    features["visits"], features["last"] = shoppers["visits"], shoppers["last"]
    features["recent_visits"] = shoppers["fast"]
    features["basket_size"] = shoppers["purchases"] / np.maximum(shoppers["visits"], 1)
    features["repeat_share"] = (shoppers["purchases"] - shoppers["items"]) / (shoppers["purchases"] + 1)
    return features.take(slate.requests)


def segment_features(slate: Slate) -> Table[SegmentFeatures]:
    snapshot = slate.block.snapshot
    segments, (columns, lift) = snapshot.audience.segments[slate.block.users], snapshot.leanings
    features = blank_table(SegmentFeatures, len(slate) * segments.shape[1])
    _look_up(lift, segments, slate.requests, columns.take(slate.items), features)
    return features


@kernel
def _look_up(
    lift: Floats, segments: Ints, requests: Ints, columns: Ints, features: Table[SegmentFeatures]
) -> None:
    attributes = segments.shape[1]
    for n, request in enumerate(requests):
        for attribute in range(attributes):
            features[n * attributes + attribute].lift = lift[segments[request, attribute], columns[n]]
