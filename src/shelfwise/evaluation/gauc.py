"""GAUC: how often a positive outscores a negative of the same screen or user."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.core.arrays import Longs, pair_keys
from shelfwise.evaluation.totals import Doubles, Totals, mean_of, numbered


class GroupAucs(NamedTuple):
    """The groups that hold both classes. They depend on the labels alone, so two models' results line up."""

    groups: NDArray[Any]  # their ids, sorted
    aucs: Doubles
    weights: Longs  # their impressions

    @property
    def totals(self) -> Totals:
        """One entry for each group. Sum them by user before taking an interval."""
        return mean_of(self.aucs, self.weights)

    @property
    def gauc(self) -> float:
        """NaN if no group holds both classes."""
        return self.totals.value


def group_aucs(labels: NDArray[Any], scores: NDArray[Any], groups: NDArray[Any]) -> GroupAucs:
    """A label above 0 is a positive. A tie between a positive and a negative counts a half."""
    if np.isnan(scores).any():
        raise ValueError("Scores that are NaN cannot be ranked.")
    ids, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    positive = labels > 0
    keys = pair_keys(group_of, numbered(scores))
    negative_keys, positive_keys = np.sort(keys[~positive]), np.sort(keys[positive])
    owners = positive_keys >> 32
    positives = np.bincount(owners, minlength=len(ids))
    negatives = sizes - positives
    # The two searches differ by the tied negatives, so their mean counts each of those a half.
    below = (
        negative_keys.searchsorted(positive_keys) + negative_keys.searchsorted(positive_keys, "right")
    ) / 2
    in_earlier_groups = negatives.cumsum() - negatives
    wins = np.bincount(owners, below - in_earlier_groups[owners], len(ids))
    pairs = positives * negatives
    mixed = pairs > 0
    return GroupAucs(ids[mixed], wins[mixed] / pairs[mixed], sizes[mixed])
