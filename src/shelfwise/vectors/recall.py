"""How much of the true top a search finds."""

from collections.abc import Sequence

import numpy as np

from shelfwise.core.arrays import Floats, Ints

TOP = 100
TOGETHER = 16  # queries, whose scores are held at once


def exact_best(vectors: Floats, queries: Floats) -> list[Ints]:
    top = min(TOP, len(vectors))
    return [
        np.argpartition(scores, -top)[-top:].astype(np.int32)
        for first in range(0, len(queries), TOGETHER)
        for scores in queries[first : first + TOGETHER] @ vectors.T
    ]


def recall(best: Sequence[Ints], found: Sequence[Ints]) -> float:
    return float(np.mean([np.isin(*own).mean() for own in zip(best, found, strict=True)]))
