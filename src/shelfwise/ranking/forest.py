"""Boosted trees as arrays, scored for many candidates at once.

Every candidate starts in leaf 0, and each split moves some of one leaf's candidates to a new leaf.
With features binned to bytes, that is the same few vector instructions for any shape of tree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shelfwise.candidates.slate import Slate
from shelfwise.core.arrays import Floats, Ragged, Table
from shelfwise.core.kernels import kernel
from shelfwise.features.groups import features_of
from shelfwise.ranking.scorer import TARGET

LANE = 256  # candidates scored together; their bins stay in the first-level cache
MOST_LEAVES = 256


class Split:
    leaf: int  # whose candidates it divides; split n sends them to leaf n + 1
    feature: int
    bin: int  # those in a higher bin move


class Forest(NamedTuple):
    thresholds: Ragged[Floats]  # by feature, rising; a value's bin is how many of them it exceeds
    splits: Ragged[Table[Split]]  # by tree
    leaves: Floats  # [tree, leaf]

    def log_odds(self, matrices: list[Floats]) -> Floats:
        """Score the rows of these matrices, whose columns are the features in order."""
        rows = len(matrices[0])
        lanes = -(-rows // LANE)
        bins = np.empty((lanes, len(self.thresholds.starts) - 1, LANE), np.uint8)
        first_feature = 0
        for matrix in matrices:
            _bin(matrix, first_feature, self.thresholds, bins)
            first_feature += matrix.shape[1]
        sums = np.zeros((lanes, LANE), np.float32)
        _add_trees(bins, self.splits, self.leaves, sums)
        return sums.ravel()[:rows]

    def heads(self, slate: Slate) -> dict[str, Floats]:
        return {TARGET: 1 / (1 + np.exp(-self.log_odds(features_of(slate))))}


@kernel
def _bin(matrix: Floats, first_feature: int, thresholds: Ragged[Floats], bins: NDArray[np.uint8]) -> None:
    values, exceeded = np.zeros(LANE, np.float32), np.empty(LANE, np.int32)
    for lane in range(len(bins)):
        rows = matrix[lane * LANE : (lane + 1) * LANE]
        for column in range(matrix.shape[1]):
            feature = first_feature + column
            for n in range(len(rows)):
                values[n] = rows[n, column]
            for n in range(LANE):
                exceeded[n] = 0
            for t in range(thresholds.starts[feature], thresholds.starts[feature + 1]):
                threshold = thresholds.values[t]
                for n in range(LANE):
                    exceeded[n] += values[n] > threshold
            for n in range(LANE):
                bins[lane, feature, n] = exceeded[n]


@kernel
def _add_trees(bins: NDArray[np.uint8], splits: Ragged[Table[Split]], leaves: Floats, sums: Floats) -> None:
    leaf_of = np.empty(LANE, np.uint8)
    for lane in range(len(bins)):
        for tree in range(len(leaves)):
            for n in range(LANE):
                leaf_of[n] = 0
            for s in range(splits.starts[tree], splits.starts[tree + 1]):
                split = splits.values[s]
                column = bins[lane, np.uint32(split.feature)]
                old, new, edge = (
                    np.uint8(split.leaf),
                    np.uint8(s - splits.starts[tree] + 1),
                    np.uint8(split.bin),
                )
                for n in range(LANE):
                    leaf_of[n] = new if (leaf_of[n] == old) & (column[n] > edge) else leaf_of[n]
            for n in range(LANE):
                sums[lane, n] += leaves[tree, leaf_of[n]]
