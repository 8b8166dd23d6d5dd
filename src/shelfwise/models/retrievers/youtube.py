"""YouTube's candidate network (Covington, Adams and Sargin, 2016).

The mean of a user's latest items, their attributes and the example's age go through a tower, and a sampled
softmax names the next item. Serving sets the age to 0, which asks what is wanted now.
"""

from typing import ClassVar

from shelfwise.models.net import Array, Net
from shelfwise.models.protocols import Dropout, Events, Space, Widths
from shelfwise.models.retrievers.next_item import NextItem
from shelfwise.models.windows import Windows


class YouTube(NextItem, frozen=True):
    events: Events = 400_000
    widths: Widths = (128,)
    dropout: Dropout = 0.1

    space: ClassVar[Space] = {"dimensions": [32, 64, 128], "epochs": (2, 12), "rate": (0.002, 0.03)}

    def users(self, net: Net, windows: Windows, vectors: Array) -> Array:
        sums = net.looked_up(vectors, windows.items).cumsum(1)
        history = (sums / windows.counts[..., None] ** 0.5)[windows.is_asked]
        age = windows.ages[windows.is_asked][:, None] / 10
        profile = net.bag("attributes", windows.profiles, 8)[windows.owners()]
        hidden = net.tower("tower", net.join(history, profile, age, age**0.5), self.widths, self.dropout)
        return history + net.layer("top", hidden, self.dimensions)
