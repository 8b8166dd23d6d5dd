import numpy as np
import polars as pl
import pytest

from shelfwise.core.durations import DAY, HOUR, WEEK
from shelfwise.snapshot.clock import ages_of
from tests.worlds import engine_of, log

BUSY = np.arange(0, 30 * DAY, HOUR // 10)


def test_a_busy_shop_keeps_the_calendars_time_through_a_closed_weekend():
    times = BUSY[(BUSY < 10 * DAY) | (BUSY > 12 * DAY)]
    assert ages_of(times, WEEK) == pytest.approx((times[-1] - times) / WEEK, abs=1e-5)


@pytest.mark.parametrize("silence", [3 * DAY, 75 * 365 * DAY])
def test_one_event_after_a_silence_ages_nothing(silence):
    ages = ages_of(np.append(BUSY, BUSY[-1] + silence), WEEK)
    assert ages[:-1] == pytest.approx(ages_of(BUSY, WEEK), abs=2 * HOUR / WEEK)


def test_a_stray_row_from_2099_leaves_the_plan_and_the_last_week_alone(make, grocer, trained):
    stray = pl.concat([grocer.events, log([("u1", "i1", 75 * 365, 1.0)], "price")])
    clean, strayed = engine_of(trained), engine_of(make(stray, grocer.items, grocer.users))
    assert strayed.model.recipe.plan == clean.model.recipe.plan
    assert (
        np.corrcoef(clean.snapshot.charts.stats["week"], strayed.snapshot.charts.stats["week"])[0, 1] > 0.99
    )
