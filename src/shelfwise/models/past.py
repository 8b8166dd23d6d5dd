"""What a retriever learns from, and is asked with. Its items are numbered by their rows in it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from shelfwise.core.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    Longs,
    Ragged,
    Table,
    owners_of,
    pair_keys,
    starts_by,
)
from shelfwise.core.ids import Prints
from shelfwise.core.lists import kept, last_of
from shelfwise.snapshot.log import Event

LONGEST_HISTORY = 1000  # events


class Likings(NamedTuple):
    """Each user's distinct items, rising."""

    starts: Longs
    items: Ints
    strengths: Floats  # grades and interest, decayed and summed; below 0 for an item that they are against
    verdicts: Floats  # the same with no decay, from -1 to 1

    def liked(self) -> "Likings":
        [places] = (self.strengths > 0).nonzero()
        return Likings(
            places.searchsorted(self.starts),
            self.items[places],
            self.strengths[places],
            self.verdicts[places],
        )

    def matrix(self, values: Floats, items: int) -> Any:
        """SciPy's [user, item], with a value for each liking."""
        from scipy.sparse import csr_matrix

        return csr_matrix((values, self.items, self.starts), (len(self.starts) - 1, items))


class Histories(NamedTuple):
    """Each user's latest events on the model's items, oldest first."""

    starts: Longs
    events: Table[Event]
    profiles: Ints  # [user, n]: the words of their attributes

    @classmethod
    def of(cls, histories: Ragged[Table[Event]], rows: Ints, profiles: Ints) -> "Histories":
        """`rows` has each item's row in the model, or NONE."""
        latest = last_of(histories, LONGEST_HISTORY)
        latest.values["item"] = rows[latest.values["item"]]
        return cls(*kept(latest, latest.values["item"] != NONE), profiles)

    @property
    def users(self) -> int:
        return len(self.profiles)

    @property
    def worths(self) -> Floats:
        """By event: up to 1 for the target action, less for a weaker one, and -1 for one against the item."""
        return np.asarray(self.events["grade"] + self.events["interest"])

    def any_liked(self) -> Flags:
        """By user."""
        return np.diff(np.flatnonzero(self.worths > 0).searchsorted(self.starts)) > 0

    def only(self, keep: Flags) -> "Histories":
        return Histories(*kept(Ragged(self.starts, self.events), keep), self.profiles)

    def strengths(self, half_life: float) -> Floats:
        """By event: its worth, halved for every so many horizons of its age."""
        return np.asarray(self.worths * 0.5 ** np.minimum(self.events["age"] / half_life, 60))

    def likings(self, half_life: float) -> Likings:
        pairs, pair_of = np.unique(
            pair_keys(owners_of(self.starts), self.events["item"]), return_inverse=True
        )
        return Likings(
            starts_by(pairs >> 32, self.users),
            pairs.astype(np.int32),
            np.bincount(pair_of, self.strengths(half_life)).astype(np.float32),
            np.bincount(pair_of, self.worths).clip(-1, 1).astype(np.float32),
        )


class Preferences(NamedTuple):
    """Pairs of items that a user saw together, and did not treat alike."""

    users: Ints
    better: Ints
    worse: Ints


class Venues(NamedTuple):
    ids: Prints
    of_event: Ints  # a place in `ids`, or NONE


class Past(NamedTuple):
    """A log up to one moment. The busiest item comes first, and a guest's session counts as a user."""

    histories: Histories
    counts: Floats  # by item: the events that speak for it
    catalog: pl.DataFrame  # by item
    categories: Ints  # by item: a number for its first category
    bags: Ints  # [item, n]: the words of its attributes and title
    venues: Venues
    preferences: Callable[[], Preferences]
    folder: Path  # the workspace's

    @property
    def items(self) -> int:
        return len(self.counts)
