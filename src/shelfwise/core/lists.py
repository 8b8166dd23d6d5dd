"""Picking from ragged lists, and joining them."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import NONE, Flags, Longs, Ragged, lengths_of, new_starts
from shelfwise.core.kernels import kernel


def kept(lists: Ragged[Any], keep: Flags) -> Ragged[Any]:
    """The same lists, holding only the values flagged in `keep`."""
    [places] = keep.nonzero()
    return Ragged(places.searchsorted(lists.starts), lists.values.take(places))


def lists_at(lists: Ragged[Any], which: NDArray[Any]) -> Ragged[Any]:
    """A copy of the chosen lists, with an empty one for NONE."""
    starts = new_starts(len(which))
    return Ragged(starts, lists.values.take(_places_at(lists.starts, which.astype(np.int64), starts)))


def last_of(lists: Ragged[Any], count: int) -> Ragged[Any]:
    """The last values of each list."""
    ends = lists.starts[1:]
    bounds = np.column_stack([np.maximum(lists.starts[:-1], ends - count), ends]).ravel()
    return lists_at(Ragged(bounds, lists.values), np.arange(0, len(bounds), 2))


def joined(first: Ragged[Any], second: Ragged[Any]) -> Ragged[Any]:
    """Each list of `first`, followed by the same list of `second`."""
    if not len(second.values):
        return first
    if len(first.starts) == 2:
        values = lists_of([first.values, second.values]).values
    else:
        values = np.insert(first.values, first.starts[1:].repeat(lengths_of(second.starts)), second.values)
    return Ragged(first.starts + second.starts, values)


def lists_of(parts: Sequence[Any]) -> Ragged[Any]:
    """np.concatenate and np.insert take several times as long over a few records."""
    starts = list(accumulate(map(len, parts), initial=0))
    values = np.empty(starts[-1], parts[0].dtype)
    for part, start in zip(parts, starts, strict=False):
        if len(part):
            values[start : start + len(part)] = part
    return Ragged(np.array(starts), values)


@kernel
def _places_at(starts: Longs, which: Longs, new: Longs) -> Longs:
    for n, own in enumerate(which):
        new[n + 1] = new[n] + (0 if own == NONE else starts[own + 1] - starts[own])
    places = np.empty(new[-1], np.int64)
    for n, own in enumerate(which):
        for place in range(new[n], new[n + 1]):
            places[place] = starts[own] + place - new[n]
    return places
