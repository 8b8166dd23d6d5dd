"""A retriever's rows, as the items of one catalog."""

from typing import NamedTuple

import numpy as np

from shelfwise.candidates.alike import Content, Reach, lookalikes
from shelfwise.candidates.eligibility import Eligibility
from shelfwise.candidates.habits import Habit
from shelfwise.core.arrays import NONE, Floats, Ints, Ragged, new_starts, new_table, owners_of
from shelfwise.core.kernels import grouped
from shelfwise.core.lists import lists_at
from shelfwise.models.fitted import FittedRetriever
from shelfwise.models.net import unit
from shelfwise.models.protocols import Embedding
from shelfwise.networks.words import words_of
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.snapshot import Snapshot

LENDERS = 3
LENDING_REACH = Reach(anchors=1, tokens=4, best_sellers=8, newest=0)
BORROWERS_TOGETHER = 50_000


class Binding(NamedTuple):
    stored: Ints  # by item: its row in the weights, or NONE
    rows: Ints  # the same, with a row after those for each item that has borrowed a vector
    items: Ints  # by row, or NONE
    every: Ints  # the rows that have an item
    borrowed: Floats
    segments: Ints  # the word of each


def binding_of(retriever: FittedRetriever, snapshot: Snapshot) -> Binding:
    binding: Binding = retriever.binding.get(
        snapshot.catalog.item_tokens, lambda: _bound(retriever, snapshot)
    )
    return binding


def _bound(retriever: FittedRetriever, snapshot: Snapshot) -> Binding:
    catalog, weights, model = snapshot.catalog, retriever.weights, retriever.model
    products, variants = catalog.availability.products, catalog.ids.values_of(weights.items)
    items = np.where(variants == NONE, variants, products[variants])
    stored = np.full(len(products), NONE, np.int32)
    [known] = (items != NONE).nonzero()
    # Items may have become variants of one product since. Its busiest row stands for it.
    found, firsts = np.unique(items[known], return_index=True)
    stored[found] = known[firsts]
    items[stored[items] != np.arange(len(items))] = NONE
    rows, borrowed = stored, np.empty((0, 0), np.float32)
    if isinstance(model, Embedding) and model.borrows and retriever.has_vectors:
        new = np.flatnonzero((stored == NONE) & (catalog.norms > 0)).astype(np.int32)
        borrowed = lent_vectors(catalog, items, retriever.vectors, new)
        has_lenders = borrowed.any(axis=1)
        new, borrowed = new[has_lenders], borrowed[has_lenders]
        rows, items = stored.copy(), np.append(items, new)
        rows[new] = np.arange(len(items) - len(new), len(items))
    every = np.flatnonzero(items != NONE).astype(np.int32)
    return Binding(
        stored, rows, items, every, borrowed, words_of(weights.vocabulary, snapshot.audience.names)
    )


def lent_vectors(catalog: Catalog, items: Ints, vectors: Floats, borrowers: Ints) -> Floats:
    """For each borrower, the mean direction of the items most like it in content, or zeros.

    `items` has the item of each vector, or NONE, with the busiest first.
    """
    lent = np.zeros((len(borrowers), vectors.shape[1]), np.float32)
    if not len(borrowers):
        return lent
    count, lenders = len(catalog.norms), np.where(vectors.any(axis=1), items, NONE)
    rows = np.full(count + 1, NONE, np.int32)
    rows[lenders] = np.arange(len(lenders))
    starts, tokens = lists_at(catalog.item_tokens, lenders)
    by_token, places = grouped(tokens, len(catalog.tokens))
    content = Content(
        catalog.tokens,
        catalog.item_tokens,
        Ragged(by_token, lenders[owners_of(starts)[places]]),
        catalog.norms,
    )
    for first in range(0, len(borrowers), BORROWERS_TOGETHER):
        habits = new_table(Habit, len(own := borrowers[first : first + BORROWERS_TOGETHER]))
        habits["key"], habits["pull"] = own, 1
        anything = Eligibility(np.ones(count, np.bool_), new_starts(len(own)), np.empty(0, np.int32))
        starts, alike = lookalikes(
            Ragged(np.arange(len(own) + 1), habits),
            content,
            anything,
            np.empty(count, np.int32),
            LENDING_REACH,
        )
        owners = owners_of(starts)
        order = np.lexsort((-alike["score"][: len(owners)], owners))
        best = order[np.arange(len(order)) - starts[owners] < LENDERS]
        np.add.at(lent, first + owners[best], vectors[rows[alike["key"][best]]])
    return np.asarray(unit(lent), np.float32)
