"""YouTube's candidate network (Covington, Adams and Sargin, 2016).

The mean of a user's latest items, their attributes and the example's age go through a tower, and a sampled
softmax names the next item. Serving sets the age to 0, which asks what is wanted now.
"""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.models.net import Array, Net, Weights
from shelfwise.models.past import Histories, Past
from shelfwise.models.protocols import (
    Count,
    Dimensions,
    Dropout,
    Embedding,
    Events,
    Positive,
    Rate,
    Space,
    Tutor,
    Widths,
)
from shelfwise.models.windows import (
    Windows,
    chances_of,
    latest_windows,
    sampled_softmax_loss,
    training_windows,
)


class YouTube(Embedding, frozen=True):
    events: Events = 400_000
    dimensions: Dimensions = 64
    widths: Widths = (128,)
    length: Count = 50
    negatives: Dimensions = 256
    epochs: Count = 4
    rate: Rate = 0.01
    decay: Positive = 0.1
    dropout: Dropout = 0.1

    space: ClassVar[Space] = {"dimensions": [32, 64, 128], "epochs": (2, 12), "rate": (0.002, 0.03)}
    needs: ClassVar[str | None] = "neural"
    enough: ClassVar[int] = 50_000

    def users(self, net: Net, windows: Windows, vectors: Array) -> Array:
        sums = net.looked_up(vectors, windows.items).cumsum(1)
        history = (sums / windows.counts[..., None] ** 0.5)[windows.is_asked]
        age = windows.ages[windows.is_asked][:, None] / 10
        profile = net.bag("attributes", windows.profiles, 8)[windows.owners()]
        hidden = net.tower("tower", net.join(history, profile, age, age**0.5), self.widths, self.dropout)
        return history + net.layer("top", hidden, self.dimensions)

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
