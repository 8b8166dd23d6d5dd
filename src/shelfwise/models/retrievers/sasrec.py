"""SASRec (Kang and McAuley, 2018): a causal transformer over a user's items, where each foretells the next.

Its loss is a sampled softmax, which later work found far better than the paper's one negative.
"""

from typing import ClassVar, Literal

from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Count, Dropout, Events, Rate, Space
from shelfwise.models.retrievers.next_item import NextItem
from shelfwise.models.windows import Windows


class SasRec(NextItem, frozen=True):
    events: Events = 300_000
    dimensions: Literal[32, 64, 128, 256] = 64
    layers: Literal[1, 2, 3, 4] = 2
    epochs: Count = 8
    rate: Rate = 0.004
    dropout: Dropout = 0.2

    space: ClassVar[Space] = {
        "layers": [1, 2],
        "epochs": (2, 30),
        "rate": (0.001, 0.01),
        "dropout": (0.05, 0.6),
    }

    def users(self, net: Net, windows: Windows, vectors: Array) -> Array:
        places = net.table("places", self.length, self.dimensions)[: windows.items.shape[1]]
        tokens = net.dropped(
            (net.looked_up(vectors, windows.items) + places) * self.dimensions**0.5, self.dropout
        )
        body = net.transformer("body", self.dimensions, self.layers)
        return net.attended(body, tokens, windows.lengths, self.dropout)[windows.is_asked]
