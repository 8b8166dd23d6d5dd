"""Retrievers that read a user's items in order, and learn by a sampled softmax to name the next."""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.models.net import Array, Net, Weights
from shelfwise.models.past import Histories, Past
from shelfwise.models.protocols import Count, Dimensions, Embedding, Positive, Rate, Tutor
from shelfwise.models.windows import (
    Windows,
    chances_of,
    latest_windows,
    sampled_softmax_loss,
    training_windows,
)


class NextItem(Embedding, frozen=True):
    dimensions: Dimensions = 64
    length: Count = 50
    negatives: Dimensions = 256
    epochs: Count = 4
    rate: Rate = 0.01
    decay: Positive = 0.1

    needs: ClassVar[str | None] = "neural"
    enough: ClassVar[int] = 50_000

    def users(self, net: Net, windows: Windows, vectors: Array) -> Array:
        """A vector for each place in the windows that is asked for."""
        raise NotImplementedError

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        chances = chances_of(past.counts)

        def loss(net: Net, windows: Windows) -> Array:
            vectors = net.table("vectors", past.items, self.dimensions)
            users = self.users(net, windows, vectors)
            return sampled_softmax_loss(
                net, users, vectors, windows.targets, net.constant(chances), self.negatives
            )

        batches = training_windows(past.histories, self.length, tutor.seed)
        return tutor.descend(loss, batches, self.epochs, self.rate, self.decay)

    def queries(self, weights: Weights, histories: Histories) -> Floats:
        return np.asarray(
            self.users(Net(weights), latest_windows(histories, self.length), weights["vectors"])
        )
