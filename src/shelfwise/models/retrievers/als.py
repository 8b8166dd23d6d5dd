"""Implicit ALS (Hu, Koren and Volinsky, 2008): least squares over every pair, weighed by confidence."""

from typing import ClassVar

import numpy as np

from shelfwise.core.arrays import Floats
from shelfwise.core.kernels import add_times, dot, kernel
from shelfwise.core.threads import thread_count
from shelfwise.models.net import Weights
from shelfwise.models.past import Histories, Likings, Past
from shelfwise.models.protocols import Count, Dimensions, Embedding, Positive, Space, Tutor

SOLVING_STEPS = 6


class Als(Embedding, frozen=True):
    dimensions: Dimensions = 192
    epochs: Count = 8
    penalty: Positive = 60
    confidence: Positive = 20
    half_life: Positive = 4

    space: ClassVar[Space] = {
        "dimensions": [64, 128, 192, 256],
        "penalty": (1.0, 300.0),
        "confidence": (1.0, 100.0),
        "half_life": (2.0, 100.0),
    }

    def fit(self, past: Past, tutor: Tutor) -> Weights:
        from implicit.cpu.als import AlternatingLeastSquares

        likings, epochs = self._confidences(past.histories), tutor.epochs(self.epochs)
        solver = AlternatingLeastSquares(
            self.dimensions,
            self.penalty,
            iterations=self.epochs,
            num_threads=thread_count(),
            random_state=tutor.seed,
        )
        solver.fit(likings.matrix(likings.strengths, past.items), False, lambda *_: next(epochs))
        # On these axes, the blanks and the penalty come to the identity, so a user is solved in a few steps.
        vectors = solver.item_factors.astype(np.float64)
        root = np.linalg.cholesky(vectors.T @ vectors + self.penalty * np.eye(self.dimensions))
        return {"vectors": (vectors @ np.linalg.inv(root).T).astype(np.float32)}

    def queries(self, weights: Weights, histories: Histories) -> Floats:
        return _solved(self._confidences(histories), weights["vectors"])

    def _confidences(self, histories: Histories) -> Likings:
        likings = histories.likings(self.half_life).liked()
        return likings._replace(strengths=1 + np.float32(self.confidence) * likings.strengths)


@kernel
def _solved(likings: Likings, vectors: Floats) -> Floats:
    """(I + sum (c - 1) q q') p = sum c q, by conjugate gradients."""
    users = np.zeros((len(likings.starts) - 1, vectors.shape[1]), np.float32)
    for number, user in enumerate(users):
        own = range(likings.starts[number], likings.starts[number + 1])
        left = np.zeros(len(user), np.float32)
        for n in own:
            add_times(left, likings.strengths[n], vectors[likings.items[n]])
        direction, error = left.copy(), dot(left, left)
        for _ in range(SOLVING_STEPS):
            if error < 1e-12:
                break
            moved = direction.copy()
            for n in own:
                item = vectors[likings.items[n]]
                add_times(moved, (likings.strengths[n] - 1) * dot(item, direction), item)
            stride = error / dot(direction, moved)
            add_times(user, stride, direction)
            add_times(left, -stride, moved)
            error, before = dot(left, left), error
            direction *= error / before
            direction += left
    return users
