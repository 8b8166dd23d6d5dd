"""How this user shops, and what people with their attributes buy."""

import numpy as np

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Table, blank_table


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
    segments = snapshot.audience.segments[slate.block.users].take(slate.requests, axis=0)
    features = blank_table(SegmentFeatures, segments.size)
    features["lift"] = snapshot.leanings.lift[segments, snapshot.leanings.columns[slate.items, None]].ravel()
    return features
