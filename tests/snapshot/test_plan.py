import numpy as np
import pytest

from shelfwise import InputError
from shelfwise.core.durations import DAY, WEEK
from tests.worlds import log, plan_of


def spread(days, events, whole_days=False):
    random = np.random.default_rng(0)
    when = random.uniform(0, days, events)
    users, items = random.integers(100, size=(2, events))
    return log(
        [(f"u{u}", f"i{i}", int(t) if whole_days else t) for u, i, t in zip(users, items, when, strict=True)]
    )


@pytest.mark.parametrize(
    ("days", "events", "horizon"),
    [(10, 5000, DAY), (70, 8000, WEEK), (3650, 20_000, 13 * WEEK), (2, 5000, DAY // 4), (10, 40, WEEK)],
)
def test_the_horizon_fits_the_log(make, days, events, horizon):
    assert plan_of(make(spread(days, events))).horizon == horizon


def test_a_log_of_dates_gets_no_horizon_of_hours(make):
    assert plan_of(make(spread(3, 3000, whole_days=True))).horizon >= DAY


def test_repeats_follow_the_data(make, trained):
    films = log([(f"u{user}", f"film{(user + 7 * n) % 90}", n * 9) for user in range(50) for n in range(10)])
    assert plan_of(trained).repeats
    assert not plan_of(make(films)).repeats


def mixed(purchases):
    rows = [(f"u{n % 50}", f"i{n % 31}", n / 50, "view") for n in range(1000)]
    return log(rows + [(f"u{n % 50}", f"i{n % 7}", n / 50, "purchase") for n in range(purchases)], "type")


@pytest.mark.parametrize(("purchases", "target", "weaker"), [(5, "view", ()), (400, "purchase", ("view",))])
def test_the_target_is_the_strongest_action_with_enough_data(make, purchases, target, weaker):
    training = make(mixed(purchases)).train()
    assert (training.target, training.weaker) == (target, weaker)
    assert f"Target: {target} within" in training.lines()[0]


def test_the_config_overrides_the_plan(make):
    training = make(
        mixed(400), config='[learning]\ntarget = "view"\nhorizon = "36h"\nrepeats = false'
    ).train()
    assert (training.target, training.horizon, training.repeats) == ("view", "36 hours", False)


def test_a_target_that_the_log_lacks_is_refused(make):
    with pytest.raises(InputError, match="actions are purchase, view"):
        make(mixed(5), config='[learning]\ntarget = "watch"').train()
