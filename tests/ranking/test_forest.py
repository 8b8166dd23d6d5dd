import lightgbm
import numpy as np
import pytest

from shelfwise.training.trees import forest_of, trees_of


@pytest.mark.parametrize(("leaves", "trees", "rows"), [(2, 3, 1), (63, 21, 700), (256, 9, 256), (31, 8, 0)])
def test_the_kernel_scores_as_lightgbm_does(leaves, trees, rows):
    random = np.random.default_rng(leaves)
    features = random.normal(size=(6000, 9)).astype(np.float32)
    features[:, 3], features[:, 4], features[:, 5] = features[:, 3].round(), 0, features[:, 5] * 1e-7
    labels = (
        features[:, 0] * features[:, 1] + features[:, 3] + 1e7 * features[:, 5] + random.normal(size=6000) > 0
    )
    settings = {"objective": "binary", "num_leaves": leaves, "min_data_in_leaf": 3, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(features, labels), trees)
    forest = forest_of([own := trees_of(booster.dump_model(), range(9)), [tree.scaled(2) for tree in own]], 9)

    # Values on a threshold and one step above it are where a rounding mistake would show.
    asked = features[:rows].copy()
    for feature, own in enumerate(np.split(forest.thresholds.values, forest.thresholds.starts[1:-1])):
        own = own[np.abs(own) > 1e-30]  # LightGBM reads anything smaller as 0.
        edges = np.concatenate([own, np.nextafter(own, np.float32(np.inf))])[:rows]
        asked[: len(edges), feature] = edges
    scores, doubled = forest.log_odds([asked[:, :4].copy(), asked[:, 4:].copy()])

    assert scores == pytest.approx(booster.predict(asked, raw_score=True) if rows else [], abs=1e-5)
    assert doubled == pytest.approx(2 * scores)
