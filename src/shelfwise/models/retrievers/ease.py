"""EASE (Steck, 2019): each item is regressed on all the others, in one inversion."""

from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta

from shelfwise.core.arrays import Floats, Ints
from shelfwise.core.kernels import kernel
from shelfwise.models.net import Weights
from shelfwise.models.past import Histories, Likings, Past
from shelfwise.models.protocols import Count, ItemScorer, Positive, Space, Tutor


class Ease(ItemScorer, frozen=True):
    penalty: Positive = 500
    items: Annotated[int, Meta(ge=2, le=30_000)] = 4000  # the busiest; time grows with the cube
    links: Count = 200  # the strongest weights that are kept of each
    half_life: Positive = 8

    space: ClassVar[Space] = {"penalty": (10.0, 5000.0), "half_life": (2.0, 100.0)}

    @property
    def most_items(self) -> int:
        return self.items

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        from scipy.linalg import inv

        likings = past.histories.likings(self.half_life).liked()
        taken = likings.matrix(np.ones_like(likings.strengths), past.items)
        gram = (taken.T @ taken).toarray()
        gram[np.diag_indices(past.items)] += self.penalty
        weights = inv(gram, overwrite_a=True, assume_a="pos")
        weights /= -weights.diagonal()  # By column: the weights are not symmetric.
        np.fill_diagonal(weights, 0)
        count = min(self.links, past.items)
        links = np.sort(np.argpartition(-np.abs(weights), count - 1)[:, :count]).astype(np.int32)
        return {"links": links, "weights": np.take_along_axis(weights, links, 1)}

    def scores(self, weights: Weights, histories: Histories) -> Floats:
        return _followed(histories.likings(self.half_life).liked(), weights["links"], weights["weights"])


@kernel
def _followed(likings: Likings, links: Ints, weights: Floats) -> Floats:
    scores = np.zeros((len(likings.starts) - 1, len(links)), np.float32)
    for user in range(len(scores)):
        for n in range(likings.starts[user], likings.starts[user + 1]):
            item, strength = likings.items[n], np.log1p(likings.strengths[n])
            for link in range(links.shape[1]):
                scores[user, links[item, link]] += strength * weights[item, link]
    return scores
