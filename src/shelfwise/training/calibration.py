"""From scores to predictions that come true as often as they say."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Floats


def calibration(
    scores: NDArray[np.float64],
    labels: Floats,
    is_time: bool,
    offsets: Floats | float,
    slopes: tuple[float, float],
    weights: NDArray[Any] | None = None,
) -> tuple[float, float]:
    """A level and a slope, within these bounds, for log odds or for the logarithm of a time."""
    if is_time or not len(scores):
        return float(np.log((labels.sum(dtype=np.float64) + 1) / (np.exp(scores).sum() + 1))), 1.0
    ones, centre = np.ones(len(scores)), scores.mean()
    weights = ones if weights is None else weights
    # As changes to the scores, which a few outcomes then move only a little.
    _, change = logistic_fit(np.column_stack([ones, scores - centre]), labels, scores + offsets, weights)
    slope = float(np.clip(1 + change, *slopes))
    [shift] = logistic_fit(ones[:, None], labels, centre + slope * (scores - centre) + offsets, weights)
    return float(shift + centre * (1 - slope)), slope


def logistic_fit(
    inputs: NDArray[Any], labels: Floats, offsets: NDArray[Any], weights: NDArray[Any], ridge: float = 0
) -> list[float]:
    """Newton's method. It avoids BLAS, whose sums vary with the number of threads."""
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(30):
        chances = 1 / (1 + np.exp(-(offsets + np.einsum("ni,i->n", inputs, coefficients))))
        gradient = np.einsum("ni,n->i", inputs, weights * (labels - chances)) - ridge * coefficients
        curvature = np.einsum("ni,nj,n->ij", inputs, inputs, weights * chances * (1 - chances))
        step = np.linalg.solve(curvature + max(ridge, 1) * np.eye(len(gradient)), gradient)
        coefficients += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 1e-2:
            break
    return [float(coefficient) for coefficient in coefficients]
