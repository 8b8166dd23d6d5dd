import numpy as np
import pytest

from shelfwise.evaluation.calibration import reliability


def test_bins_hold_equal_counts_and_their_errors_do_not_cancel():
    table = reliability(np.array([0, 1, 0, 1, 0, 0]), np.array([0.9, 0.01, 0.02, 0.2, 0.03, 0.4]), bins=2)
    assert np.array(table) == pytest.approx(np.array([[3, 3], [0.02, 0.5], [1 / 3, 1 / 3]]))
    assert table.error == pytest.approx(0.24)


def test_equal_predictions_share_a_bin_whatever_the_order_of_the_rows():
    table = reliability(np.arange(100) < 25, np.full(100, 0.25))
    assert (table.rows.tolist(), table.error) == ([100], 0)


def test_true_chances_have_little_error_and_inflated_ones_have_their_excess():
    random = np.random.default_rng(0)
    chances = random.uniform(0, 0.4, 100_000)
    clicks = random.random(len(chances)) < chances
    assert reliability(clicks, chances).error < 0.005
    assert reliability(clicks, 1.5 * chances).error == pytest.approx(0.1, abs=0.005)


def test_few_rows_leave_no_empty_bins():
    assert reliability(np.array([0, 1]), np.array([0.1, 0.8])).rows.tolist() == [1, 1]
    assert np.isnan(reliability(np.empty(0), np.empty(0)).error)


def test_predictions_that_are_nan_are_not_binned():
    with pytest.raises(ValueError, match="NaN"):
        reliability(np.array([0, 1]), np.array([0.1, np.nan]))
