"""How far features have moved between two samples."""

import numpy as np

from shelfwise.core.arrays import Floats

BINS = 10
NOTABLE = 0.25  # the usual line for a population stability index


def stability_indexes(before: Floats, after: Floats) -> Floats:
    """By column. The bins are the deciles of both samples together."""
    edges = np.quantile(np.vstack([before, after]), np.linspace(0, 1, BINS + 1)[1:-1], axis=0)
    indexes = np.empty(before.shape[1], np.float32)
    for column, own in enumerate(edges.T):
        old, new = (
            (np.bincount(own.searchsorted(sample[:, column]), minlength=BINS) / len(sample)).clip(1e-4)
            for sample in (before, after)
        )
        indexes[column] = ((new - old) * np.log(new / old)).sum()
    return indexes
