"""How well lists and pages foresaw what people took. Each metric is a number for each user."""

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Flags, Ints, Longs, Table, owners_of, pair_keys
from shelfwise.core.lists import lists_at
from shelfwise.engine.shown import Shown
from shelfwise.pages.layout import ideal_gains, slot_weights
from shelfwise.snapshot.catalog import Catalog

PerUser = NDArray[np.float64]


def list_metrics(shown: Table[Shown], hit: Flags, taken: Longs, top: int) -> dict[str, PerUser]:
    """`hit` flags the slots whose item was taken. `taken` counts all that each user took, shown or not."""
    users, positions = shown["request"][hit], shown["position"][hit]
    hits_so_far = np.arange(len(users)) - users.searchsorted(users) + 1
    return {
        "map": np.bincount(users, hits_so_far / (positions + 1), len(taken)) / np.minimum(taken, top),
        "ndcg": _ndcg(shown, hit, taken, rows=1, cols=top),
        "recall": np.bincount(users, minlength=len(taken)) / taken,
    }


def page_metrics(shown: Table[Shown], hit: Flags, taken: Longs, rows: int, cols: int) -> dict[str, PerUser]:
    repeat = shown["times"] > 0

    def rows_with(slots: Flags) -> Longs:
        found = np.zeros((len(taken), rows), np.bool_)
        found[shown["request"][slots], shown["row"][slots]] = True
        return np.asarray(found.sum(axis=1))

    return {
        "page_ndcg": _ndcg(shown, hit, taken, rows, cols),
        "page_hit": (rows_with(hit) > 0).astype(np.float64),
        "row_hit": rows_with(hit) / rows,
        "repeat_hit": (rows_with(hit & repeat) > 0).astype(np.float64),
        "new_item_hit": (rows_with(hit & ~repeat) > 0).astype(np.float64),
    }


def diversity(users: Ints, items: Ints, count: int, catalog: Catalog) -> PerUser:
    """The mean cosine distance between the content of each two items shown to a user."""
    starts, tokens = lists_at(catalog.item_tokens, items)
    slots = owners_of(starts)
    weights = np.sqrt(catalog.tokens["rarity"][tokens]) / catalog.norms[items[slots]]
    # The cosines of all pairs sum to the squared length of the vectors' sum, less their own squared lengths.
    cells, cell_of = np.unique(pair_keys(users[slots], tokens), return_inverse=True)
    cosines = np.bincount(cells >> 32, np.bincount(cell_of, weights) ** 2, count)
    cosines -= np.bincount(users[slots], weights**2, count)
    sizes = np.bincount(users, minlength=count)
    return np.where(sizes > 1, 1 - cosines / np.maximum(sizes * (sizes - 1), 1), 0)


def _ndcg(shown: Table[Shown], hit: Flags, taken: Longs, rows: int, cols: int) -> PerUser:
    """The ideal fills the best slots of the whole grid, however much of it was shown."""
    weights = slot_weights(rows, cols)
    gain = np.bincount(shown["request"][hit], weights[shown["row"][hit], shown["position"][hit]], len(taken))
    return np.asarray(gain / ideal_gains(weights.astype(np.float64), taken))
