"""How an item fits what the user is after, and where they are."""

import numpy as np

from shelfwise.candidates.block import Block
from shelfwise.candidates.slate import Slate, field_at
from shelfwise.core.arrays import NONE, Ints, Table, blank_table, owners_of, pair_keys

UNKNOWN = -2.0
DISTANCE_BUCKETS = (0.25, 0.5, 1, 2, 5, 10, 25)  # km
PRICE_BUCKETS = (0.5, 0.8, 0.95, 1.05, 1.25, 2)  # times the catalog's price


class FitFeatures:
    """Each is UNKNOWN where the user's side or the item's is."""

    taste: float  # the cosine of their tastes
    affordability: float  # the user's budget over the item's price
    experience_gap: float  # above 0 for an item beyond the user


class NearbyFeatures:
    """Each is UNKNOWN for an item that is not on offer nearby."""

    distance: float  # bucket, of the nearest offer
    price: float  # bucket, of the cheapest
    freshness: float


def fit_features(slate: Slate, chosen: Ints | slice = slice(None)) -> Table[FitFeatures]:
    """Of the chosen candidates. The price is that of the variant to be shown."""
    wants, traits = slate.block.wants, slate.block.snapshot.catalog.traits
    requests, items = slate.requests[chosen], slate.items[chosen]
    fits = blank_table(FitFeatures, len(items))
    fits["taste"] = fits["affordability"] = fits["experience_gap"] = UNKNOWN
    if wants.tastes.any():
        cosines = np.einsum("nt,nt->n", wants.tastes[requests], traits.tastes[items])
        fits["taste"] = np.where(wants.has_taste[requests], cosines, UNKNOWN)
    if not np.isnan(wants.budgets).all():
        fits["affordability"] = np.nan_to_num(
            wants.budgets[requests] / traits.prices[slate.variants[chosen]], nan=UNKNOWN
        )
    if not np.isnan(wants.experience).all():
        fits["experience_gap"] = np.nan_to_num(
            traits.experience[items] - wants.experience[requests], nan=UNKNOWN
        )
    return fits


def chosen_category(block: Block, requests: Ints, items: Ints) -> Ints:
    """One of each item's categories that is in its user's profile, or NONE."""
    chosen = block.chosen_categories
    if not len(chosen.values):
        return np.full(len(requests), NONE, np.int32)
    categories = block.snapshot.catalog.categories[items]
    pairs = pair_keys(owners_of(chosen.starts), chosen.values)
    is_chosen = np.isin(pair_keys(requests[:, None], categories), pairs)
    return np.asarray(np.where(is_chosen, categories, NONE).max(axis=1))


def nearby_features(slate: Slate) -> Table[NearbyFeatures]:
    features, found = blank_table(NearbyFeatures, len(slate)), slate.nearby != NONE
    distance, price, freshness = (
        field_at(slate.block.nearby, name, slate.nearby, 0) for name in ("distance", "price", "freshness")
    )
    usual = slate.block.snapshot.catalog.traits.prices[slate.variants]
    relative = price / np.where(np.isnan(usual), np.exp(slate.stats["log_price"]), usual)
    features["distance"] = np.where(found, np.digitize(distance, DISTANCE_BUCKETS), UNKNOWN)
    features["price"] = np.where(price > 0, np.digitize(relative, PRICE_BUCKETS), UNKNOWN)
    features["freshness"] = np.where(found, freshness, UNKNOWN)
    return features
