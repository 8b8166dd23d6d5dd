"""Whether predicted chances come true as often as they say."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Longs
from shelfwise.evaluation.totals import Doubles, mean_of

BINS = 10


class Reliability(NamedTuple):
    """One entry for each bin, from the lowest predictions to the highest."""

    rows: Longs
    predicted: Doubles  # the mean prediction
    observed: Doubles  # the mean outcome

    @property
    def error(self) -> float:
        """The expected calibration error, or NaN without rows."""
        return mean_of(np.abs(self.predicted - self.observed), self.rows).value


def reliability(outcomes: NDArray[Any], predictions: NDArray[Any], bins: int = BINS) -> Reliability:
    """Bins of equal counts, except that equal predictions share a bin, which can leave fewer bins.

    Splitting them would make the error depend on the order of the rows.
    """
    if not np.isfinite(predictions).all():
        raise ValueError("Predictions that are NaN or infinite cannot be binned.")
    if not len(predictions):
        return Reliability(np.empty(0, np.int64), np.empty(0), np.empty(0))
    floors = np.unique(np.sort(predictions)[np.arange(bins) * len(predictions) // bins])
    bin_of = floors.searchsorted(predictions, "right") - 1
    rows = np.bincount(bin_of)
    return Reliability(rows, np.bincount(bin_of, predictions) / rows, np.bincount(bin_of, outcomes) / rows)
