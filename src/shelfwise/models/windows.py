"""Runs of a user's items, in which each foretells the next: what the neural retrievers read."""

from typing import NamedTuple

import numpy as np

from shelfwise.core.arrays import NONE, Ints, Longs, Table, lengths_of, new_table, owners_of, pair_keys
from shelfwise.models.net import Array, Net
from shelfwise.models.past import Histories
from shelfwise.models.protocols import FEWEST_BATCHES
from shelfwise.snapshot.log import Event

FEWEST_TOKENS, MOST_TOKENS = 64, 4096  # in a batch


class Windows(NamedTuple):
    """The first four are [window, token], padded on the right."""

    items: Array
    counts: Array  # of the tokens so far, from 1
    is_asked: Array  # whether the next item is asked for
    ages: Array  # of the next item's event, in horizons; 0 for one that is yet to come
    lengths: Array
    profiles: Array  # [window, n]
    targets: Array  # by asked token

    def owners(self) -> Array:
        """By asked token: its window."""
        starts = self.counts == 1
        return (starts.reshape(-1).cumsum(0) - 1).reshape(starts.shape)[self.is_asked]


def latest_windows(histories: Histories, length: int) -> Windows:
    """One for each user. Without an event, it has one token of no meaning."""
    runs = _runs(histories)
    lengths = lengths_of(runs.starts).clip(1, length)
    no_targets = new_table(Event, len(runs.events) + 1)
    items = np.append(runs.events["item"], 0)
    windows = _windows(items, no_targets, runs.profiles, (runs.starts[1:] - lengths).clip(0), lengths)
    return windows._replace(is_asked=windows.counts == lengths[:, None])


def training_windows(
    histories: Histories, length: int, seed: int, most_tokens: int = MOST_TOKENS
) -> list[Windows]:
    """Batches. Each history is cut up from its end, and windows of a length go together, to spare padding."""
    random = np.random.default_rng(seed)
    runs, targets = _with_targets(_runs(histories), random)
    users, items = owners_of(runs.starts), runs.events["item"].copy()
    following = runs.starts[users + 1] - 1 - np.arange(len(users))
    lasts = random.permutation(np.flatnonzero(following % length == 0))
    lengths = np.minimum(lasts + 1 - runs.starts[users[lasts]], length)
    order = lengths.argsort(kind="stable")
    lasts, lengths = lasts[order], lengths[order]
    size = np.clip(lengths.sum() // FEWEST_BATCHES, FEWEST_TOKENS, most_tokens)
    edges = np.flatnonzero(np.diff(lengths.cumsum() // size)) + 1
    return [
        _windows(
            items, targets, runs.profiles[users[lasts[own]]], lasts[own] + 1 - lengths[own], lengths[own]
        )
        for own in np.split(np.arange(len(lasts)), edges)
        if len(own)
    ]


def softmax_loss(
    users: Array, right: Array, wrong: Array, corrections: tuple[Array, Array], is_unfair: Array
) -> Array:
    """Of each user's `right` vector, against the `wrong` ones that they all share.

    An item's correction is the log of how often it is drawn. Without it, popular items would be held down.
    """
    hits = (users * right).sum(1) - corrections[0]
    misses = (-corrections[1]).addmm(users, wrong.T).masked_fill_(is_unfair, -1e9)
    return (misses.logsumexp(1).logaddexp(hits) - hits).mean()


def sampled_softmax_loss(
    net: Net, users: Array, vectors: Array, targets: Array, chances: Array, negatives: int
) -> Array:
    drawn, corrections = chances.multinomial(negatives, True), (negatives * chances).log()
    right, wrong = net.looked_up(vectors, net.join(targets, drawn)).split([len(targets), negatives])
    return softmax_loss(
        users, right, wrong, (corrections[targets], corrections[drawn]), targets[:, None] == drawn
    )


def chances_of(counts: Array) -> Array:
    """For drawing negatives: between uniform and by popularity."""
    return (roots := np.sqrt(counts + 1)) / roots.sum()


def _runs(histories: Histories) -> Histories:
    """What was liked. A view, a cart and a purchase of one item in one visit are one token."""
    liked = histories.only(histories.worths > 0)
    pairs, visits = pair_keys(owners_of(liked.starts), liked.events["item"]), liked.events["visit"]
    is_new = np.ones(len(pairs), np.bool_)
    is_new[1:] = (pairs[1:] != pairs[:-1]) | (visits[1:] != visits[:-1])
    return liked.only(is_new)


def _with_targets(runs: Histories, random: np.random.Generator) -> tuple[Histories, Table[Event]]:
    """The events that have a later one, and the next of each.

    The lines of an order have one time and no order, so the next event is any line of the next order.
    """
    users = owners_of(runs.starts)
    is_first = (np.diff(users, prepend=NONE) != 0) | (np.diff(runs.events["age"], prepend=0) != 0)
    starts = np.append(np.flatnonzero(is_first), [len(users)] * 2)
    first, end = (starts[is_first.cumsum() + ahead] for ahead in (0, 1))
    has_next = first < runs.starts[users + 1]
    return runs.only(has_next), runs.events.take(random.integers(first[has_next], end[has_next]))


def _windows(items: Ints, targets: Table[Event], profiles: Ints, firsts: Longs, lengths: Longs) -> Windows:
    steps = np.arange(lengths.max(initial=1))
    is_token = steps < lengths[:, None]
    places = (firsts[:, None] + steps) * is_token
    return Windows(
        items=items[places].astype(np.int64),
        counts=np.ones(places.shape, np.float32).cumsum(1),
        is_asked=is_token,
        ages=targets["age"][places],
        lengths=lengths,
        profiles=profiles,
        targets=targets["item"][places[is_token]].astype(np.int64),
    )
