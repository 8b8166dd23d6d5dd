import numpy as np
import pytest

from shelfwise.evaluation.bootstrap import paired_bootstrap
from shelfwise.evaluation.intervals import interval_of, paired_comparison, split_comparison
from shelfwise.evaluation.totals import Totals, mean_of

pytestmark = pytest.mark.filterwarnings("error")


def click_totals(random, users, lifts=(0, 0.02)):
    """The same users' clicks and views on each side. Their rate averages 0.25 before the lift."""
    views, rates = random.geometric(0.1, users), random.uniform(0, 0.5, users)
    return [Totals(1.0 * random.binomial(views, rates + lift), 1.0 * views) for lift in lifts]


def test_closed_forms_match_the_arithmetic():
    def interval(value, variance):
        return pytest.approx((value, value - 1.959964 * variance**0.5, value + 1.959964 * variance**0.5))

    before, after = mean_of(np.array([1, 2, 6])), mean_of(np.array([3, 5, 10]))
    assert paired_comparison(before, after).difference == interval(3, 1 / 3)
    assert split_comparison(before, after).difference == interval(3, 7 / 3 + 13 / 3)
    # The ratio is 1/2, which leaves 1, -1 and 0 unexplained; the denominators average 4.
    assert interval_of(Totals(np.array([2.0, 1, 3]), np.array([2.0, 4, 6]))) == interval(0.5, 1 / (3 * 4**2))


def test_closed_forms_cover_a_difference_of_ratios():
    random, covered = np.random.default_rng(0), []
    for _ in range(1000):
        before, after = click_totals(random, 400)
        others = click_totals(random, 700)[1]
        found = paired_comparison(before, after).difference, split_comparison(before, others).difference
        covered.append([low < 0.02 < high for _, low, high in found])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_the_bootstrap_agrees_with_the_closed_form_on_ratios_and_means():
    before, after = click_totals(np.random.default_rng(0), 3000)
    baseline, challenger = ({"rate": side, "clicks": mean_of(side.numerators)} for side in (before, after))
    found = paired_bootstrap(baseline, challenger)
    for name in ("rate", "clicks"):
        for drawn, exact in zip(
            found[name], paired_comparison(baseline[name], challenger[name]), strict=True
        ):
            assert drawn.value == exact.value
            assert drawn == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))


def test_both_sides_see_the_same_draw():
    values = np.random.default_rng(0).normal(size=200)
    found = paired_bootstrap({"gain": mean_of(values)}, {"gain": mean_of(values + 0.01)})["gain"]
    assert found.difference == pytest.approx((0.01, 0.01, 0.01))
    assert found.baseline.high - found.baseline.low > 0.2


def test_draws_depend_on_the_seed_and_not_on_threads_or_other_metrics(monkeypatch):
    before, after = click_totals(np.random.default_rng(0), 500)

    def compare(threads, seed, names=("rate",)):
        monkeypatch.setenv("SHELFWISE_THREADS", str(threads))
        return paired_bootstrap(dict.fromkeys(names, before), dict.fromkeys(names, after), seed)["rate"]

    assert compare(1, seed=0) == compare(3, seed=0, names=("other", "rate")) != compare(1, seed=1)


@pytest.mark.parametrize("weights", [[], [0, 0, 0], [0, 2, 0]])
def test_fewer_than_two_measured_users_give_no_interval(weights):
    side = mean_of(np.ones(len(weights)), np.array(weights))
    drawn = paired_bootstrap({"rate": side}, {"rate": side})["rate"]
    for comparison in (drawn, paired_comparison(side, side), split_comparison(side, side)):
        assert np.isnan(np.array(comparison)[:, 1:]).all()


def test_a_value_that_is_nan_gives_no_interval():
    side = mean_of(np.array([1, 2, 3, np.nan]))
    assert np.isnan(paired_bootstrap({"rate": side}, {"rate": side})["rate"]).all()


def test_draws_that_miss_every_measured_user_are_left_out():
    side = mean_of(np.arange(50), np.arange(50) < 2)
    assert paired_bootstrap({"rate": side}, {"rate": side})["rate"].baseline == (0.5, 0, 1)
