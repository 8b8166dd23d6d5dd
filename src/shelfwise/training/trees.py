"""LightGBM's trees, rewritten as the arrays that the engine scores."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from shelfwise.core.arrays import Ragged, blank_table, starts_of
from shelfwise.ranking.forest import Forest, Split
from shelfwise.ranking.model import Model, forest_in, learned_model

MOST_THRESHOLDS = 255


class Tree(NamedTuple):
    splits: list[tuple[int, int, float]]  # leaf, feature, threshold; parents first
    values: dict[int, float]  # by leaf

    def scaled(self, factor: float) -> "Tree":
        return Tree(self.splits, {leaf: factor * value for leaf, value in self.values.items()})


def trees_of(dump: dict[str, Any], features: Sequence[int]) -> list[Tree]:
    """Read `Booster.dump_model()`, whose columns were these features. None is missing or categorical."""
    return [_walk(tree["tree_structure"], features) for tree in dump["tree_info"]]


def forest_of(outputs: list[list[Tree]], features: int) -> Forest:
    trees = [tree for own in outputs for tree in own]
    splits = [split for tree_splits, _ in trees for split in tree_splits]
    by_feature = defaultdict(set)
    for _, feature, threshold in splits:
        by_feature[feature].add(threshold)
    thresholds = [_few(sorted(by_feature[feature])) for feature in range(features)]
    table = blank_table(Split, len(splits))
    table["leaf"] = [leaf for leaf, _, _ in splits]
    table["feature"] = [feature for _, feature, _ in splits]
    table["bin"] = [bisect_left(thresholds[feature], threshold) for _, feature, threshold in splits]
    leaves = np.zeros((len(trees), max(len(values) for _, values in trees)), np.float32)
    for row, (_, values) in zip(leaves, trees, strict=True):
        row[list(values)] = list(values.values())
    return Forest(
        Ragged(
            starts_of(np.array([len(own) for own in thresholds])), _rounded_down(np.concatenate(thresholds))
        ),
        Ragged(starts_of(np.array([len(own) for own, _ in trees])), table),
        leaves,
        starts_of(np.array([len(own) for own in outputs])),
    )


def trees_in(forest: Forest) -> list[list[Tree]]:
    """The outputs that `forest_of` was given."""
    starts, thresholds = forest.thresholds
    splits = forest.splits.values
    edges = thresholds[starts[splits["feature"]] + splits["bin"]]
    rows = list(zip(splits["leaf"].tolist(), splits["feature"].tolist(), edges.tolist(), strict=True))
    trees = [
        Tree(rows[start:end], dict(enumerate(leaves[: end - start + 1])))
        for (start, end), leaves in zip(
            pairwise(forest.splits.starts.tolist()), forest.leaves.tolist(), strict=True
        )
    ]
    return [trees[start:end] for start, end in pairwise(forest.outputs.tolist())]


def with_terms_of(surveyed: Model, plain: Model) -> Model:
    """One model's survey terms on another's heads. Their features must be the same."""
    heads = trees_in(forest_in(plain))
    forest = forest_of([*heads, *trees_in(forest_in(surveyed))[len(heads) :]], len(plain.recipe.features))
    return learned_model(
        replace(plain.recipe, survey=surveyed.recipe.survey, weights=surveyed.recipe.weights),
        forest,
        plain.additions,
    )


def with_target(model: Model, target: list[Tree]) -> Model:
    forest = forest_of([target, *trees_in(forest_in(model))[1:]], len(model.recipe.features))
    return learned_model(model.recipe, forest, model.additions)


def _few(thresholds: list[float]) -> list[float]:
    """A bin is a byte. Where many heads have more thresholds between them, some move up to the next."""
    every = -(-len(thresholds) // MOST_THRESHOLDS) or 1
    return thresholds[::-every][::-1]


def _walk(root: dict[str, Any], features: Sequence[int]) -> Tree:
    splits: list[tuple[int, int, float]] = []
    values, waiting = {}, [(root, 0)]
    while waiting:
        node, leaf = waiting.pop()
        if "leaf_value" in node:
            values[leaf] = node["leaf_value"]
        else:
            splits.append((leaf, features[node["split_feature"]], node["threshold"]))
            waiting += [(node["left_child"], leaf), (node["right_child"], len(splits))]
    return Tree(splits, values)


def _rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 values that divide float32 features exactly as these doubles do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
