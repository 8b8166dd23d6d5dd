import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.gauc import group_aucs

SCORES = [-np.inf, -1.0, -0.0, 0.0, 1.0, 1 + 1e-12]


def test_gauc_weighs_mixed_groups_by_impressions_and_counts_ties_a_half():
    found = group_aucs(
        labels=np.array([1, 0, 0, 0, 1, 0, 1, 1, 0]),
        scores=np.array([5, 5, 1, 9, 2, 3, 4, 6, 7]),
        groups=np.array(list("aaaabbccd")),
    )
    assert [part.tolist() for part in found] == [["a", "b"], [0.5, 0], [4, 2]]
    assert found.gauc == pytest.approx(1 / 3)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(SCORES), st.integers(-1, 2)), min_size=12))
def test_each_auc_is_the_share_of_pairs_in_order(rows):
    labels, scores, groups = map(np.array, zip(*rows, strict=True))
    expected = {}
    for group in np.unique(groups):
        positives, negatives = (scores[(groups == group) & side] for side in (labels, ~labels))
        if len(positives) and len(negatives):
            expected[group] = np.mean(
                (positives[:, None] > negatives) + (positives[:, None] == negatives) / 2
            )
    found = group_aucs(labels, scores, groups)
    assert dict(zip(found.groups, found.aucs, strict=True)) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [0, 3])
def test_gauc_is_unknown_without_a_mixed_group(rows):
    assert np.isnan(group_aucs(np.ones(rows), np.arange(rows), np.zeros(rows, int)).gauc)


def test_scores_that_are_nan_are_not_ranked():
    with pytest.raises(ValueError, match="NaN"):
        group_aucs(np.array([1, 0]), np.array([np.nan, 0]), np.zeros(2, int))


def test_screens_are_resampled_with_their_user():
    random, users = np.random.default_rng(0), 200
    labels = random.random(users * 6) < 0.3
    models = random.normal(size=len(labels)), random.normal(size=len(labels)) + labels

    def compare(screens_each):
        screens = np.arange(users * screens_each).repeat(6)
        aucs = [
            group_aucs(np.tile(labels, screens_each), np.tile(own, screens_each), screens) for own in models
        ]
        sides = [{"gauc": own.totals.by_user(own.groups % users, users)} for own in aucs]
        return paired_bootstrap(*sides)["gauc"].difference

    assert compare(1).low > 0
    assert compare(5) == pytest.approx(compare(1))
