import numpy as np
import pytest

from shelfwise.evaluation.intervals import paired_comparison, split_comparison
from shelfwise.evaluation.power import Power, paired_power, split_power
from shelfwise.evaluation.totals import Totals, mean_of


def paired(random, users, effect):
    views, rates = random.geometric(0.1, users), random.uniform(0.1, 0.5, users)
    return [Totals(1.0 * random.binomial(views, rates + lift), 1.0 * views) for lift in (0, effect)]


def split(random, users, effect):
    before, after = paired(random, users, effect)
    first_half = np.arange(users) < users // 2
    return before.at(first_half), after.at(~first_half)


@pytest.mark.parametrize(
    ("run", "power_of", "compare"),
    [(paired, paired_power, paired_comparison), (split, split_power, split_comparison)],
)
def test_the_users_needed_find_the_effect_four_times_in_five(run, power_of, compare):
    random, effect = np.random.default_rng(0), 0.025
    power = power_of(*run(random, 100_000, effect))
    users = power.users_needed(effect)
    found = [compare(*run(random, users, effect)).difference.low > 0 for _ in range(1500)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.03)
    assert power.smallest_effect(users) <= effect < power.smallest_effect(users - 1)


def test_each_side_of_a_split_needs_about_sixteen_variances_over_the_squared_effect():
    unit_variance = mean_of(np.array([-1, 0, 1]))
    assert split_power(unit_variance, unit_variance).users_needed(0.1) == 2 * 1570


def test_the_sentence_gives_both_figures():
    assert Power("paired", 1.0).sentence(10_000, 0.01) == (
        "In a paired design, 10,000 users can detect a difference of 0.028 (80% power at the 5% level); "
        "your effect of 0.01 needs 78,489."
    )
    assert "cannot be detected" in Power("paired", 1.0).sentence(10_000, 0)


@pytest.mark.parametrize("users", [0, 1, 100])
def test_a_sample_without_variation_promises_nothing(users):
    power = paired_power(mean_of(np.zeros(users)), mean_of(np.zeros(users)))
    assert power.users_needed(0.1) is None
    assert "unknown" in power.sentence(users, 0.1)
