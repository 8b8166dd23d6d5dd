"""Content vectors, which come from outside the log: what a sentence encoder and the user's own share."""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.models.net import Weights, unit
from shelfwise.models.past import Past
from shelfwise.models.protocols import Dimensions, Space, Tutor
from shelfwise.models.retrievers.resemblance import Resemblance


class Content(Resemblance, frozen=True):
    dimensions: Dimensions = 128  # longer vectors are cut to their main axes

    space: ClassVar[Space] = {"dimensions": [32, 64, 128, 256], "half_life": (2.0, 100.0)}
    enough: ClassVar[int] = 0
    reads_events: ClassVar[bool] = False

    def read(self, past: Past, tutor: Tutor) -> Floats:
        """[item, n], with zeros for an item that has none."""
        raise NotImplementedError

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        vectors = unit(self.read(past, tutor))
        if not (is_given := vectors.any(axis=1)).any():
            return {}
        vectors[is_given] -= vectors[is_given].mean(axis=0)  # One shop's items all point much the same way.
        if vectors.shape[1] > self.dimensions:
            _, axes = np.linalg.eigh(vectors.T @ vectors)
            vectors = vectors @ axes[:, -self.dimensions :]
        return {"vectors": unit(vectors)}
