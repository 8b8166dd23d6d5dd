"""SASRec (Kang and McAuley, 2018): a causal transformer over a user's items, where each foretells the next.

Its loss is a sampled softmax, which later work found far better than the paper's one negative.
"""

from typing import ClassVar, Literal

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
)
from shelfwise.models.windows import (
    Windows,
    chances_of,
    latest_windows,
    sampled_softmax_loss,
    training_windows,
)


class SasRec(Embedding, frozen=True):
    events: Events = 300_000
    dimensions: Literal[32, 64, 128, 256] = 64
    layers: Literal[1, 2, 3, 4] = 2
    length: Count = 50
    negatives: Dimensions = 256
    epochs: Count = 8
    rate: Rate = 0.004
    decay: Positive = 0.1
    dropout: Dropout = 0.2

    space: ClassVar[Space] = {
        "layers": [1, 2],
        "epochs": (2, 30),
        "rate": (0.001, 0.01),
        "dropout": (0.05, 0.6),
    }
    needs: ClassVar[str | None] = "neural"
    enough: ClassVar[int] = 50_000

    def users(self, net: Net, windows: Windows, vectors: Array) -> Array:
        places = net.table("places", self.length, self.dimensions)[: windows.items.shape[1]]
        tokens = net.dropped(
            (net.looked_up(vectors, windows.items) + places) * self.dimensions**0.5, self.dropout
        )
        body = net.transformer("body", self.dimensions, self.layers)
        return net.attended(body, tokens, windows.lengths, self.dropout)[windows.is_asked]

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
