"""Two towers with the logQ correction (Yi et al., 2019).

The batch's other items are the negatives. They are drawn by popularity, which the correction takes back out.
The item tower reads content too, so an item with no events has a vector.
"""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.models.net import Array, Net, Weights, unit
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
from shelfwise.models.windows import Windows, latest_windows, softmax_loss, training_windows

BATCH_TOKENS = 1024


class TwoTower(Embedding, frozen=True):
    events: Events = 300_000
    dimensions: Dimensions = 64
    widths: Widths = (128,)
    length: Count = 50
    temperature: Rate = 0.1
    log_q: bool = True
    epochs: Count = 3
    rate: Rate = 0.01
    decay: Positive = 0.1
    dropout: Dropout = 0.1

    space: ClassVar[Space] = {"epochs": (2, 12), "rate": (0.002, 0.03), "temperature": (0.03, 0.3)}
    needs: ClassVar[str | None] = "neural"
    enough: ClassVar[int] = 50_000
    fewest_events: ClassVar[int] = 0
    borrows: ClassVar[bool] = True

    def users(self, net: Net, windows: Windows, ids: Array) -> Array:
        """`ids` are the vectors of the windows' items."""
        history = (ids.cumsum(1) / windows.counts[..., None] ** 0.5)[windows.is_asked]
        profile = net.bag("attributes", windows.profiles, 8)[windows.owners()]
        hidden = net.tower(
            "user", net.join(history, ids[windows.is_asked], profile), self.widths, self.dropout
        )
        return unit(history + net.layer("user top", hidden, self.dimensions))

    def items(self, net: Net, ids: Array, bags: Array) -> Array:
        content = net.bag("content", bags, self.dimensions)
        hidden = net.tower("item", net.join(ids, content), self.widths, self.dropout)
        return unit(ids + content + net.layer("item top", hidden, self.dimensions))

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        # The busiest items come first, and those with no event all share the row after the last of them.
        known = int(np.count_nonzero(past.counts))
        log_shares = np.log(past.counts[:known] / past.counts.sum()) * self.log_q

        def loss(net: Net, windows: Windows) -> Array:
            ids, targets, owners = (
                net.table("ids", known + 1, self.dimensions),
                windows.targets,
                windows.owners(),
            )
            users = self.users(net, windows, net.looked_up(ids, windows.items)) / self.temperature
            items = self.items(net, net.looked_up(ids, targets), net.constant(past.bags)[targets])
            corrections = net.constant(log_shares)[targets]
            is_unfair = (targets[:, None] == targets) | (owners[:, None] == owners)
            return softmax_loss(users, items, items, (corrections, corrections), is_unfair)

        batches = training_windows(past.histories, self.length, tutor.seed, BATCH_TOKENS)
        if weights := tutor.descend(loss, batches, self.epochs, self.rate, self.decay):
            weights["ids"][known] = 0
            ids = weights["ids"].take(np.arange(past.items), axis=0, mode="clip")
            weights["vectors"] = self.items(Net(weights), ids, past.bags).astype(np.float32)
        return weights

    def queries(self, weights: Weights, histories: Histories) -> Floats:
        windows = latest_windows(histories, self.length)
        return np.asarray(
            self.users(Net(weights), windows, weights["ids"].take(windows.items, axis=0, mode="clip"))
        )
