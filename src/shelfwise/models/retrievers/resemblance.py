"""For vectors that say which items are alike: a user is where their items are, lately and in the long run."""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.core.kernels import add_times, kernel
from shelfwise.models.net import Weights, unit
from shelfwise.models.past import Histories
from shelfwise.models.protocols import Embedding, Positive


class Resemblance(Embedding, frozen=True):
    """Its vectors have length 1, and its scores are cosines. Those hold from one fit to the next."""

    half_life: Positive = 16

    aspects: ClassVar[tuple[str, ...]] = ("score", "short_term", "long_term")
    fewest_events: ClassVar[int] = 0
    borrows: ClassVar[bool] = True

    def queries(self, weights: Weights, histories: Histories) -> Floats:
        terms = unit(_terms(histories, histories.strengths(self.half_life), weights["vectors"]))
        return np.concatenate([unit(terms.sum(axis=1, keepdims=True)), terms], axis=1)


@kernel
def _terms(histories: Histories, strengths: Floats, vectors: Floats) -> Floats:
    """[user, 2, n]: the sums over their latest visit, and over all."""
    events, terms = histories.events, np.zeros((len(histories.starts) - 1, 2, vectors.shape[1]), np.float32)
    for user in range(len(terms)):
        end = histories.starts[user + 1]
        for n in range(histories.starts[user], end):
            event = events[n]
            if event.visit == events[end - 1].visit:
                add_times(terms[user, 0], event.grade + event.interest, vectors[event.item])
            add_times(terms[user, 1], strengths[n], vectors[event.item])
    return terms
