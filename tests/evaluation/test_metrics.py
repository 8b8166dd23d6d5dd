import numpy as np
import pytest

from shelfwise.core.arrays import new_table
from shelfwise.engine.shown import Shown
from shelfwise.evaluation.bootstrap import mean_intervals
from shelfwise.evaluation.metrics import diversity, list_metrics, page_metrics
from tests.worlds import catalog, engine_of


def slots(*rows):
    """From (request, row, position, times, hit)."""
    shown = new_table(Shown, len(rows))
    shown["request"], shown["row"], shown["position"], shown["times"], hits = zip(*rows, strict=True)
    return shown, np.array(hits, bool)


def test_page_metrics_match_a_worked_example():
    shown, hit = slots((0, 0, 0, 2, 1), (0, 0, 1, 0, 0), (0, 1, 0, 0, 0), (0, 1, 1, 1, 1), (1, 0, 0, 0, 1))
    metrics = page_metrics(shown, hit, np.array([3, 1, 5]), rows=6, cols=8)
    assert metrics["page_ndcg"] == pytest.approx([0.6181, 1, 0], abs=1e-4)
    assert metrics["row_hit"] == pytest.approx([2 / 6, 1 / 6, 0])
    assert [metrics[name].tolist() for name in ("page_hit", "repeat_hit", "new_item_hit")] == [
        [1, 1, 0],
        [1, 0, 0],
        [0, 1, 0],
    ]


def test_list_metrics_match_a_worked_example():
    shown, hit = slots((0, 0, 0, 0, 1), (0, 0, 1, 0, 0), (0, 0, 2, 0, 1), (1, 0, 1, 0, 1))
    metrics = list_metrics(shown, hit, np.array([4, 1]), top=3)
    assert metrics["map"] == pytest.approx([(1 + 2 / 3) / 3, 1 / 2])
    assert metrics["ndcg"] == pytest.approx([1.5 / (1.5 + 1 / np.log2(3)), 1 / np.log2(3)])
    assert metrics["recall"] == pytest.approx([0.5, 1])


def test_diversity_is_the_mean_distance_of_pairs(make):
    items = engine_of(make(None, catalog([("a", "X"), ("b", "X"), ("c", "Y")], "category"))).snapshot.catalog
    assert diversity(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 2, 0, 1]), 2, items) == pytest.approx(
        [2 / 3, 0], abs=1e-6
    )


def test_intervals_resample_users_not_rows():
    values = np.random.default_rng(0).normal(size=(400, 1))
    once = mean_intervals(values, np.arange(400))
    assert np.diff(once, axis=0).item() == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)
    assert mean_intervals(np.tile(values, (9, 1)), np.tile(np.arange(400), 9)) == pytest.approx(once)
