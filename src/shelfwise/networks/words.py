"""What networks read. A token is the sum of a few words' vectors, and an item is a bag of words.

Words are known by their names' fingerprints, so a network holds no dense id, and a new item is its content.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shelfwise.core.arrays import NONE, Ints, Table, blank_table, owners_of
from shelfwise.core.ids import Prints, fingerprints
from shelfwise.snapshot.catalog import Catalog
from shelfwise.snapshot.plan import Plan
from shelfwise.snapshot.segments import Audience

BAG = 10  # an item's id, and its commonest attribute values
LEVELS = 16
NOTHING, UNKNOWN_ITEM, START, QUERY = range(4)
# The first word of each scale, which has LEVELS of them.
ACTION, AGE, PRICE, KIND, ROW, POSITION, TIMES, RECEPTION, FIRST_NAME = range(LEVELS, 10 * LEVELS, LEVELS)


class Token:
    item: int  # or NONE
    first: int  # words
    second: int
    third: int


class Lexicon(NamedTuple):
    """The words of one snapshot's dense ids. Each array has a last entry for NONE."""

    items: Ints  # [item, BAG]
    values: Ints  # by the catalog's token
    segments: Ints
    context: tuple[Ints, ...]  # by the plan's context, and then by code


class Names(NamedTuple):
    """The fingerprints of all that could be a word."""

    items: Prints
    values: Prints
    segments: Prints
    context: tuple[Prints, ...]


def item_prints(catalog: Catalog) -> Prints:
    prints = np.empty_like(catalog.ids.prints)
    prints[catalog.ids.values] = catalog.ids.prints
    return prints


def words_of(vocabulary: Prints, prints: Prints) -> Ints:
    """With a last entry for NONE. `vocabulary` is rising."""
    words = np.zeros(len(prints) + 1, np.int32)
    [known] = np.isin(prints, vocabulary).nonzero()
    words[known] = FIRST_NAME + vocabulary.searchsorted(prints[known])
    return words


def names_in(catalog: Catalog, audience: Audience, plan: Plan) -> Names:
    values = catalog.token_names.select(pl.concat_str("column", "name", separator="\0")).to_series()
    context = (fingerprints([f"\0{own.name}\0{value}" for value in own.values]) for own in plan.context)
    return Names(item_prints(catalog), fingerprints(values), audience.names, tuple(context))


def lexicon_of(vocabulary: Prints, catalog: Catalog, audience: Audience, plan: Plan) -> Lexicon:
    words = partial(words_of, vocabulary)
    names, (starts, tokens) = names_in(catalog, audience, plan), catalog.item_tokens
    values, bags = words(names.values), np.zeros((len(names.items) + 1, BAG), np.int32)
    bags[:-1, 0] = np.maximum(words(names.items)[:-1], UNKNOWN_ITEM)
    owners = owners_of(starts)
    places = starts[owners + 1] - np.arange(len(tokens))  # The commonest come last, and get the first places.
    fits = places < BAG
    bags[owners[fits], places[fits]] = values[tokens[fits]]
    return Lexicon(bags, values, words(names.segments), tuple(map(words, names.context)))


def tokens_of(count: int, item: Any = NONE, first: Any = 0, second: Any = 0, third: Any = 0) -> Table[Token]:
    tokens = blank_table(Token, count)
    tokens["item"], tokens["first"], tokens["second"], tokens["third"] = item, first, second, third
    return tokens


def on_scale(scale: int, levels: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(scale + np.minimum(np.maximum(levels, 0), LEVELS - 1))
